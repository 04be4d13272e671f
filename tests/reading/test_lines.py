"""Reading a line at once: the reader places the spaces, and doubts go word by word."""

import numpy as np
import pytest

from sightread.config.loading import load_config
from sightread.detection.postprocessing import Detection
from sightread.reading.ctc.reader import CompactReader
from sightread.reading.ctc.settings import CompactReaderSettings
from sightread.reading.ctc.spec import BLANK, WORLD, ReaderSpec
from sightread.stages.read import ReadStage
from tests.support.pictures import box

SPEC = ReaderSpec(alphabet=WORLD, glyphs=True, lines=True, margin_along=0)
CELL, LEFT, SMUDGED = 16, 80, 128


def printed(text, smudged=""):
    """Each character is a cell whose colour is its class. Its upper half is blue."""
    photo = np.zeros((90, 2 * LEFT + CELL * len(text), 3), np.uint8)
    for at, index in enumerate(SPEC.encode(SPEC.spell(text))):
        cell = np.s_[30:60, LEFT + CELL * at + 3 : LEFT + CELL * (at + 1) - 3]
        photo[cell] = index, SMUDGED * (text[at] in smudged), 0
        photo[cell][:15, :, 2] = 255
    return photo


def colour_network(strips):
    """Reads those cells. A smudged one is doubtful where the strip shows a space too."""
    cells = strips[:, 8, 2::4].astype(int)
    classes = np.where(cells[..., 2] == 255, cells[..., 0], BLANK)
    in_line = (classes == SPEC.encode(" ")[0]).any(1, keepdims=True)
    odds = np.full((*classes.shape, len(WORLD) + 1), 1e-9)
    odds[..., SPEC.encode("?")[0]] += 0.7 * ((cells[..., 1] == SMUDGED) & (classes > 0) & in_line)
    np.put_along_axis(odds, classes[..., None], 1, -1)
    return np.log(odds / odds.sum(-1, keepdims=True))


def spot(text, found, smudged="", **settings):
    """`found` has an x under each character that a detection covers."""
    ends = np.flatnonzero(np.diff([0, *(one == "x" for one in found), 0])).reshape(-1, 2)
    boxes = [box(LEFT + CELL * start, 30, LEFT + CELL * end, 60) for start, end in ends]
    own = CompactReaderSettings(kind="compact", join_words=False, word_prior=0, **settings)
    read = ReadStage(CompactReader(colour_network, SPEC, own), load_config().replace(reader=own))
    return read([printed(text, smudged)], [[Detection(one, 0.9) for one in boxes]])[0]


@pytest.mark.parametrize(
    ("text", "found"),
    [
        ("Total -5.55", "xxxxx  xxxx"),
        ("anne_lee@example.com", "xxxx xxx xxxxxxx xxx"),
        ("Plan A is good", "xxxx   xx xxxx"),
        ("Plan A is good", "xxxx x xx xxxx"),
        ("2 Bolts", "  xxxxx"),
        ("GO NORTH", "xxxxxxxx"),
        ("1234567890" * 7, "x" * 30 + " " + "x" * 39),
    ],
)
def test_a_line_gives_its_words_however_the_detector_cut_it(text, found):
    words = spot(text, found).instances
    assert [word.text for word in words] == text.split()
    for word in words:
        left, right = (
            np.ptp(word.polygon, 0)[0] * np.array([0, 1]) + word.polygon[0][0] - LEFT
        ) / CELL
        start = text.index(word.text)
        assert (left, right) == pytest.approx((start, start + len(word.text)), abs=0.7)


def test_a_tables_cells_are_read_apart():
    photo = np.vstack([printed("Bolt     12     4.50")] * 3)
    photo[photo[..., 0] == SPEC.encode(" ")[0]] = 0  # a wide gap shows no space
    cells = [
        Detection(box(LEFT + CELL * start, top, LEFT + CELL * end, top + 30), 0.9)
        for top in (30, 120, 210)
        for start, end in ((0, 4), (9, 11), (16, 20))
    ]
    read = ReadStage(CompactReader(colour_network, SPEC), load_config())
    assert read([photo], [cells])[0].text.split() == ["Bolt", "12", "4.50"] * 3


def test_without_the_pass_the_sign_is_lost():
    assert spot("Total -5.55", "xxxxx  xxxx", read_lines=False).text == "Total 5.55"


def test_a_word_that_the_line_leaves_in_doubt_is_read_on_its_own():
    words = spot("FRESH BUNS", "xxxxx xxxx", smudged="U").instances
    assert [(word.text, word.confidence) for word in words] == [("FRESH", 1), ("BUNS", 1)]


def test_a_word_that_runs_off_the_strip_is_not_given_in_part():
    assert spot("OPEN WEDNESDAYS", "xxxx").text == "OPEN"
