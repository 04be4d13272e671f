"""Writing systems, by the names of the MLT benchmark, and four that it lacks."""

import unicodedata
from functools import cache
from typing import Literal, get_args

from sightread.text.alphabets import LETTERS

Script = Literal[
    "Arabic", "Bangla", "Chinese", "Hindi", "Japanese", "Korean", "Latin", "Symbols",
    "Cyrillic", "Greek", "Hebrew", "Thai",
]  # fmt: skip
SCRIPTS: tuple[Script, ...] = get_args(Script)
MLT_SCRIPTS = SCRIPTS[:8]
RIGHT_TO_LEFT = ("Arabic", "Hebrew")
# A reader answers with one of these private characters for a word in a script that it cannot read.
SCRIPT_MARKS: dict[str, str] = {
    script: chr(0xE000 + index)
    for index, script in enumerate(SCRIPTS)
    if script not in (*LETTERS, "Symbols")
}
# By the first word of a letter's name in Unicode. Other scripts keep that word.
MLT_NAMES = {
    "BENGALI": "Bangla",
    "CJK": "Chinese",
    "DEVANAGARI": "Hindi",
    "DIGIT": "Latin",
    "HANGUL": "Korean",
    "HIRAGANA": "Japanese",
    "KATAKANA": "Japanese",
    "MICRO": "Latin",
}


@cache
def _script(character: str) -> str | None:
    if unicodedata.category(character) not in ("Lu", "Ll", "Lo", "Nd"):
        return None
    word = unicodedata.name(character, "CJK").replace("-", " ").split()[0]
    return MLT_NAMES.get(word, word.title())


def scripts_in(text: str) -> set[str]:
    return set(filter(None, map(_script, text)))


def marked_script(answer: str) -> str | None:
    """The script whose mark is commonest in a reader's answer, if it has any."""
    script = max(SCRIPT_MARKS, key=lambda script: answer.count(SCRIPT_MARKS[script]))
    return script if SCRIPT_MARKS[script] in answer else None


def script_of(text: str) -> str:
    """The script of a text, by its letters. Digits go with the letters beside them."""
    scripts = scripts_in("".join(filter(str.isalpha, text)) or text)
    if scripts & {"Japanese", "Korean"}:
        scripts.discard("Chinese")
    return "Mixed" if len(scripts) > 1 else next(iter(scripts), "Symbols")
