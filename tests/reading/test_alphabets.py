"""A reader of glyphs: one alphabet for each word, and marks for the scripts that it cannot read."""
# ruff: noqa: RUF001

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from sightread.config.loading import load_config
from sightread.detection.postprocessing import Detection
from sightread.reading.base import Reading
from sightread.reading.ctc.spec import STACKED, WORLD, ReaderSpec
from sightread.stages.read import ReadStage
from sightread.synth.materials import BUILT_IN_WORDS
from sightread.text.alphabets import LETTERS, alphabets_of, as_glyphs, in_alphabet
from tests.support.pictures import box

SPEC = ReaderSpec(alphabet=WORLD, glyphs=True, lines=True)
EUROPE = "Łódź Wrocław příští İSTANBUL Kadıköy București Nguyễn Đường Þórður ħobż Rīga Győr".split()


class FlawlessReader:
    """It sees every glyph of the words that it was given, and nothing more."""

    glyphs, lines = True, False

    def __init__(self, words):
        self.words = words

    def read(self, regions):
        pairs = zip(self.words, regions, strict=True)
        return [Reading(SPEC.spell(word), 0.99, region.ribbon) for word, region in pairs]


def record(text):
    lines = [line.split() for line in text.splitlines()]
    found = [
        Detection(box(100 * column, 50 * row, 100 * column + 90, 50 * row + 30), 0.95)
        for row, line in enumerate(lines)
        for column in range(len(line))
    ]
    read = ReadStage(FlawlessReader(text.split()), load_config(overrides={"reader": None}))
    return read([np.zeros((400, 600, 3), np.uint8)], [found])[0]


@pytest.mark.parametrize(
    ("script", "words"),
    [("Latin", EUROPE), *((script, BUILT_IN_WORDS[script]) for script in ("Cyrillic", "Greek"))],
)
def test_words_come_back_from_their_glyphs(script, words):
    for word in (*words, *(word.upper() for word in words)):
        assert SPEC.knows(word)
        assert script in alphabets_of(as_glyphs(word))
        assert in_alphabet(as_glyphs(word), script) == word


@given(st.sampled_from(list(LETTERS)), st.data())
def test_no_two_letters_of_an_alphabet_share_a_glyph(script, data):
    word = data.draw(st.text(LETTERS[script], min_size=1))
    assert in_alphabet(as_glyphs(word), script) == word


@pytest.mark.parametrize(
    "text",
    [
        "РЕСТОРАН ВХОД",
        "РЕСТОРАН\nОСТОРОЖНО",
        "ΤΟ ΛΙΜΑΝΙ",
        "HOT DOG\nМОСКВА ВОКЗАЛ",
        "почта Ticket ТЕАТР",
        "Żabka 24 TAXI",
    ],
)
def test_a_words_line_and_photo_decide_letters_that_look_alike(text):
    assert record(text).text == text


def test_a_word_that_nothing_decides_is_not_confident_but_a_known_one_is():
    assert record("РЕСТОРАН").instances[0].confidence <= 0.5
    assert [word.confidence for word in record("TAXI\nA1\n25").instances] == [0.99] * 3


def test_every_word_names_its_script_and_other_scripts_stay_unread():
    words = record("OPEN\nвход\nέξοδος\n&\n出口\nכניסה\nทางออก").instances
    assert [(word.text, word.script) for word in words] == [
        *[("OPEN", "Latin"), ("вход", "Cyrillic"), ("έξοδος", "Greek"), ("&", "Symbols")],
        *[(None, "Chinese"), (None, "Hebrew"), (None, "Thai")],
    ]


def test_typeset_signs_are_read_as_they_are_typed_and_a_stacked_word_keeps_its_mark():
    assert SPEC.spell("−5.55 it’s") == "-5.55 it's"
    assert SPEC.spell(STACKED + "BAR") == STACKED + "BAR"


def test_a_reader_that_has_learnt_a_scripts_letters_spells_them():
    assert SPEC.replace(alphabet=WORLD + "出口").spell("出口") == "出口"


def test_a_line_readers_strips_grow_with_the_line():
    assert SPEC.strip_width(100) >= 100 * SPEC.strip_height > ReaderSpec().strip_width(100)
