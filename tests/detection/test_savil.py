"""SAViL-Det's parts and its training, on a tiny CLIP."""

import json
import re

import numpy as np
import open_clip
import pytest
import torch
from safetensors.torch import load_file

from sightread import Spotter
from sightread.config.loading import load_config, recipe_names
from sightread.datasets.scenes import Label
from sightread.detection.networks.heads import load_head
from sightread.detection.networks.savil import network as savil
from sightread.detection.networks.savil.decoder import CrossModalDecoder
from sightread.detection.networks.savil.prompts import encode_prompts
from sightread.detection.networks.savil.settings import DecoderSettings
from sightread.errors import UsageError
from sightread.text.writing_systems import MLT_SCRIPTS
from sightread.training.features.store import check_frozen
from sightread.training.loop import rate
from sightread.training.plans import plan_training
from sightread.training.targets import targets, with_scripts
from sightread.training.tasks.detector import script_loss
from tests.support.in_process import ALONE, trained
from tests.support.pictures import box, sign
from tests.support.tiny import tiny_clip_resnet


@pytest.fixture(scope="module")
def clip(tmp_path_factory):
    return tiny_clip_resnet(tmp_path_factory.mktemp("clip"))


def small(name, clip, **more):
    detector = {
        "encoders": {"clip": {"model": str(clip)}},
        "widths": [16, 16, 32],
        "decoder": {"feedforward": 32},
        "size": 128,
    }
    short = {"batch": 2, "validations": 1, "learning_rate": 1e-3}
    training = {"held_out": 0.25, "precision": "float32", "detector": short}
    return load_config(name, {"detector": detector, "training": training, **more})


def test_prompts_are_encoded_as_open_clip_does_it(clip):
    prompts = ["text", "Where is text located in the scene?"]
    whole = open_clip.CLIP(**json.loads((clip / "open_clip_config.json").read_text())["model_cfg"])
    whole.load_state_dict(load_file(clip / "open_clip_model.safetensors"))
    encoded = encode_prompts(str(clip), prompts)
    expected = whole.eval().encode_text(open_clip.tokenize(prompts), normalize=True)
    torch.testing.assert_close(encoded.sentences, expected)
    assert encoded.present.sum(1).tolist() == [3, 10]
    with pytest.raises(UsageError, match="77 tokens"):
        encode_prompts(str(clip), ["word " * 76])


def test_prompts_are_encoded_once_and_change_the_output(clip, monkeypatch):
    heads = []
    for prompts in ("any text", "Korean words"):
        torch.manual_seed(0)
        settings = small("savil-det", clip, **{"detector.prompts": prompts}).detector
        heads.append(load_head(settings).eval())
    monkeypatch.setattr(savil, "encode_prompts", None)
    photos = torch.rand(1, 3, 128, 128)
    first, second = (head.eval()([photos]) for head in heads)
    assert first.shape == (1, 2 + 1 + len(MLT_SCRIPTS), 64, 64)
    assert not torch.allclose(first[:, :3], second[:, :3])


def test_the_pyramids_weights_sum_to_one_and_differ_from_pixel_to_pixel(clip):
    head = load_head(small("savil-det", clip).detector).eval()
    maps, afpn = head.encoders[0](torch.rand(2, 3, 128, 96)), head.head.afpn
    assert [level.shape[2] for level in maps] == [32, 16, 8, 4]
    weights = afpn.weights(afpn.aligned(afpn.steps(maps)))
    torch.testing.assert_close(weights.sum(1), torch.ones(2, 8, 6))
    assert (weights.std((2, 3)) > 0).all()


def test_the_papers_recipe_fuses_at_stride_4_and_always_trains_on_its_three_prompts(clip):
    head = load_head(small("savil-det", clip).detector).train()
    steps = head.head.afpn.steps(head.encoders[0](torch.rand(1, 3, 128, 96)))
    assert [step.shape[2:] for step in steps] == [(32, 24)] * 4
    assert all(head.head._choose()[0].tolist() == [0, 1, 2] for _ in range(20))
    prompts = load_config("savil-det").detector.prompts
    torch.testing.assert_close(head.head.asked[:3], encode_prompts(str(clip), prompts).sentences)


