"""What synthetic photos are made from: fonts, words and backgrounds."""

import re
from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from itertools import islice
from pathlib import Path

from PIL import features

from sightread.core.arrays import Pixels
from sightread.core.rng import Rng
from sightread.errors import UsageError
from sightread.imaging.loading import load_photos
from sightread.storage.files import Folder
from sightread.storage.photo_folders import photos_in
from sightread.storage.text_files import read_text
from sightread.synth.fonts import FOREIGN, ORNAMENTS, SHAPED, YARDSTICKS, Font, glyph, load_fonts
from sightread.text.writing_systems import script_of

BUILT_IN_WORDS = {
    script: (Path(__file__).parent / f"words/{script}.txt").read_text("utf-8").split()
    for script in YARDSTICKS
}
COMMON_WORDS = BUILT_IN_WORDS["Latin"]
SYSTEM_FONTS = (
    "/usr/share/fonts",
    "~/.local/share/fonts",
    "/System/Library/Fonts/Supplemental",
    "C:/Windows/Fonts",
)
SHARE = re.compile(r"(?=.*[1-9])\d*\.?\d+", re.ASCII)
COVERAGE = 0.9  # of a script's built-in words, which a font must draw to be used for it


@dataclass(frozen=True)
class Writing:
    fonts: Sequence[Font]
    words: Sequence[str]
    share: float = 1  # of the lines, relative to other scripts


def scripts_named(names: str) -> dict[str, float]:
    """Each script's share of the lines, from `all`, `Latin,Greek` or `Latin=3,Greek=1`."""
    asked = [name.title().partition("=") for name in names.replace(" ", "").split(",") if name]
    if asked == [("All", "", "")]:
        return dict.fromkeys(YARDSTICKS, 1)
    if not asked or not all(name in YARDSTICKS for name, *_ in asked):
        raise UsageError(f"Scripts are `all`, or some of {', '.join(YARDSTICKS)}; not '{names}'.")
    if not all(SHARE.fullmatch(share) for _, equals, share in asked if equals):
        raise UsageError(f"A script's share is a number over 0, as in Latin=3; not '{names}'.")
    return {name: float(share or 1) for name, _, share in asked}


def fonts_for(script: str, found: Sequence[Font]) -> list[Font]:
    words = BUILT_IN_WORDS[script]
    return [
        replace(font, script=script)
        for font in found
        if (script not in SHAPED or script in font.shapes)
        and sum(map(font.characters.issuperset, words)) >= COVERAGE * len(words)
    ]


def _writing(script: str, found: Sequence[Font], words: Sequence[str], share: float) -> Writing:
    if script in SHAPED and not features.check("raqm"):
        raise UsageError(f"Pillow cannot shape {script} without FriBiDi. Install libfribidi.")
    if not (fonts := fonts_for(script, found)):
        raise UsageError(f"No font draws {script}. Install Noto's fonts, or name a folder of some.")
    return Writing(fonts, words, share)


def _by_script(path: Path | None, scripts: Sequence[str]) -> dict[str, list[str]]:
    """Sort a file's words by script. A script that it has none of takes the built-in ones."""
    given = defaultdict(list)
    for word in read_text(path).split() if path else ():
        script = "Latin" if word.isascii() else script_of(word)
        given[script if script in YARDSTICKS else "Latin"].append(word)
    if path and not any(given[script] for script in scripts):
        raise UsageError(f"{path} holds no words in {' or '.join(scripts)}.")
    return {script: given[script] or BUILT_IN_WORDS[script] for script in ("Latin", *scripts)}


@dataclass(frozen=True)
class Materials:
    """`fonts` and `words` are Latin."""

    fonts: Sequence[Font]
    ornament_fonts: Sequence[Font]
    foreign_fonts: Sequence[Font]
    words: Sequence[str]
    backgrounds: Sequence[Pixels]
    writings: Mapping[str, Writing] = field(default_factory=dict)  # unless all text is Latin

    @classmethod
    def load(
        cls,
        fonts: Path | None = None,
        words: Path | None = None,
        backgrounds: Path | None = None,
        scripts: Sequence[str] | Mapping[str, float] = ("Latin",),
    ) -> "Materials":
        """Without arguments: the machine's fonts, a short word list and generated textures.

        `scripts` may give each script's share of the lines. Otherwise they are equal.
        """
        shares = dict(scripts) if isinstance(scripts, Mapping) else dict.fromkeys(scripts, 1.0)
        listed, others = _by_script(words, list(shares)), [one for one in scripts if one != "Latin"]
        more = frozenset("".join(w for one in others for w in listed[one] + BUILT_IN_WORDS[one]))
        if fonts is None:
            found = load_fonts([Path(folder).expanduser() for folder in SYSTEM_FONTS], more)
            found.append(Font.built_in())
        else:
            found = load_fonts([fonts], more)
        latin = [font for font in found if font.draws("AEHQZ")]
        if not latin:
            raise UsageError(f"{fonts} holds no .ttf or .otf font with Latin letters.")
        writings = {one: _writing(one, found, listed[one], shares[one]) for one in others}
        if others and "Latin" in scripts:
            writings["Latin"] = Writing(latin, listed["Latin"], shares["Latin"])
        photos = (
            [backgrounds / name for name in photos_in(Folder.open(backgrounds))]
            if backgrounds
            else []
        )
        foreign = [font for font in found if len(font.characters.intersection(FOREIGN)) > 50]
        return cls(
            latin,
            [font for font in found if len(font.characters.intersection(ORNAMENTS)) > 50],
            [] if others else foreign,
            listed["Latin"],
            load_photos(photos),
            writings,
        )

    @property
    def has_latin(self) -> bool:
        return not self.writings or "Latin" in self.writings

    def font(self, rng: Rng, beside: Font | None = None) -> Font:
        """Choose a font. Signs are bolder than the average font, so it is the boldest of a few.

        A line `beside` another is more often in that one's script.
        """
        fonts = self.fonts
        if self.writings:
            (script,) = rng.choices([*self.writings], [one.share for one in self.writings.values()])
            script = beside.script if beside and rng.chance(0.5) else script
            fonts = self.writings[script].fonts
        few = rng.choices(fonts, k=rng.choice((1, 2, 2, 3)))
        return max(few, key=lambda font: glyph(font, 24, YARDSTICKS[font.script]).ink.mean())

    def words_in(self, font: Font, count: int, rng: Rng) -> list[str]:
        """Real words of a script other than Latin, all of which the font can draw."""
        words = rng.choices(self.writings[font.script].words, k=4 * count)
        spare = BUILT_IN_WORDS[font.script]
        return list(islice(filter(font.draws, words + rng.sample(spare, len(spare))), count))
