"""What the signs say: words, names, prices, dates, addresses and codes."""

import re
import string
import unicodedata
from collections.abc import Sequence

from sightread.core.rng import Rng
from sightread.synth.codes import any_code, filled
from sightread.synth.materials import COMMON_WORDS
from sightread.text.alphabets import ASCII, LETTERS, SYMBOLS
from sightread.text.writing_systems import script_of

# Patterns as in `codes`.
PATTERNS = (
    "1 1 19 19 19 199 199 1999 1999 2099 19999 9999999 1.99 19.99 $1 $19 $1.99 $19.99 $199 £1.99 "
    "£19 €19 1,99€ ¥1999 1,999 19% 10% -19% 1.9% 19:99 1:99 1am 1pm 1am-1pm 99/99/2099 2099-99-99 "
    "99.99.99 199-9999 199-199-9999 (199) +19 #19 #99-19 No.1 1th 1st 2nd 24/7 19° 199g 199ml 1kg "
    "19km 1/1 A1 A19 1A AA99 AAA1999 AA-199 A9A9A9 A.A. A.A.A. A&A A & & - + @ www.w.com www.w.org "
    "w.com w.net w.co.uk w@w.com @w #w w-w w-w w/w w's w's w's w_w https://w.com/w w(w) w=1"
).split()
LINES = (
    *("19 w Street", "199 w St.", "1 w Road", "1999 w Ave", "19A w Lane", "PO Box 199", "Unit 1"),
    *("w, AA 99999", "AA1 9AA w", "19999 w", "Tel: 199-9999", "Est. 1999", "Since 1999"),
    *("1 March 2099", "Oct 1, 2099", "Mon-Fri 1am-1pm", "1 for $19", "w & Co.", "Net wt 199g"),
)
BRACKETS = ("()", "()", '""', "''", "[]", "**", "<>", "{}", "«»", "“”", "„“", "¿?", "¡!")


TURKISH = re.compile("[ğş\N{LATIN SMALL LETTER DOTLESS I}]")
LONE = string.ascii_uppercase + string.digits * 4 + "aaaaIIx&%+-=/@—|"


def _misspelt(word: str, others: str, rng: Rng) -> str:
    """One letter changed, dropped or doubled, so that the reader learns to read what is there."""
    at = rng.randrange(len(word))
    change = rng.choice((rng.choice(others), rng.choice(others), "", 2 * word[at]))
    return word[:at] + change + word[at + 1 :] or word


def _word(words: Sequence[str], script: str, rng: Rng) -> str:
    first, second = rng.choices(words, k=2)
    kind = rng.weighted(listed=62, common=11, spliced=8, misspelt=9, letters=4, lone=4, any=2)
    if kind == "spliced":  # sounds like a name, and keeps the reader from trusting its vocabulary
        return first[: rng.randint(1, 5)] + second[-rng.randint(1, 5) :]
    if kind == "misspelt":
        return _misspelt(first, rng.choice((second, LETTERS[script].lower())), rng)
    if kind == "listed" or script != "Latin":
        return first
    if kind == "common":
        return rng.choice(COMMON_WORDS)
    if kind == "letters":
        return "".join(rng.choices(string.ascii_lowercase, k=rng.randint(1, 7)))
    if kind == "lone":
        return rng.choice(LONE)
    return "".join(rng.choices(ASCII.strip() + 2 * SYMBOLS, k=rng.randint(2, 7)))


def _capitals(word: str, rng: Rng) -> str:
    """As signs write them: Greek drops its accent, and Turkish keeps the dot of its i."""
    if script_of(word) == "Greek" and rng.chance(0.9):
        word = unicodedata.normalize(
            "NFC", unicodedata.normalize("NFD", word).replace("\u0301", "")
        )
    elif TURKISH.search(word):
        word = word.replace("i", "İ")
    return word.upper()


def phrase(
    words: Sequence[str], count: int, rng: Rng, prose: bool = False, script: str = "Latin"
) -> list[str]:
    """The words of one line, in one style of capitals. Only Latin lines have codes."""
    latin = script == "Latin"
    case = (
        rng.weighted(upper=2, title=2, lower=7)
        if prose
        else rng.weighted(upper=52, title=32, lower=16)
    )
    if latin and count > 1 and rng.chance(0.05):
        plain = filled(rng.choice(LINES), words, rng).split()
    else:
        plain = [
            filled(rng.choice(PATTERNS), words, rng)
            if latin and rng.chance(0.1)
            else _word(words, script, rng)
            for _ in range(count)
        ]
    line = []
    for word in plain:
        if case == "upper":
            word = _capitals(word, rng)
        elif case == "title" or rng.chance(0.08):
            word = word[:1].upper() + word[1:]
        if latin and rng.chance(0.12 if prose else 0.03):
            word = any_code(COMMON_WORDS, rng)
        elif rng.chance(0.15 if prose else 0.05):
            word += rng.choice("......,,,,,!!!::?;*'")
        elif rng.chance(0.015):
            word = word.join(rng.choice(BRACKETS))
        line.append(word.replace("'", "\u2019") if rng.chance(0.4) else word)
    return line
