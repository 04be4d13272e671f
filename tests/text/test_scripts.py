"""Text in other scripts: drawn, named, selected and left unread."""

import shutil

import cv2
import numpy as np
import pytest
from PIL import Image, ImageDraw, ImageFont

from sightread import Spotter
from sightread.core.rng import Rng
from sightread.datasets.labelled import read_scenes
from sightread.detection.postprocessing import Detection
from sightread.explaining.figure import explain
from sightread.reading.base import Reading
from sightread.stages.read import ReadStage
from sightread.synth.fonts import Font, shaped
from sightread.synth.lettering import Path, Typeface, draw_line, set_flat
from sightread.synth.materials import BUILT_IN_WORDS, Materials, scripts_named
from sightread.text.writing_systems import script_of
from tests.support.commands import refusal, sightread
from tests.support.pictures import SCRIPT_FONTS, box

SIGNS = {
    "Latin": "BAKERY",
    "Arabic": "مستشفى",
    "Bangla": "হাসপাতাল",
    "Hindi": "अस्पताल",
    "Chinese": "欢迎光临",
    "Japanese": "ありがとう",
    "Korean": "환영합니다",
}
MISTAKEN_FOR = {"Hindi": "Bangla", "Chinese": "Japanese"}  # by the shipped weights, at times


@pytest.fixture(scope="module")
def all_scripts(script_fonts):
    return Materials.load(script_fonts, scripts=scripts_named("all"))


@pytest.fixture(scope="module")
def mixed(script_fonts):
    picture = Image.new("RGB", (416, 672), "ivory")
    for row, (script, word) in enumerate(SIGNS.items()):
        font = ImageFont.truetype(script_fonts / SCRIPT_FONTS[script], 40)
        ImageDraw.Draw(picture).text((208, 50 + 94 * row), word, "navy", font, "mm")
    return picture


def true_script(word):
    return list(SIGNS)[int(np.mean(word.polygon, axis=0)[1] // 94)]


def savil(**overrides):
    return Spotter.load("savil-det-frozen", overrides={"detector": {"max_zoom": 1, **overrides}})


def test_each_built_in_word_is_in_its_script():
    for script, words in BUILT_IN_WORDS.items():
        assert {script_of(word) for word in words if word.isalpha()} == {script}


def test_synth_draws_every_script_and_its_labels_read_back(script_fonts, tmp_path):
    size = ("--width", 480, "--height", 360)
    sightread("synth", tmp_path, "--count", 40, "--scripts", "all", "--fonts", script_fonts, *size)
    labels = [label for scene in read_scenes(tmp_path).values() for label in scene.labels]
    assert {script_of(label.text) for label in labels if label.text} >= set(BUILT_IN_WORDS)


def test_a_script_with_no_font_or_no_such_name_is_one_line(script_fonts, tmp_path):
    shutil.copy(script_fonts / SCRIPT_FONTS["Latin"], tmp_path)
    arguments = ("synth", tmp_path / "out", "--fonts", tmp_path, "--scripts")
    assert "No font draws Korean" in refusal(*arguments, "latin, korean")
    assert "Bangla" in refusal(*arguments, "Bengali")


def test_a_word_with_a_letter_that_its_font_lacks_is_never_drawn(script_fonts, tmp_path):
    (tmp_path / "words.txt").write_text("𠮷𡈽 银行", "utf-8")
    materials = Materials.load(script_fonts, tmp_path / "words.txt", scripts=["Chinese"])
    drawn = materials.words_in(materials.font(Rng(0)), 20, Rng(0))
    assert set(drawn) == {"银行"}
    assert not Font.built_in().draws("银行")


def test_arabic_letters_join_and_its_words_run_from_the_right(all_scripts):
    face = Typeface(all_scripts.writings["Arabic"].fonts[0], 48)
    for path in (Path(), Path(curvature=1 / 200)):
        ink = draw_line(*set_flat(["محل"], face), face, path).ink
        assert cv2.connectedComponents((ink > 127).astype(np.uint8))[0] == 2  # with the ground
    first, second = draw_line(*set_flat(["أهلا", "وسهلا"], face), face, Path()).labels[::-1]
    assert first.text == "أهلا"
    assert first.polygon[:, 0].min() > second.polygon[:, 0].max()


@pytest.mark.parametrize(("script", "conjunct"), [("Hindi", "क्ष"), ("Bangla", "ক্ষ")])
def test_indic_consonants_fuse(all_scripts, script, conjunct):
    font = all_scripts.writings[script].fonts[0]
    assert shaped(font, 48, conjunct).advance < 0.8 * shaped(font, 48, conjunct[::2]).advance


def test_each_word_gets_its_script_and_only_latin_is_read(mixed):
    spotter = savil()
    found = spotter.spot(mixed).instances
    assert {true_script(word) for word in found} == set(SIGNS)
    for word in found:
        assert word.script in (true_script(word), MISTAKEN_FOR.get(true_script(word)))
        assert word.text == ("BAKERY" if true_script(word) == "Latin" else None)
    assert explain(spotter, mixed).height > mixed.height


@pytest.mark.parametrize(
    ("prompts", "scripts"),
    [
        ("Detect Arabic text in the image.", {"Arabic"}),
        (["Korean", "Please look for English on this wall"], {"Korean", "Latin"}),
    ],
)
def test_a_scripts_prompt_selects_its_words(mixed, prompts, scripts):
    assert set(map(true_script, savil(prompts=prompts).spot(mixed).instances)) == scripts


class Polyglot:
    """It answers by the region's place, as a model that knows Arabic and not Korean."""

    glyphs = lines = False

    def reads(self, script):
        return True

    def read(self, regions):
        answers = ["وسهلا", "أهلا", "HOI"]
        return [Reading(answers[int(one.ribbon[0, 0]) // 100], 0.9, one.ribbon) for one in regions]


def test_a_multilingual_readers_text_is_kept_in_reading_order_but_not_its_latin_guesses(spotter):
    words = [
        Detection(box(0, 0, 90, 30), 0.9, script="Arabic"),
        Detection(box(100, 0, 190, 30), 0.9, script="Arabic"),
        Detection(box(200, 100, 290, 130), 0.9, script="Korean"),
    ]
    read = ReadStage(Polyglot(), spotter.config.replace(reader=None))
    (result,) = read([np.zeros((200, 300, 3), np.uint8)], [words])
    assert result.text == "أهلا وسهلا"
    assert [(word.text, word.script) for word in result.instances[2:]] == [(None, "Korean")]
