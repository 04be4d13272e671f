"""Copy the legible fonts under SOURCE to OUT/fonts, and a fifth of the families to HELD_OUT/fonts.

Many fonts put ornaments or capitals in the slots of other letters, which would make wrong labels.
So the compact reader reads a sample of each, and a font keeps only the letters that it reads back.

usage: python scripts/gather_fonts.py SOURCE OUT HELD_OUT
"""

import logging
import random
import re
import sys
import zlib
from collections import defaultdict
from collections.abc import Callable
from io import BytesIO
from pathlib import Path

import numpy as np
from fontTools.ttLib import TTFont
from PIL import Image, ImageDraw, ImageFont, ImageOps
from rapidfuzz.distance import Levenshtein

from sightread.config.loading import load_config
from sightread.reading.base import Reader, Region
from sightread.synth.fonts import ORNAMENTS, YARDSTICKS, Font
from sightread.synth.materials import BUILT_IN_WORDS, fonts_for
from sightread.text.alphabets import EUROPEAN, LETTERS

STYLES_PER_FAMILY, STYLES_PER_OTHER_FAMILY = 8, 2  # other scripts' fonts are large
# Signs and print use these far more than a font archive does, so each is linked several times.
FAVOURED = re.compile(
    "NimbusSans|NimbusRoman|NimbusMono|heros|Arimo|Tinos|Cousine|adventor|URWGothic|Roboto|Open|"
    "Lato|Montserrat-|Bebas|Free|Liberation|DejaVu|Carlito|Inter-|OCR|Terminus|Px_IBM|Lobster|"
    "Dancing|Kaushan|Z003|chorus|Script|Handwrit|Brush|Chancery",
    re.IGNORECASE,
)
OTHER_SCRIPTS = [script for script in YARDSTICKS if script not in LETTERS]
OTHER_LETTERS = frozenset("".join(word for one in OTHER_SCRIPTS for word in BUILT_IN_WORDS[one]))
ILLEGIBLE = re.compile("drm|mitra|salem|unifont|math|dseg", re.IGNORECASE)
WITH_ORNAMENTS = ("symbola", "dejavusa")
ALSO_HELD_OUT = ("wenquany", "lohitdev", "ipaexmin")  # or some scripts would have next to none
SAMPLES = {"upper": "QUICK BROWN JUMPED", "lower": "quick brave hedgy", "digits": "9071523846"}


def reads_back(reader: Reader, face: ImageFont.FreeTypeFont, kind: str) -> bool:
    canvas = Image.new("L", (1200, 120))
    ImageDraw.Draw(canvas).text((20, 30), SAMPLES[kind], 255, face)
    if not canvas.getbbox():
        return False
    picture = ImageOps.invert(ImageOps.expand(canvas.crop(canvas.getbbox()), 12)).convert("RGB")
    right, bottom = picture.width - 8, picture.height - 8
    ribbon = np.array([[8.0, 8], [right, 8], [right, bottom], [8, bottom]])
    (reading,) = reader.read_as_given([Region(np.array(picture), ribbon)])
    read = reading.text.upper() if kind == "upper" else reading.text
    texts = (text.replace(" ", "") for text in (read, SAMPLES[kind]))
    return Levenshtein.normalized_similarity(*texts) >= 0.75


def legible_characters(reader: Reader, path: Path) -> set[str]:
    face = ImageFont.truetype(path, 32)
    kept = set(EUROPEAN) if reads_back(reader, face, "upper") else set()
    if kept and not reads_back(reader, face, "lower"):
        kept = {character for character in kept if not character.islower()}
    if kept and not reads_back(reader, face, "digits"):
        kept = {character for character in kept if character.isalpha()}
    return kept


def mapping_only(path: Path, wanted: Callable[[str], bool]) -> bytes:
    """The font with other characters taken out of its character map."""
    font, file = TTFont(path, fontNumber=0, recalcBBoxes=False), BytesIO()
    font["cmap"].tables = [table for table in font["cmap"].tables if table.format in (4, 12)]
    for table in font["cmap"].tables:
        table.cmap = {code: name for code, name in table.cmap.items() if wanted(chr(code))}
    font.save(file)
    return file.getvalue()


def usable(reader: Reader, path: Path, family: str, style: int) -> bytes | None:
    """A font of another script loses its Latin letters, which would crowd out the Latin fonts."""
    font = Font.from_bytes(path.read_bytes(), OTHER_LETTERS)
    foreign = any(fonts_for(script, [font]) for script in OTHER_SCRIPTS)
    if foreign and not FAVOURED.search(path.name):
        if style >= STYLES_PER_OTHER_FAMILY:
            return None
        return mapping_only(path, lambda character: character not in EUROPEAN)
    if not (font.draws("AEHQZ") and (kept := legible_characters(reader, path))):
        return None
    kept |= set(ORNAMENTS if family in WITH_ORNAMENTS else "")
    return mapping_only(path, kept.__contains__)


def main(source: Path, *outs: Path) -> None:
    logging.disable(logging.WARNING)
    reader = load_config("fast", {"reader.word_prior": 0}).reader.load("cpu", "word")
    families, rng = defaultdict(dict), random.Random(0)
    for path in sorted(source.rglob("*.[ot]t[fc]")):
        if path.is_file() and path.stat().st_size > 2000 and not ILLEGIBLE.search(path.name):
            name = ImageFont.truetype(path).getname()[0] or path.stem
            families[name].setdefault(path.stem, path)
    for name, styles in families.items():
        family = name.replace(" ", "").lower()[:8]  # Noto Sans and Noto Serif are two
        held_out = zlib.crc32(family.encode()) % 5 == 0 or family in ALSO_HELD_OUT
        (folder := outs[held_out] / "fonts").mkdir(parents=True, exist_ok=True)
        chosen = rng.sample(list(styles.values()), min(len(styles), STYLES_PER_FAMILY))
        if name.startswith("Noto") and len(name.split()) > 2:
            chosen = chosen[:STYLES_PER_OTHER_FAMILY]
        for style, path in enumerate(chosen):
            try:
                file = usable(reader, path, family, style)
            except Exception as error:
                print(f"left out {path.name}: {error!r}", file=sys.stderr)
                continue
            if file and not (first := folder / f"{path.stem}.ttf").exists():
                first.write_bytes(file)
                for copy in range(1, 3) if FAVOURED.search(path.name) else ():
                    (folder / f"{path.stem}+{copy}.ttf").symlink_to(first.name)


if __name__ == "__main__":
    main(*map(Path, sys.argv[1:]))
