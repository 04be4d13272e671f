"""The training steps and their loop, in this process."""

import shutil

import cv2
import numpy as np
import pytest
import torch
from PIL import ExifTags, Image, ImageDraw
from tensorboard.backend.event_processing.event_accumulator import EventAccumulator

from sightread import Spotter
from sightread.config.loading import load_config
from sightread.core.rng import Rng
from sightread.datasets.labelled import open_dataset
from sightread.errors import UsageError
from sightread.reading.vlm.canvas import canvas_for
from sightread.training.features.columns import view_from, views_table
from sightread.training.losses import kernel_loss
from sightread.training.plans import plan_training
from sightread.training.process_group import ProcessGroup
from sightread.training.status import Status
from sightread.training.tasks.joint import soft_canvas
from sightread.training.views import make_view
from tests.support.in_process import ALONE, trained
from tests.support.pictures import box, sign, words


@pytest.mark.parametrize("loss", ["balanced", "paper", "text-to-pixel"])
def test_dont_care_pixels_get_no_gradient(loss):
    logits, targets = (
        torch.zeros(1, 2, 4, 4, requires_grad=True),
        torch.full((1, 2, 4, 4), 50, dtype=torch.uint8),
    )
    targets[0, 1, :2] = 0
    kernel_loss(logits, targets, torch.tensor([100, 0]), loss).backward()
    assert not logits.grad[0, :, :2].any()
    assert (logits.grad[0, 0, 2:] > 0).all()
    assert (logits.grad[0, 1, 2:] < 0).all()


@pytest.mark.parametrize(("workers", "most"), [(1, 8), (3, 2), (5, 1), (16, 8)])
def test_a_batch_of_16_is_shared_among_any_number_of_workers(workers, most):
    shares = [
        ProcessGroup(ALONE.device, rank, workers).share(range(16, 32), most)
        for rank in range(workers)
    ]
    assert sorted(number for share in shares for group in share for number in group) == list(
        range(16, 32)
    )
    assert len({len(share) for share in shares}) == 1
    assert max(len(group) for share in shares for group in share) <= most


def test_the_best_checkpoint_is_the_latest_best_and_never_the_untrained_start():
    assert Status(scores={0: 0.9, 5: 0.6, 10: 0.6, 15: 0.5}).best_step == 10


def test_the_shipped_detector_is_fine_tuned_into_a_whole_movable_spotter(dataset, tmp_path):
    config = load_config(
        overrides={"training.crop": 128, "training.detector": {"batch": 2, "validations": 2}}
    )
    status = trained("detector", dataset, tmp_path / "out", config, steps=4)
    assert list(status.scores) == [0, 2, 4]
    assert min(status.scores.values()) > 0.2  # so it started from the shipped weights
    assert min(status.general[0], status.general[status.best_step]) > 0.3

    log = EventAccumulator(str(tmp_path / "out/tensorboard")).Reload()
    assert [event.step for event in log.Scalars("loss")] == [1, 2, 3, 4]
    assert [event.step for event in log.Scalars("validation")] == [0, 2, 4]
    moved = shutil.move(tmp_path / "out", tmp_path / "moved")
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("XDG_CACHE_HOME", str(tmp_path / "cache"))
        for name in (moved, moved.as_uri()):
            assert words(Spotter.load(name).spot(sign("FRESH BREAD"))) == ["FRESH", "BREAD"]
    assert load_config(moved).reader.weights == str(moved / "reader.safetensors")


def priced(text, rng):
    """A word whose Δ and Π are drawn with lines, so that no font is needed for them."""
    picture = Image.new("RGB", (40 * len(text) + 40, 80), "white")
    for index, character in enumerate(text):
        x, pen = 20 + 40 * index, ImageDraw.Draw(picture)
        if character == "Δ":
            pen.polygon(
                [(x + 20, 26), (x + 33, 54), (x + 7, 54)], outline="black", width=rng.randint(3, 5)
            )
        elif character == "Π":
            pen.line(
                [(x + 9, 54), (x + 9, 27), (x + 31, 27), (x + 31, 54)], "black", rng.randint(3, 5)
            )
        else:
            picture.paste(sign(character, (40, 80)), (x, 0))
    return picture, box(20, 20, picture.width - 20, 60)