def test_the_decoder_treats_each_window_as_a_photo_of_its_own():
    decoder = CrossModalDecoder(16, 8, DecoderSettings(heads=2, feedforward=16, window=4))
    features, words = torch.randn(2, 16, 7, 9), (torch.randn(2, 3, 8), torch.rand(2, 3) < 2)
    torch.testing.assert_close(
        decoder(features, *words)[1:, :, :4, 3:6], decoder(features[1:, :, :4, 3:6], *words)
    )


def test_only_legible_words_of_a_known_script_teach_scripts():
    labels = [
        Label(box(0, 0, 30, 14), "مطعم"),
        Label(box(0, 16, 30, 30), "東京", "Japanese"),
        Label(box(0, 32, 30, 46), None, "Korean"),
        Label(box(0, 48, 30, 62), "Москва"),
    ]
    maps = torch.from_numpy(with_scripts(targets(labels, 32, 64, 2), labels, MLT_SCRIPTS))[None]
    logits = torch.zeros(1, 1 + len(MLT_SCRIPTS), 32, 16, requires_grad=True)
    script_loss(logits, maps).backward()
    raised = [(logits.grad[0, 1:, row, 8] < 0).nonzero().flatten().tolist() for row in (4, 12)]
    assert raised == [[MLT_SCRIPTS.index("Arabic")], [MLT_SCRIPTS.index("Japanese")]]
    assert not logits.grad[:, :, 17:].any()


def test_the_papers_recipe_trains_the_image_tower_and_stores_no_text_tower(clip, dataset, tmp_path):
    trained("detector", dataset, tmp_path, small("savil-det", clip), 3)
    before = load_file(clip / "open_clip_model.safetensors")
    after = load_file(tmp_path / "detector.safetensors")
    for name, moves in (("layer4.0.conv1.weight", True), ("layer4.0.bn1.running_mean", False)):
        same = torch.equal(after[f"encoders.0.network.{name}"], before[f"visual.{name}"].half())
        assert same != moves
    assert not any("token_embedding" in name for name in after)
    everything = {"detector": {"seed_threshold": 1e-9, "kernel_threshold": 1e-9, "min_score": 0}}
    spotter = Spotter.load(tmp_path, overrides=everything, device="cpu")
    maps = spotter.detect.detector.network.predict([np.array(sign("OPEN", (128, 128)))])
    assert maps.shape == (1, 3 + len(MLT_SCRIPTS), 64, 64)
    with pytest.raises(UsageError, match="no frozen encoders"):
        check_frozen(spotter.config)


@pytest.mark.parametrize(
    "name", [name for name in recipe_names() if re.search("savil.*(layers|text)", name)]
)
def test_each_ablation_builds_what_it_names_and_every_weight_learns(name, clip, dataset):
    task = plan_training("detector", str(dataset), small(name, clip)).task(ALONE)
    layers = task.head.head.decoder.layers
    assert len(layers) == (3 if "no-text" in name else int(name.split("-")[2]))
    assert all((layer.to_words is None) == ("no-text" in name) for layer in layers)
    task.loss([task.sample(0)]).backward()
    assert [key for key, weight in task.head.named_parameters() if weight.grad is None] == []


def test_the_papers_rate_falls_tenfold_every_ten_of_110_epochs():
    schedule = load_config("savil-det").training.detector
    assert [rate(epoch, 110, schedule) for epoch in (0, 9, 10, 20)] == pytest.approx(
        [1, 1, 0.1, 0.01]
    )


def test_prompts_for_a_detector_that_cannot_use_them_are_refused():
    with pytest.raises(UsageError, match="Use --config savil-det-frozen"):
        load_config("default", {"detector.prompts": ["Arabic text"]})
