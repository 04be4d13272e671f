"""What the signs say: words, names, prices, dates, addresses and codes."""

import re
import string
from collections.abc import Sequence

from sightread.core.rng import Rng
from sightread.synth.materials import COMMON_WORDS
from sightread.text.alphabets import LATIN

# 9 is a digit, 1 a digit other than zero, A a capital and w a word.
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
AMOUNTS = "9.99 9.99 19.99 19.99 $19.99 199.99 1,99 19,99 -1.99 £1.99 1,999.99".split()
BRACKETS = ("()", "()", '""', "''", "[]", "**", "<>", "{}")


def _word(words: Sequence[str], rng: Rng) -> str:
    match rng.weighted(listed=69, common=16, spliced=8, letters=5.5, anything=1.5):
        case "listed":
            return rng.choice(words)
        case "common":
            return rng.choice(COMMON_WORDS)
        case "spliced":  # sounds like a name, and keeps the reader from trusting its vocabulary
            return rng.choice(words)[: rng.randint(1, 5)] + rng.choice(words)[-rng.randint(1, 5) :]
        case "letters":
            return "".join(rng.choices(string.ascii_lowercase, k=rng.randint(1, 7)))
    return "".join(rng.choices(LATIN.replace(" ", ""), k=rng.randint(2, 7)))


def _filled(pattern: str, words: Sequence[str], rng: Rng) -> str:
    slots = {"9": string.digits, "1": string.digits[1:], "A": string.ascii_uppercase, "w": words}
    return re.sub(r"[91]|A(?!ve)|(?<!w)w(?![wt])", lambda slot: rng.choice(slots[slot[0]]), pattern)


def amount(rng: Rng) -> str:
    return _filled(rng.choice(AMOUNTS), (), rng)


def phrase(words: Sequence[str], count: int, rng: Rng, prose: bool = False) -> list[str]:
    """The words of one line, in one style of capitals."""
    case = (
        rng.weighted(upper=1, title=1, lower=8)
        if prose
        else rng.weighted(upper=52, title=32, lower=16)
    )
    if count > 1 and rng.chance(0.05):
        plain = _filled(rng.choice(LINES), words, rng).split()
    else:
        plain = [
            _filled(rng.choice(PATTERNS), words, rng) if rng.chance(0.12) else _word(words, rng)
            for _ in range(count)
        ]
    line = []
    for word in plain:
        if case == "upper":
            word = word.upper()
        elif case == "title" or rng.chance(0.08):
            word = word[:1].upper() + word[1:]
        if rng.chance(0.15 if prose else 0.05):
            word += rng.choice("......,,,,,!!!::?;*'")
        elif rng.chance(0.012):
            word = word.join(rng.choice(BRACKETS))
        line.append(word)
    return line
