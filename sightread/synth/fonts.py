"""Fonts, and the glyph pictures that they draw."""

import logging
from collections.abc import Iterable
from dataclasses import dataclass
from functools import lru_cache
from io import BytesIO
from pathlib import Path

import cv2
import numpy as np
from fontTools.ttLib import TTFont
from numpy.typing import NDArray
from PIL import Image, ImageDraw, ImageFont

from sightread.errors import first_line
from sightread.text.alphabets import EUROPEAN, LETTERS
from sightread.text.writing_systems import RIGHT_TO_LEFT

log = logging.getLogger(__name__)
# Pictograms, drawn as things that are not text.
ORNAMENTS = "".join(
    map(chr, [*range(0x2190, 0x21A0), *range(0x2600, 0x2668), *range(0x2726, 0x2753)])
) + "".join(
    map(chr, [*range(0x1F330, 0x1F3C0), *range(0x1F400, 0x1F440), *range(0x1F680, 0x1F6C0)])
)
# Chinese and Japanese, drawn as text that a Latin reader must decline to read.
FOREIGN = "".join(map(chr, [*range(0x30A1, 0x30F0), *range(0x4E50, 0x9000, 13)]))
# The letter whose height stands for that of capitals.
YARDSTICKS = {
    "Latin": "H",
    "Arabic": "ل",
    "Bangla": "ক",
    "Hindi": "क",
    "Chinese": "国",
    "Japanese": "国",
    "Korean": "한",
    "Cyrillic": "\N{CYRILLIC CAPITAL LETTER EN}",
    "Greek": "\N{GREEK CAPITAL LETTER ETA}",
    "Hebrew": "ה",
    "Thai": "ก",
}
# Scripts whose letters join or change places, with OpenType's names for a font's rules for that.
SHAPED = {
    "Arabic": {"arab"},
    "Bangla": {"beng", "bng2"},
    "Hindi": {"deva", "dev2"},
    "Thai": {"thai"},
}


@dataclass(frozen=True)
class Glyph:
    """Ink coverage, and where its top left corner lies from the pen's place on the baseline."""

    ink: NDArray[np.uint8]
    left: int
    top: int
    advance: float


@dataclass(frozen=True, eq=False)
class Font:
    """A font file, as used for one script."""

    file: bytes
    characters: frozenset[str]
    shapes: frozenset[str] = frozenset()  # the scripts that it has rules for
    script: str = "Latin"

    @classmethod
    def from_bytes(cls, file: bytes, more: Iterable[str] = ()) -> "Font":
        """It notes which European characters it has, and of any `more`."""
        font = TTFont(BytesIO(file), lazy=True, fontNumber=0)
        mapped = font.getBestCmap() or {}
        drawn = (c for c in (*EUROPEAN, *ORNAMENTS, *FOREIGN, *more) if ord(c) in mapped)
        rules = font["GSUB"].table.ScriptList if more and "GSUB" in font else None
        tags = {record.ScriptTag for record in rules.ScriptRecord} if rules else set()
        return cls(file, frozenset(drawn), frozenset(one for one in SHAPED if SHAPED[one] & tags))

    @classmethod
    def built_in(cls) -> "Font":
        """Pillow's own font, for machines that have no other."""
        face = ImageFont.load_default(16)
        assert isinstance(face, ImageFont.FreeTypeFont)
        return cls.from_bytes(face.font_bytes)

    def draws(self, text: str) -> bool:
        mapped = self.characters.issuperset(text.replace(" ", ""))
        if text.isascii() or self.script in SHAPED:
            return mapped
        # Fonts often map their rarer characters to blanks.
        return mapped and all(glyph(self, 24, character).ink.any() for character in text)

    @property
    def cased(self) -> bool:
        """Whether its script has capitals, and mixes with Latin digits and punctuation."""
        return self.script in LETTERS


def load_fonts(folders: list[Path], more: frozenset[str] = frozenset()) -> list[Font]:
    """Every font that can be drawn at any size, which a bitmap emoji font cannot.

    Collections, which are large and nearly all East Asian, are read only for `more` letters.
    """
    pattern = "*.[oOtT][tT][fFcC]" if more else "*.[oOtT][tT][fF]"
    paths = (path for folder in folders for path in sorted(folder.rglob(pattern)))
    fonts = []
    for path in filter(Path.is_file, paths):
        try:
            font = Font.from_bytes(path.read_bytes(), more)
            shaped(font, 24, min(font.characters, default="H") + "H")
            fonts.append(font)
        except Exception as error:  # FreeType and each of fontTools' tables fail in their own ways
            log.info("Skipped %s, which cannot be drawn (%s).", path.name, first_line(error))
    return fonts


@lru_cache(maxsize=4096)
def _face(font: Font, capital_height: int) -> ImageFont.FreeTypeFont:
    """The font at the size where its capitals are so many pixels high: nominal sizes vary."""
    layout = ImageFont.Layout.RAQM if font.script in SHAPED else ImageFont.Layout.BASIC

    def sized(size: float) -> ImageFont.FreeTypeFont:
        return ImageFont.truetype(BytesIO(font.file), size, layout_engine=layout)

    letter = YARDSTICKS[font.script]
    height = -sized(100).getbbox(letter, anchor="ls")[1] if letter in font.characters else 70
    return sized(100 * capital_height / min(max(height, 35), 130))


def shaped(font: Font, capital_height: int, text: str) -> Glyph:
    """Any text as one glyph."""
    face = _face(font, capital_height)
    left, top, right, bottom = map(int, face.getbbox(text, anchor="ls"))
    canvas = Image.new("L", (max(right - left, 1), max(bottom - top, 1)))
    ImageDraw.Draw(canvas).text((-left, -top), text, 255, face, anchor="ls")
    x, y, width, height = cv2.boundingRect(ink := np.asarray(canvas))
    ink = ink[y : y + max(height, 1), x : x + max(width, 1)]
    return Glyph(ink, left + x, top + y, face.getlength(text))


glyph = lru_cache(maxsize=200_000)(shaped)


def pieces(font: Font, capital_height: int, word: str) -> list[Glyph]:
    """From left to right. A shaped word comes in slices that overlap, so that it can bend."""
    if font.script not in SHAPED:
        letters = word[::-1] if font.script in RIGHT_TO_LEFT else word
        return [glyph(font, capital_height, character) for character in letters]
    whole, step = shaped(font, capital_height, word), capital_height // 3
    slices = []
    for start in range(0, whole.ink.shape[1], step):
        ink = whole.ink[:, start : start + step + capital_height // 8]
        slices.append(Glyph(ink, 0, whole.top, min(step, ink.shape[1])))
    return slices
