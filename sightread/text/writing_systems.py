"""Writing systems, by the names of the MLT benchmark."""

import unicodedata
from functools import cache
from typing import Literal, get_args

Script = Literal["Arabic", "Bangla", "Chinese", "Hindi", "Japanese", "Korean", "Latin", "Symbols"]
SCRIPTS: tuple[Script, ...] = get_args(Script)
RIGHT_TO_LEFT = "Arabic"
# By the first word of a letter's name in Unicode. Other scripts keep that word.
MLT_NAMES = {
    "BENGALI": "Bangla",
    "CJK": "Chinese",
    "DEVANAGARI": "Hindi",
    "DIGIT": "Latin",
    "HANGUL": "Korean",
    "HIRAGANA": "Japanese",
    "KATAKANA": "Japanese",
}


@cache
def _script(character: str) -> str | None:
    if unicodedata.category(character) not in ("Lu", "Ll", "Lo", "Nd"):
        return None
    word = unicodedata.name(character, "CJK").replace("-", " ").split()[0]
    return MLT_NAMES.get(word, word.title())


def scripts_in(text: str) -> set[str]:
    return set(filter(None, map(_script, text)))


def script_of(text: str) -> str:
    """The script of a text, by its letters. Digits go with the letters beside them."""
    scripts = scripts_in("".join(filter(str.isalpha, text)) or text)
    if scripts & {"Japanese", "Korean"}:
        scripts.discard("Chinese")
    return "Mixed" if len(scripts) > 1 else next(iter(scripts), "Symbols")
