"""Make materials for all seven scripts, and a second set whose font families are held out.

The words are wordfreq's commonest.

usage: python scripts/gather_scripts.py FONTS LATIN_MATERIALS OUT HELD_OUT
"""

import logging
import re
import shutil
import sys
import zlib
from collections import defaultdict
from io import BytesIO
from pathlib import Path

from fontTools.ttLib import TTFont
from wordfreq import top_n_list

from sightread.synth.fonts import load_fonts
from sightread.synth.materials import BUILT_IN_WORDS, fonts_for
from sightread.text.writing_systems import script_of

LANGUAGES = {
    "Arabic": "ar",
    "Bangla": "bn",
    "Hindi": "hi",
    "Chinese": "zh",
    "Japanese": "ja",
    "Korean": "ko",
}
WORDS = 5000
STYLES_PER_FAMILY = 3
ILLEGIBLE = {"mitra", "salem"}
ALSO_HELD_OUT = {"wenquany", "lohitdev", "ipaexmin"}  # or some scripts would have next to none


def words_of(script: str) -> list[str]:
    """Japanese words without kana are left out, since nothing tells them from Chinese."""
    listed = top_n_list(LANGUAGES[script], WORDS)
    plain = (word for word in listed if not re.search(r"[\d\x00-\xff]", word))
    return [word for word in plain if len(word) > 1 and script_of(word) == script]


def is_held_out(family: str) -> bool:
    return zlib.crc32(family.encode()) % 5 == 0 or family in ALSO_HELD_OUT


def family_of(file: bytes) -> str:
    """Noto Sans and Noto Serif are two, and Nanum Gothic and its Coding cut are one."""
    name = TTFont(BytesIO(file), lazy=True, fontNumber=0)["name"].getBestFamilyName()
    return name.replace(" ", "").lower()[:8]


def main(source: Path, latin: Path, *outs: Path) -> None:
    logging.disable(logging.WARNING)
    words = [(latin / "words.txt").read_text("utf-8")]
    words += [word for script in LANGUAGES for word in words_of(script)]
    for out, backgrounds in zip(outs, ("backgrounds", "backgrounds-held-out"), strict=True):
        (out / "fonts").mkdir(parents=True)
        shutil.copytree(latin / backgrounds, out / "backgrounds")
        (out / "words.txt").write_text("\n".join(words), "utf-8")
    for path in (latin / "fonts").iterdir():
        shutil.copy(path, outs[is_held_out(family_of(path.read_bytes()))] / "fonts")

    found = load_fonts([source], frozenset("".join(map("".join, BUILT_IN_WORDS.values()))))
    for script in LANGUAGES:
        families = defaultdict(list)
        for font in fonts_for(script, found):
            families[family_of(font.file)].append(font.file)
        for family in families.keys() - ILLEGIBLE:
            for file in families[family][:STYLES_PER_FAMILY]:
                (outs[is_held_out(family)] / f"fonts/{zlib.crc32(file):08x}.ttf").write_bytes(file)
        print(script, len(families), "families; held out:", *filter(is_held_out, families))


if __name__ == "__main__":
    main(*map(Path, sys.argv[1:]))
