"""Copy the legible fonts under SOURCE to OUT, cut down to the characters that `synth` draws.

Many fonts put ornaments or capitals in the slots of other letters, which would make wrong labels.
PP-OCRv6 reads a sample of each font, and only what it reads back is kept.

usage: python scripts/gather_fonts.py SOURCE OUT
"""

import logging
import random
import re
import sys
from collections import defaultdict
from pathlib import Path

import numpy as np
from fontTools import subset
from fontTools.ttLib import TTFont
from PIL import Image, ImageDraw, ImageFont, ImageOps
from rapidfuzz.distance import Levenshtein
from rapidocr import RapidOCR

from sightread.synth.fonts import FOREIGN, ORNAMENTS
from sightread.text.alphabets import LATIN

STYLES_PER_FAMILY = 12
# Signs use grotesques and scripts far more than a font archive does, so these are written often.
FAVOURED = re.compile(
    "NimbusSans|heros|Arimo|LiberationSans|adventor|URWGothic|Roboto-|RobotoCond|OpenSans|Lato|"
    "Montserrat-|Bebas|FreeSans|Lobster|Dancing|Kaushan|Leckerli|Kristi|miama|Z003|chorus|Havana|"
    "Bajaderka|Rufscript|dkg|Breip|femke|Script|Handwrit|Brush|Chancery|Artiston|Coronation|"
    "Florencia|Slogantype|Linostroke|Casual|ArtNouv",
    re.IGNORECASE,
)
SAMPLE = "Quick brown fox jumps the lazy dog"
DIGITS = "9071523846"


def read_back(engine: RapidOCR, path: Path, text: str) -> str:
    canvas = Image.new("L", (2400, 200))
    ImageDraw.Draw(canvas).text((40, 50), text, 255, ImageFont.truetype(path, 48))
    strip = ImageOps.invert(ImageOps.expand(canvas.crop(canvas.getbbox()), 6)).convert("RGB")
    return engine(np.array(strip), use_det=False, use_cls=False).txts[0].replace(" ", "")


def legible_characters(engine: RapidOCR, path: Path) -> set[str]:
    def close(read: str, text: str) -> bool:
        return Levenshtein.normalized_similarity(read, text.replace(" ", "")) >= 0.85

    if not close(read_back(engine, path, SAMPLE.upper()).upper(), SAMPLE.upper()):
        return set()
    kept = set(LATIN)
    if not close(read_back(engine, path, SAMPLE), SAMPLE):
        kept = {character for character in kept if not character.islower()}
    if not close(read_back(engine, path, DIGITS), DIGITS):
        kept = {character for character in kept if character.isalpha()}
    return kept


def write_subset(path: Path, characters: set[str], out: Path) -> None:
    options = subset.Options(hinting=False, layout_features=[], name_IDs=["*"])
    font = TTFont(path, fontNumber=0)
    subsetter = subset.Subsetter(options)
    subsetter.populate(text="".join(characters))
    subsetter.subset(font)
    for copy in ("", "+1", "+2", "+3") if FAVOURED.search(path.name) else ("",):
        font.save(out / f"{path.stem}{copy}{'.otf' if 'CFF ' in font else '.ttf'}")


def main(source: Path, out: Path) -> None:
    logging.disable(logging.WARNING)
    out.mkdir(parents=True, exist_ok=True)
    engine, rng = RapidOCR(), random.Random(0)
    families = defaultdict(dict)
    for path in sorted(source.rglob("*.[ot]t[fc]")):
        # The 230 drm fonts are one design, and most draw E as a duodecimal digit.
        if path.is_file() and path.stat().st_size > 2000 and not path.name.startswith("drm"):
            family = ImageFont.truetype(path).getname()[0] or path.stem
            families[family.split()[0]][path.stem] = path
    for family, styles in families.items():
        for path in rng.sample(list(styles.values()), min(len(styles), STYLES_PER_FAMILY)):
            try:
                characters = legible_characters(engine, path)
                if family in ("Symbola", "DejaVu"):
                    characters |= set(ORNAMENTS)
                if family in ("WenQuanYi", "Reggae", "RocknRoll"):
                    characters |= set(FOREIGN)
                if characters:
                    write_subset(path, characters, out)
            except Exception as error:
                print(f"left out {path.name}: {error!r}", file=sys.stderr)


if __name__ == "__main__":
    main(*map(Path, sys.argv[1:]))
