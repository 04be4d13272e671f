"""The compact reader's architecture, alphabet and preprocessing, which its weights file stores."""

import math
from collections.abc import Iterable
from pathlib import Path
from typing import Literal

from sightread.core.settings import Settings
from sightread.models.weight_files import read_description
from sightread.text.alphabets import GLYPHS, LATIN, alphabets_of, as_glyphs, in_alphabet
from sightread.text.writing_systems import SCRIPT_MARKS, script_of

BLANK = 0
WIDTH_STEP = 256  # of a line's strip that is wider than all `strip_widths`
# The reader starts with this mark when upright letters stand one under another.
STACKED = "\v"
WORLD = STACKED + GLYPHS + "".join(SCRIPT_MARKS.values())  # the alphabet of a reader of glyphs


class ReaderSpec(Settings):
    network: Literal["ctc"] = "ctc"
    alphabet: str = STACKED + LATIN  # class 0 is CTC's blank; these follow
    glyphs: bool = False  # it spells in glyphs (see `text.alphabets`), and not in characters
    lines: bool = False  # it has learnt whole lines, and takes strips of any width
    channels: tuple[int, int, int] = (64, 128, 192)
    width: int = 256
    layers: int = 4
    strip_height: int = 32
    strip_widths: tuple[int, ...] = (64, 96, 128, 192, 288, 448)
    stretch: float = 1.2  # of a strip's width, at least
    margin_along: float = 0.2  # around the ribbon, in text heights
    margin_across: float = 0.06
    # Logistic weights on `Candidates.features`. Without them, confidence is the network's own.
    calibration: tuple[float, ...] | None = None

    @classmethod
    def stored_in(cls, weights: Path) -> "ReaderSpec":
        return read_description(weights, cls.model_validate, "reader")

    def strip_width(self, aspect: float) -> int:
        """Strips are stretched to one of a few widths and never padded, whatever the batch."""
        wanted = self.strip_height * aspect * self.stretch
        widest = self.strip_widths[-1]
        beyond = math.ceil(wanted / WIDTH_STEP) * WIDTH_STEP if self.lines else widest
        return next((width for width in self.strip_widths if width >= wanted), beyond)

    def spell(self, text: str) -> str:
        """The text as this reader would answer it. The result may hold characters that it lacks."""
        if not self.glyphs:
            return text
        words = [(word, as_glyphs(word)) for word in text.removeprefix(STACKED).split(" ")]
        return STACKED * text.startswith(STACKED) + " ".join(
            glyphs
            if set(glyphs).issubset(self.alphabet)
            else SCRIPT_MARKS.get(script_of(word), glyphs)
            for word, glyphs in words
        )

    def text(self, spelling: str) -> str:
        """An answer in characters, in the first alphabet that fits it."""
        if not self.glyphs:
            return spelling
        return in_alphabet(spelling, next(iter(alphabets_of(spelling)), "Latin"))

    def knows(self, text: str) -> bool:
        """Whether its alphabet can spell the text."""
        return set(self.spell(text)).issubset(self.alphabet)

    def encode(self, text: str) -> list[int]:
        return [self.alphabet.index(character) + 1 for character in text]

    def decode(self, classes: Iterable[int]) -> str:
        return "".join(self.alphabet[index - 1] for index in classes)
