"""Other scripts go to the readers that know them."""

import shutil
from importlib.util import find_spec
from pathlib import Path

import numpy as np
import pytest
import yaml
from PIL import Image, ImageDraw, ImageFont

from sightread import Spotter
from sightread.config.bundles import write_bundle
from sightread.config.loading import load_config
from sightread.detection.postprocessing import Detection
from sightread.errors import SightreadError, UsageError
from sightread.imaging import fonts
from sightread.models.onnx_network import onnx_metadata
from sightread.stages.read import ReadStage
from sightread.storage.files import Folder
from sightread.text.bidi import logical_order
from tests.support.pictures import SCRIPT_FONTS, box


@pytest.fixture(scope="module")
def recogniser(tmp_path_factory):
    """RapidOCR's copy of PP-OCRv6, in a folder laid out as its makers' hub page is."""
    folder = tmp_path_factory.mktemp("recogniser")
    copy = Path(find_spec("rapidocr").origin).with_name("models") / "PP-OCRv6_rec_small.onnx"
    shutil.copy(copy, folder / "inference.onnx")
    listed = {
        "name": "CTCLabelDecode",
        "character_dict": onnx_metadata(copy)["character"].splitlines(),
    }
    (folder / "inference.yml").write_text(
        yaml.dump({"PostProcess": listed}, allow_unicode=True), "utf-8"
    )
    return folder


def with_only(recogniser):
    han = {"model": str(recogniser)}
    return {
        "script_readers": {"Chinese": han, "Japanese": han}
        | dict.fromkeys(("Korean", "Arabic", "Hindi"))
    }


@pytest.fixture(scope="module")
def read(recogniser):
    return ReadStage.load(load_config("multilingual", with_only(recogniser)), "cpu")


@pytest.fixture(scope="module")
def card(script_fonts):
    def draw(text, size=(420, 320)):
        picture = Image.new("RGB", size, "ivory")
        font = ImageFont.truetype(script_fonts / SCRIPT_FONTS["Chinese"], 40)
        ImageDraw.Draw(picture).text((40, 36), text, "navy", font, spacing=4)
        return np.array(picture)

    return draw


def test_a_line_that_the_detector_cut_up_is_read_whole_and_gets_no_spaces(read, card):
    pieces = [Detection(box(x, 38, x + 118, 84), 0.9, script="Chinese") for x in (40, 162)]
    (word,) = read([card("欢迎光临北京")], [pieces])[0].instances
    assert (word.text, word.script) == ("欢迎光临北京", "Chinese")


def test_kana_make_a_line_japanese_and_both_scripts_share_one_model(read, card):
    (word,) = read(
        [card("東京へようこそ")], [[Detection(box(38, 38, 322, 84), 0.9, script="Chinese")]]
    )[0].instances
    assert (word.text, word.script) == ("東京へようこそ", "Japanese")
    assert read.by_script["Chinese"] is read.by_script["Japanese"]


def test_a_column_is_read_downwards_from_its_top_left(read, card):
    upwards = np.array([[38.0, 210], [38, 38], [82, 38], [82, 210]])
    (word,) = read([card("\n".join("禁止吸烟"))], [[Detection(upwards, 0.9, script="Chinese")]])[
        0
    ].instances
    assert (word.text, word.polygon[0]) == ("禁止吸烟", (38, 38))


def test_what_no_reader_can_read_stays_unread(read, card):
    found = [
        Detection(box(40, top, 240, top + 46), 0.9, script=script)
        for top, script in ((38, "Korean"), (200, "Chinese"))
    ]
    words = read([card("환영합니다")], [found])[0].instances
    assert [(word.text, word.script) for word in words] == [(None, "Korean"), (None, "Chinese")]


def test_the_preset_reads_a_mixed_sign(recogniser, card):
    spotter = Spotter.load("multilingual", overrides=with_only(recogniser))
    assert spotter.spot(card("欢迎光临\n\nWELCOME", (288, 224))).text == "欢迎光临\nWELCOME"


def test_it_adds_no_pytorch_and_a_bundle_holds_it(recogniser, tmp_path):
    config = load_config(
        "fast", {"script_readers.Chinese": {"kind": "paddle", "model": recogniser}}
    )
    write_bundle(config, Folder.at(tmp_path))
    bundled = load_config(tmp_path)
    assert not bundled.needs_torch
    assert bundled.script_readers["Chinese"].fetch()[0].is_relative_to(tmp_path)


def test_a_wrong_model_script_or_setting_is_named(recogniser, tmp_path):
    def load(script="Thai", **settings):
        own = {"kind": "paddle", "model": tmp_path, **settings}
        ReadStage.load(load_config("fast", {f"script_readers.{script}": own}), "cpu")

    with pytest.raises(UsageError, match="no PaddlePaddle recogniser"):
        load()
    with pytest.raises(UsageError, match="Bangla"):
        load("Bengali")
    with pytest.raises(UsageError, match=r"Did you mean 'script_readers\.Thai\.model'"):
        load(modle="x")
    shutil.copy(recogniser / "inference.onnx", tmp_path)
    (tmp_path / "inference.yml").write_text("PostProcess: {character_dict: [a, b]}")
    with pytest.raises(SightreadError, match="another model"):
        load()


@pytest.mark.parametrize(
    "pieces",  # in the order typed; a number or a Latin phrase is one piece
    [
        [*"مستشفى"],
        [*"شارع ", "25"],
        [*"السعر ", "3.50", *" ريال"],
        [*"مطعم ", "Big Ben"],
        [*"باب ", "١٢٣"],
    ],
)
def test_arabic_comes_out_in_logical_order(pieces):
    assert logical_order("".join(reversed(pieces))) == "".join(pieces)


def test_drawing_a_script_without_its_font_says_which_to_install(monkeypatch):
    said = []
    monkeypatch.setitem(fonts.FONTS, "Thai", ("Absent.ttf",))
    monkeypatch.setattr(fonts.log, "warning", lambda *parts: said.append(parts[-1]))
    for size in (12, 14):
        fonts.font_for("ทางออก", "Thai", size)
    assert said == ["Absent.ttf"]