def test_the_compact_reader_learns_new_characters_and_forgets_nothing(tmp_path):
    rng, data = Rng(0), tmp_path / "data"
    data.mkdir()
    for index in range(80):
        text = "".join(rng.choices("ΔΔΔΠΠΠAHK47", k=3))
        picture, polygon = priced(text, rng)
        picture.save(data / f"{index}.png")
        (data / f"{index}.txt").write_text(",".join(map(str, [*polygon.ravel(), text])), "utf-8")
    config = load_config(
        overrides={
            "training.held_out": 0.25,
            "training.compact_reader": {"batch": 16, "validations": 1},
        }
    )
    status = trained("reader", data, tmp_path / "out", config, steps=100)
    assert status.scores[0] < 0.3
    assert status.scores[100] >= 0.9
    assert status.general[0] > 0.4
    assert status.forgotten < 0.1
    assert (
        Spotter.load(tmp_path / "out").spot(sign("Garden Centre\nHAPPY 2047")).text
        == "Garden Centre\nHAPPY 2047"
    )


def test_lora_learns_from_the_answers_tokens_only(tiny, dataset):
    task = plan_training("reader", str(dataset), load_config(tiny)).task(ALONE)
    lora, (picture, _) = task.lora, task.sample(0)
    losses, _ = lora.score([picture, picture], ["Hi", "a longer answer"])

    inputs = lora.chat.processor(
        text=[lora.chat.question + "Hi<|im_end|>"], images=[[picture]], return_tensors="pt"
    )
    labels = inputs["input_ids"].clone()
    labels[:, :-3] = -100
    torch.testing.assert_close(losses[0], lora.model(**inputs, labels=labels).loss)
    trainable = [name for name, weight in lora.model.named_parameters() if weight.requires_grad]
    assert {name.split(".")[-4] for name in trainable} == {"q_proj", "k_proj", "v_proj", "o_proj"}


def test_the_recognition_loss_reaches_the_detector_in_phases_2_and_3_only(tiny, dataset):
    task = plan_training("joint", str(dataset), load_config(tiny), steps=480).task(ALONE)

    def reaches(step):
        samples = [task.sample(step * 4 + place) for place in range(2)]
        task.detector.head.zero_grad()
        loss = task.recognition_loss(
            task.detector.logits(task.detector.maps([view for _, view in samples])), samples
        )
        if loss.requires_grad:
            loss.backward()
        return any(
            weight.grad is not None and weight.grad.any()
            for weight in task.detector.head.parameters()
        )

    phases = {0: False, 16: False, 32: True, 40: False, 48: True, 160: True, 161: False, 168: True}
    assert {step: reaches(step) for step in phases} == phases


@pytest.mark.parametrize("number", range(5))
def test_joint_training_shows_the_reader_a_word_as_inference_does(number, tiny, tmp_path):
    """In a photo that the detector squashes to half its width, then turns, zooms and mirrors."""
    picture, polygon = Image.new("RGB", (512, 256), "grey"), box(200, 100, 320, 140)
    picture.paste("black", (200, 100, 260, 140))
    picture.save(tmp_path / "a.png")
    (tmp_path / "a.txt").write_text(",".join(map(str, [*polygon.ravel(), "word"])))
    config = load_config(tiny, {"training.flip": True})
    view = make_view(open_dataset(tmp_path)[0], number, config)
    view = view_from(views_table([view]).to_batches()[0])
    seen, sure = view.labels[0].polygon, torch.ones(128, 128)
    soft = soft_canvas(view, seen, sure, config.reader).mean(0).numpy()
    wanted = canvas_for(np.array(picture), polygon, config.reader).mean(2)
    assert ((soft < 254.9) == (wanted < 254.9)).mean() > 0.95
    assert abs(soft[32, 10] - soft[32, 61]) > abs(soft[32, 54] - soft[32, 61]) + 20

    dark_half = (seen + seen[[0, 0, 3, 3]]) / 4  # in cells of the probability map
    doubted = cv2.fillPoly(np.ones((128, 128), np.float32), [dark_half.round().astype(int)], 0)
    faded = soft_canvas(view, seen, torch.from_numpy(doubted), config.reader).mean(0).numpy()
    assert faded[32, 16] == 255
    assert faded[32, 48] == pytest.approx(soft[32, 48])


