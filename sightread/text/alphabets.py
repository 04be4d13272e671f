"""The characters that `synth` draws and the compact reader reads.

A reader of many alphabets spells text in glyphs, which are what pixels can show. Letters that look
alike in Latin, Cyrillic and Greek are one glyph, and an accent is a glyph of its own after its
letter. So `Ё` and `Ë` are both `E` and a diaeresis, and each accent is learnt once for all letters.
"""
# ruff: noqa: RUF001 (this file is about letters that look alike)

import string
import unicodedata
from functools import lru_cache

ASCII = string.digits + string.ascii_letters + string.punctuation + " "
LATIN = (  # of Western Europe
    ASCII + "€£¥°" + "ÀÁÂÃÄÅÆÇÈÉÊËÌÍÎÏÑÒÓÔÕÖØÙÚÛÜ" + "àáâãäåæçèéêëìíîïñòóôõöøùúûüß"
)
SYMBOLS = "€£¥°¢₹₽₺₫±×÷½¼¾²³§©®™№«»¿¡—"
ACCENTS = "".join(
    map(chr, [*range(0x300, 0x305), *range(0x306, 0x30D), 0x31B, 0x323, 0x326, 0x327, 0x328])
)
LETTERS = {  # without accents
    "Latin": string.ascii_letters + "ÆæØøßŁłĐđıĦħðÞþŒœŊŋƏə",
    "Cyrillic": "АБВГДЕЖЗИКЛМНОПРСТУФХЦЧШЩЪЫЬЭЮЯЄІЈЉЊЋЂЏЅҐ"
    "абвгдежзиклмнопрстуфхцчшщъыьэюяєіјљњћђџѕґ",
    "Greek": "ΑΒΓΔΕΖΗΘΙΚΛΜΝΞΟΠΡΣΤΥΦΧΨΩαβγδεζηθικλμνξοπρςστυφχψω",
}
# Each alphabet's letters that look like another's, and the glyphs that stand for them.
LOOKALIKES = {
    "Cyrillic": ("АВЕКМНОРСТХІЈЅаеорсухіјѕ", "ABEKMHOPCTXIJSaeopcyxijs"),
    "Greek": ("ΑΒΕΖΗΙΚΜΝΟΡΤΥΧοΓΠΦκ", "ABEZHIKMNOPTYXoГПФк"),
}
# Typeset forms that are read as they are typed. The minus sign is among them.
TYPESET = str.maketrans("−–‐‘’‚“”„µÐ", '---\'\',"""μĐ')
_TO_GLYPHS = TYPESET | str.maketrans(*map("".join, zip(*LOOKALIKES.values(), strict=True)))


def as_glyphs(text: str) -> str:
    return unicodedata.normalize("NFD", text).translate(_TO_GLYPHS)


GLYPHS = "".join(dict.fromkeys(as_glyphs(ASCII + SYMBOLS + "".join(LETTERS.values()) + ACCENTS)))
# Every character that those glyphs spell, of Unicode's Latin, Greek, Cyrillic and symbol blocks.
EUROPEAN = "".join(
    character
    for character in map(chr, [*range(0x20, 0x500), *range(0x1EA0, 0x1EFA), *range(0x2010, 0x2213)])
    if set(as_glyphs(character)).issubset(GLYPHS)
    and unicodedata.is_normalized("NFC", character)
    and not unicodedata.combining(character)
)
ICELANDIC = frozenset("ÞÆÁÉÍÓÚÝÖØ")
_FROM_GLYPHS = {"Latin": dict[int, int]()} | {
    script: str.maketrans(glyphs, letters) for script, (letters, glyphs) in LOOKALIKES.items()
}
_BLOCKS = {"Greek": range(0x386, 0x3CF), "Cyrillic": [*range(0x400, 0x460), 0x490, 0x491]}
_OWN = {script: frozenset(map(chr, codes)) for script, codes in _BLOCKS.items()}
_OWN["Latin"] = frozenset(EUROPEAN).difference(*_OWN.values()) | {"μ"}


def in_alphabet(text: str, script: str) -> str:
    """The text with that alphabet's letter for each glyph that it has, and its accents attached."""
    text = unicodedata.normalize("NFC", as_glyphs(text).translate(_FROM_GLYPHS[script]))
    # Icelandic's capital eth looks like the Đ of Croatian and Vietnamese, but never starts a word.
    return text[:1] + text[1:].replace("Đ", "Ð") if ICELANDIC.intersection(text) else text


def misfits(text: str, script: str) -> int:
    """How many of the text's letters and accents the alphabet does not have."""
    letters = (one for one in in_alphabet(text, script) if unicodedata.category(one)[0] in "LM")
    return sum(letter not in _OWN[script] for letter in letters)


@lru_cache(maxsize=50_000)
def alphabets_of(text: str) -> tuple[str, ...]:
    """The alphabets that could have written these glyphs, Latin first."""
    return tuple(script for script in LETTERS if not misfits(text, script))
