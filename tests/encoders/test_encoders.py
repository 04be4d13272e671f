import json

import numpy as np
import open_clip
import pytest
import torch
import transformers
from PIL import Image

from sightread.config.loading import load_config
from sightread.config.training import LoraSchedule
from sightread.detection.postprocessing import decode
from sightread.encoders.ensemble import Ensemble
from sightread.encoders.loading import load_encoder, outline_encoder
from sightread.encoders.settings import EncoderSettings
from sightread.errors import SightreadError
from sightread.models.hub import model_folder
from sightread.training.lora import with_new_adapter
from tests.support.commands import refusal, sightread
from tests.support.pictures import box, sign

CPU = torch.device("cpu")


def described(folder, name, content):
    """A model's folder as the hub has it, but with no weights."""
    folder.mkdir()
    (folder / name).write_text(json.dumps(content))
    return str(folder)


def test_the_paper_size_preset_has_the_papers_shapes_on_the_meta_device(tmp_path):
    colours = {"mean": [0.5] * 3, "std": [0.5] * 3}
    towers = {
        "clip": "ViT-L-14-336",
        "siglip": "ViT-SO400M-14-SigLIP-384",
        "eva-clip": "EVA02-L-14",
    }
    folders = {
        name: described(
            tmp_path / name,
            "open_clip_config.json",
            {"model_cfg": open_clip.get_model_config(tower), "preprocess_cfg": colours},
        )
        for name, tower in towers.items()
    }
    huge = {
        "hidden_size": 1280,
        "num_hidden_layers": 32,
        "num_attention_heads": 16,
        "global_attn_indexes": [7, 15, 23, 31],
    }
    for name, content in {
        "dinov2": transformers.Dinov2Config(
            hidden_size=1024, num_hidden_layers=24, num_attention_heads=16, image_size=518
        ).to_dict(),
        "sam": transformers.SamConfig(vision_config=huge).to_dict(),
        "convnext": {"architecture": "convnext_large", "pretrained_cfg": colours},
    }.items():
        folders[name] = described(tmp_path / name, "config.json", content)
    spec = load_config(
        "mevl-stp", {f"detector.encoders.{name}.model": folder for name, folder in folders.items()}
    ).detector

    encoders = {name: outline_encoder(encoder) for name, encoder in spec.encoders.items()}
    photos = torch.empty(2, 3, 1024, 1024, device="meta")
    maps = [level for name in spec.pretrained for level in encoders[name](photos)]
    assert [tuple(level.shape[1:3]) for level in maps] == [
        (1024, 24),
        (1152, 27),
        (1024, 16),
        (1024, 37),
        (256, 64),
        (384, 48),
        (768, 24),
        (1536, 12),
    ]
    with torch.device("meta"):
        head = spec.build_head([level for encoder in encoders.values() for level in encoder.levels])
        assert head([*maps, torch.empty(2, 20, 64, 64)]).shape == (2, 6, 512, 512)
    assert head.sides == (8, 16, 32)
    assert sum(weight.numel() for weight in head.parameters()) == pytest.approx(26.3e6, rel=0.05)


def test_about_a_fifth_of_a_percent_of_qwen3_vl_8b_is_trained():
    text = {
        "hidden_size": 4096,
        "intermediate_size": 12288,
        "num_hidden_layers": 36,
        "num_attention_heads": 32,
        "num_key_value_heads": 8,
        "head_dim": 128,
        "vocab_size": 151936,
    }
    with torch.device("meta"):
        model = transformers.Qwen3VLForConditionalGeneration(
            transformers.Qwen3VLConfig(text_config=text, vision_config={"out_hidden_size": 4096})
        )
        trained, total = with_new_adapter(model, LoraSchedule()).get_nb_trainable_parameters()
    assert total == pytest.approx(8.8e9, rel=0.02)
    assert trained / total == pytest.approx(0.002, abs=0.0003)


def test_every_encoder_gives_the_levels_it_declares_whatever_its_batch(tiny):
    ensemble = Ensemble(load_config(tiny).detector.encoders, CPU, "float32")
    photos = torch.rand(2, 3, 256, 256, generator=torch.Generator().manual_seed(0))
    for member in ensemble.members:
        for level, both, alone in zip(
            member.levels, member(photos), member(photos[1:]), strict=True
        ):
            assert both.shape == (
                2,
                level.channels,
                member.size // level.stride,
                member.size // level.stride,
            )
            assert not torch.allclose(both[0], both[1])
            torch.testing.assert_close(both[1:], alone, atol=1e-4, rtol=1e-3)


def test_segment_anything_with_hub_weights_equals_transformers(tiny):
    spec = load_config(tiny).detector.encoders["sam"]
    encoder, photos = load_encoder(spec, CPU), torch.randn(1, 3, 128, 128)
    expected = transformers.SamModel.from_pretrained(spec.model).get_image_embeddings(photos)
    torch.testing.assert_close(encoder.encode(photos)[0], expected, atol=1e-4, rtol=1e-3)


def test_a_model_of_another_kind_is_refused():
    with pytest.raises(SightreadError, match="no encoder of kind sam"):
        load_encoder(
            EncoderSettings(
                kind="sam",
                model=str(model_folder(load_config().detector.encoders["convnext"].model)),
                size=1024,
            ),
            CPU,
        )


@pytest.mark.parametrize(
    "left_out", [["local"], ["clip", "siglip", "eva-clip", "dinov2", "convnext"]]
)
def test_any_subset_of_encoders_makes_a_detector(tiny, left_out):
    spec = load_config(tiny, {f"detector.encoders.{name}": None for name in left_out}).detector
    ensemble = Ensemble(spec.encoders, CPU, "float32")
    head = spec.build_head([level for member in ensemble.members for level in member.levels])
    assert len(spec.encoders) == 7 - len(left_out)
    assert head(ensemble(torch.rand(1, 3, 256, 256))).shape == (1, 6, 128, 128)


def test_the_papers_decoding_seeds_at_0_4_drops_specks_and_simplifies():
    kernels = np.zeros((6, 64, 64), np.float32)
    kernels[:, 10:20, 10:50] = kernels[:, 40:47, 10:17] = 0.6
    kernels[0] *= 0.75
    (found,) = decode(kernels, load_config("mevl-stp").detector, (128, 128))
    np.testing.assert_allclose(
        sorted(found.contour.tolist()), sorted(box(20, 20, 100, 40).tolist()), atol=0.6
    )


@pytest.mark.parametrize("preset", ["mevl-stp", "mevl-stp-small"])
def test_a_preset_with_no_weights_names_the_command_that_trains_them(preset, photos):
    assert "sightread train detector" in refusal("spot", photos / "a.jpg", "--config", preset)


def test_explain_draws_every_stage_and_overwrites_nothing(tmp_path):
    sign("FRESH BREAD").save(photo := tmp_path / "sign.png")
    sightread("explain", photo, tmp_path / "why.png")
    sheet = Image.open(tmp_path / "why.png")
    assert sheet.width == 1920
    assert sheet.height > 768 + 3 * 128 + 64  # the result; responses, kernels and expansion; crops
    assert "Name a new" in refusal("explain", photo, photo)
