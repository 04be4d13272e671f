"""Fonts, and the glyph pictures that they draw."""

from dataclasses import dataclass
from functools import lru_cache
from io import BytesIO
from pathlib import Path

import cv2
import numpy as np
from fontTools.ttLib import TTFont
from numpy.typing import NDArray
from PIL import Image, ImageDraw, ImageFont

from sightread.alphabet import LATIN

# Pictograms, drawn as things that are not text.
ORNAMENTS = "".join(
    map(chr, [*range(0x2190, 0x21A0), *range(0x2600, 0x2668), *range(0x2726, 0x2753)])
) + "".join(
    map(chr, [*range(0x1F330, 0x1F3C0), *range(0x1F400, 0x1F440), *range(0x1F680, 0x1F6C0)])
)
# Chinese and Japanese, drawn as text that a Latin reader must decline to read.
FOREIGN = "".join(map(chr, [*range(0x30A1, 0x30F0), *range(0x4E50, 0x9000, 13)]))


@dataclass(frozen=True)
class Glyph:
    """Ink coverage, and where its top left corner lies from the pen's place on the baseline."""

    ink: NDArray[np.uint8]
    left: int
    top: int
    advance: float


@dataclass(frozen=True, eq=False)
class Font:
    file: bytes
    characters: frozenset[str]

    @classmethod
    def from_bytes(cls, file: bytes) -> "Font":
        mapped = TTFont(BytesIO(file), lazy=True).getBestCmap() or {}
        drawn = (c for c in LATIN + ORNAMENTS + FOREIGN if ord(c) in mapped)
        return cls(file, frozenset(drawn))

    @classmethod
    def built_in(cls) -> "Font":
        """Pillow's own font, for machines that have no other."""
        face = ImageFont.load_default(16)
        assert isinstance(face, ImageFont.FreeTypeFont)
        return cls.from_bytes(face.font_bytes)

    def draws(self, text: str) -> bool:
        return self.characters.issuperset(text.replace(" ", ""))


def load_fonts(folders: list[Path]) -> list[Font]:
    paths = (path for folder in folders for path in sorted(folder.rglob("*.[oOtT][tT][fF]")))
    return [Font.from_bytes(path.read_bytes()) for path in paths if path.is_file()]


@lru_cache(maxsize=4096)
def _face(font: Font, capital_height: int) -> ImageFont.FreeTypeFont:
    """The font at the size where its capitals are so many pixels high: nominal sizes vary."""

    def sized(size: float) -> ImageFont.FreeTypeFont:
        return ImageFont.truetype(BytesIO(font.file), size, layout_engine=ImageFont.Layout.BASIC)

    height = -sized(100).getbbox("H", anchor="ls")[1] if font.draws("H") else 70
    return sized(100 * capital_height / min(max(height, 35), 130))


@lru_cache(maxsize=200_000)
def glyph(font: Font, capital_height: int, character: str) -> Glyph:
    face = _face(font, capital_height)
    left, top, right, bottom = map(int, face.getbbox(character, anchor="ls"))
    canvas = Image.new("L", (max(right - left, 1), max(bottom - top, 1)))
    ImageDraw.Draw(canvas).text((-left, -top), character, 255, face, anchor="ls")
    x, y, width, height = cv2.boundingRect(ink := np.asarray(canvas))
    ink = ink[y : y + max(height, 1), x : x + max(width, 1)]
    return Glyph(ink, left + x, top + y, face.getlength(character))