def test_flipping_mirrors_some_views(dataset):
    photo, config = open_dataset(dataset)[0], load_config(overrides={"training.crop": 64})
    flipping = config.replace(training=config.training.replace(flip=True))
    for settings, signs in ((config, {1}), (flipping, {1, -1})):
        views = (make_view(photo, number, settings) for number in range(1, 9))
        assert {np.sign(np.linalg.det(view.to_photo)) for view in views} == signs


def test_with_nothing_held_out_all_photos_train_and_the_last_weights_are_kept(
    dataset, smallest, tmp_path
):
    settings = {"held_out": 0, "crop": 64, "general_photos": 0, "detector": {"batch": 1}}
    config = load_config(smallest, {"training": settings})
    assert plan_training("detector", str(dataset), config).views.training_count == 12
    status = trained("detector", dataset, tmp_path, config, steps=2)
    assert (status.keep, status.fitted) == ("last", {})
    assert "on your training photos" in status.before_and_after()


@pytest.mark.parametrize("orientation", range(1, 9))
def test_labels_turn_with_their_photo(tmp_path, orientation):
    picture, exif = Image.new("RGB", (60, 40)), Image.Exif()
    picture.paste("white", (5, 10, 25, 16))
    exif[ExifTags.Base.Orientation] = orientation
    picture.save(tmp_path / "a.png", exif=exif)
    (tmp_path / "a.txt").write_text("5,10,25,10,25,16,5,16,word")
    scene = open_dataset(tmp_path)[0].load()
    polygon = scene.labels[0].polygon
    assert Image.fromarray(scene.photo).getbbox() == (*polygon.min(axis=0), *polygon.max(axis=0))


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("images/scene_000003.jpg", b"", "scene_000003.jpg: the file is empty"),
        ("images/extra.jpg", b"", "extra has no label file"),
        ("labels/extra.txt", b"", "extra has no photo"),
        ("labels/scene_000003.txt", b"1,1,9,1,9,9,a\nnonsense", "scene_000003.txt, line 2"),
        ("labels/scene_000003.txt", b"900,1,990,1,990,9,far", "'far' lies outside"),
    ],
)
def test_bad_data_is_found_before_training_starts(dataset, tmp_path, name, content, message):
    (shutil.copytree(dataset, tmp_path / "data") / name).write_bytes(content)
    with pytest.raises(UsageError, match=message):
        plan_training("detector", str(tmp_path / "data"), load_config())


def test_the_papers_head_learns_to_find_sparse_text(tiny, tmp_path):
    rng = Rng(0)
    for index in range(8):
        picture, x, y = (
            Image.new("RGB", (256, 256), "grey"),
            rng.randrange(200),
            rng.randrange(230),
        )
        picture.paste(sign("SALE", (48, 20), height=16), (x, y))
        picture.save(tmp_path / f"{index}.png")
        (tmp_path / f"{index}.txt").write_text(
            ",".join(map(str, [*box(x, y, x + 48, y + 20).ravel(), "SALE"]))
        )
    only_convnext = {
        f"detector.encoders.{name}": None
        for name in ("clip", "siglip", "eva-clip", "dinov2", "sam")
    }
    config = load_config(tiny, only_convnext | {"training.detector.learning_rate": 0.02})
    assert trained("detector", tmp_path, tmp_path / "out", config, steps=150).scores[150] >= 0.5
