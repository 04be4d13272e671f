"""What synthetic photos are made from: fonts, words and backgrounds."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from sightread.arrays import Pixels
from sightread.errors import UsageError
from sightread.images import load_photos
from sightread.sources import Folder
from sightread.synth.dice import Dice
from sightread.synth.fonts import FOREIGN, ORNAMENTS, Font, glyph, load_fonts
from sightread.textfiles import read_text

COMMON_WORDS = Path(__file__).with_name("common_words.txt").read_text("utf-8").split()
SYSTEM_FONTS = (
    "/usr/share/fonts",
    "~/.local/share/fonts",
    "/System/Library/Fonts/Supplemental",
    "C:/Windows/Fonts",
)


@dataclass(frozen=True)
class Materials:
    fonts: Sequence[Font]
    ornament_fonts: Sequence[Font]
    foreign_fonts: Sequence[Font]
    words: Sequence[str]
    backgrounds: Sequence[Pixels]

    @classmethod
    def load(
        cls, fonts: Path | None = None, words: Path | None = None, backgrounds: Path | None = None
    ) -> "Materials":
        """Without arguments: the machine's fonts, a short word list and generated textures."""
        if fonts is None:
            found = load_fonts([Path(folder).expanduser() for folder in SYSTEM_FONTS])
            found.append(Font.built_in())
        else:
            found = load_fonts([fonts])
        latin = [font for font in found if font.draws("AEHQZ")]
        if not latin:
            raise UsageError(f"{fonts} holds no .ttf or .otf font with Latin letters.")
        vocabulary = read_text(words).split() if words else COMMON_WORDS
        if not vocabulary:
            raise UsageError(f"{words} holds no words.")
        photos = (
            [backgrounds / name for name in Folder.open(backgrounds).photos()]
            if backgrounds
            else []
        )
        return cls(
            latin,
            [font for font in found if len(font.characters.intersection(ORNAMENTS)) > 50],
            [font for font in found if len(font.characters.intersection(FOREIGN)) > 50],
            vocabulary,
            load_photos(photos),
        )

    def font(self, dice: Dice) -> Font:
        """Signs are bolder than the average font, so the boldest of a few is taken."""
        few = dice.choices(self.fonts, k=dice.choice((1, 2, 2, 3)))
        return max(few, key=lambda font: glyph(font, 24, "H").ink.mean())
