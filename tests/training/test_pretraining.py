"""Training from nothing with the pretraining recipes, and the sources that feed it."""

import pickle
import shutil
import zlib
from collections import Counter

import numpy as np
import pytest
import torch

from sightread import Spotter
from sightread.config.loading import load_config
from sightread.errors import UsageError
from sightread.models.weight_files import locate
from sightread.reading.ctc.network import load_network
from sightread.reading.ctc.spec import ReaderSpec
from sightread.synth import composition
from sightread.synth.fonts import Font
from sightread.training.plans import plan_training
from sightread.training.reader_start import grown
from sightread.training.sources.scenes import LAP, SceneSource
from tests.support.in_process import ALONE, losses, trained
from tests.support.pictures import sign

TINY_READER = {"channels": [8, 16, 16], "width": 32, "layers": 1}
FEW_HELD_OUT = {
    "training.held_out_modulus": None,
    "training.held_out": 0.25,
    "training.general_photos": 0,
}


@pytest.fixture(scope="module")
def one_font(tmp_path_factory):
    folder = tmp_path_factory.mktemp("materials")
    (folder / "fonts").mkdir()
    (folder / "fonts/a.ttf").write_bytes(Font.built_in().file)
    return {"training.materials": str(folder), **FEW_HELD_OUT}


def scenes(dataset, settings, **schedule):
    config = load_config(overrides=settings | {"training.crop": 64, "training.detector": schedule})
    data = plan_training("detector", str(dataset), config).data
    return SceneSource(data, config, config.training.detector)


def test_a_detector_learns_to_find_text_from_nothing(dataset, one_font, tmp_path):
    small = {"detector.widths": [32, 32], "detector.encoders.convnext.stages": [1, 2]}
    schedule = {"batch": 2, "validations": 1, "learning_rate": 6e-3, "echoes": 2}
    settings = {"training.crop": 128, "detector.max_zoom": 1, "training.detector": schedule}
    config = load_config("pretrain-detector", one_font | small | settings)
    status = trained("detector", dataset, tmp_path, config, steps=192)
    assert status.scores[0] == 0
    assert status.scores[192] > 0.15
    assert Spotter.load(tmp_path).spot(sign("FRESH BREAD")).instances


def test_a_reader_learns_from_nothing_and_its_folder_trains_on(dataset, one_font, tmp_path):
    schedule = {"batch": 4, "sorted_steps": 8, "validations": 1, "spec": TINY_READER}
    config = load_config("pretrain-reader", one_font | {"training.compact_reader": schedule})
    trained("reader", dataset, tmp_path, config, steps=32)
    each = list(losses(tmp_path).values())
    assert sum(each[-8:]) < 0.6 * sum(each[:8])
    kept = load_network(tmp_path / "reader.safetensors")
    assert kept.get_buffer("strokes.0.bn.running_mean").any()
    again = plan_training("reader", str(dataset), load_config(tmp_path)).task(ALONE)
    assert again.network.collapse.weight.equal(kept.collapse.weight)


def test_a_reader_with_more_layers_and_characters_starts_by_reading_as_before():
    old = ReaderSpec.stored_in(locate("reader-latin"))
    spec = old.replace(layers=old.layers + 1, alphabet="Δ" + old.alphabet)
    strips = np.array(sign("EXIT", (96, 32), height=20))[None]
    before = load_network(locate("reader-latin")).predict(strips)[0].argmax(1)
    after = grown("reader-latin", spec).eval().predict(strips)[0].argmax(1)
    assert spec.decode(filter(None, after)) == old.decode(filter(None, before)) != ""


def test_sorted_batches_mostly_have_one_strip_width(dataset, one_font):
    schedule = {"batch": 4, "synthetic_share": 0.2, "spec": TINY_READER}
    config = load_config("pretrain-reader", one_font | {"training.compact_reader": schedule})
    task = plan_training("reader", str(dataset), config).task(ALONE)
    widths = [{task.sample(4 * step + at)[0].shape[1] for at in range(4)} for step in range(32)]
    assert sum(len(step) == 1 for step in widths) >= 27
    assert len(set.union(*widths)) > 2


def test_datasets_and_reused_scenes_come_by_their_shares(dataset, one_font, tmp_path, monkeypatch):
    for name in "ab":
        sign("SALE", (64, 64), height=12).save(tmp_path / f"other-{name}.png")
        (tmp_path / f"other-{name}.txt").write_text("4,20,60,20,60,44,4,44,SALE")
    drawn, draw = [], composition.scene
    monkeypatch.setattr(composition, "scene", lambda *given: drawn.append(1) or draw(*given))
    source = scenes(dataset, one_font, batch=2, synthetic_share=0.3, datasets={str(tmp_path): 0.5})
    counts = Counter(source[number].image[:5] for number in range(256))
    assert counts == pytest.approx({"synth": 77, "other": 128, "image": 51}, abs=25)
    assert len(drawn) < counts["synth"] / 3


def test_a_sample_depends_on_its_number_alone(dataset, one_font):
    source = scenes(dataset, one_font, batch=1, synthetic_share=0.6, echoes=1)
    untouched = pickle.dumps(source)
    run = [source[number].jpeg for number in range(3 * LAP)]
    assert run[:LAP] == run[LAP : 2 * LAP] != run[2 * LAP :]
    resumed = pickle.loads(untouched)
    assert [resumed[number].jpeg for number in range(40, 48)] == run[40:]


def test_the_modulus_holds_the_same_names_out_of_every_dataset(dataset, tmp_path):
    other = {str(shutil.copytree(dataset, tmp_path / "other")): 0.1}
    settings = {"training.held_out_modulus": 3, "training.detector.datasets": other}
    data = plan_training("detector", str(dataset), load_config(overrides=settings)).data
    names = [path.stem for path in sorted(dataset.glob("images/*"))]
    kept = [name for name in names if zlib.crc32(name.encode()) % 3]
    for photos in (data.live.training_photos, data.others[0][0]):
        assert [photo.name[-16:-4] for photo in photos] == kept != names


def test_only_a_new_encoders_inlets_learn(dataset, convnext_folder, one_font, tmp_path):
    settings = {"detector.encoders.clip.model": str(convnext_folder), "training.crop": 64}
    short = {"training.detector.batch": 1, "training.validate_on": 1, "detector.max_zoom": 1}
    config = load_config("pretrain-inlets", one_font | settings | short)
    trained("inlets", dataset, tmp_path, config, steps=1)
    old = locate("detector-convnext-tiny").read_bytes()
    assert (tmp_path / "detector.safetensors").read_bytes() == old
    spotter = Spotter.load(tmp_path)
    assert spotter.detect.detector.network.head.inlets[-1][1].weight.any()
    assert spotter.spot(sign("FRESH BREAD")).text == "FRESH BREAD"


def test_the_second_look_learns_from_doubted_words(dataset, qwen_folder, one_font, tmp_path):
    look = {"reader.second_look": {"model": str(qwen_folder), "canvas": 64}}
    short = {"training.second_look.batch": 1, "training.validate_on": 1}
    config = load_config("pretrain-second-look", one_font | look | short)
    trained("second-look", dataset, tmp_path, config, steps=2)
    assert load_config(tmp_path).reader.second_look.adapter == str(tmp_path / "adapter")
    task = plan_training("second-look", str(dataset), load_config(tmp_path)).task(ALONE)
    weights = dict(task.lora.model.named_parameters())
    assert all(torch.any(weights[name]) for name in weights if "lora_B" in name)


@pytest.mark.parametrize(
    ("task", "key", "value", "message"),
    [
        ("detector", "detector", {"synthetic_share": 0.6, "datasets": {"a": 0.4}}, "less than 1"),
        ("detector", "materials", "nowhere", "there is no folder"),
        ("reader", "compact_reader.spec", {"layer": 6}, "spec.layer"),
        ("inlets", "seed", 0, "Name one more"),
        ("second-look", "seed", 0, "no second look"),
    ],
)
def test_settings_that_cannot_train_are_refused(dataset, task, key, value, message):
    with pytest.raises(UsageError, match=message):
        plan_training(task, str(dataset), load_config(overrides={f"training.{key}": value}))
