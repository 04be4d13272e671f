"""Text that is no word: amounts, long numbers, codes, addresses, dates and measures."""

import re
import string
from collections.abc import Sequence

from sightread.core.rng import Rng

# In a pattern, 9 is a digit, 1 a digit other than zero, A a capital, X either, and w a word.
AMOUNTS = (
    "9.99 9.99 19.99 19.99 199.99 1,99 19,99 1,999.99 19,999.99 1.999,99 0.99 1 19 1.9".split()
)
CURRENCIES = [*"$$$$€€££¥₹₹₽₺", "RM"]
PATTERNS = {
    "date": "99/99/99 99/99/2099 2099-99-99 99.99.2099 99-99-99 19:99 19:99:99 1:99".split(),
    "phone": "199-9999 199-199-9999 +19-199-9999999 (199)199-9999 099-9999999 199.199.9999".split(),
    "measure": "19±0.1 ±19 1.9±1 19×19 1×199 19×1 19½ 1½ ½ 1¼ 1¾ 19m² 1m³ 1² 19°C −1°C 19÷1 1.9% "
    "№19 §19 ©2099 w® w™ 19¢ 199₫ 1.99€ 19µm 1\u201319 1/1 <19 >19 ~19 1*19 (19) [1] #199".split(),
    "address": "w@w.com w.w19@w.com w_w19@w.org w-w1@w.net w1@w.co.uk www.w.com www.w-w.de w.io/w "
    "https://w.w.org https://www.w.com/w/w http://w.net/w_w?w=19 w.com/w-w/199 /w/w/w.w "
    "w_w_99.w 199.199.1.19 v1.9.19 @w_w #w19".split(),
    "serial": "XXXXXX XXXXXXXXXX XXX-XXXX XX99-XXXX-99 AAAA999999 A9999 AA99AAA 999999-A "
    "XXXX/99/XXX S/N:XXXXXXXX XXXX_XXX (999999-A)".split(),
}
SLOTS = {
    "9": string.digits,
    "1": string.digits[1:],
    "A": string.ascii_uppercase,
    "X": string.ascii_uppercase + string.digits * 2,
}


def filled(pattern: str, words: Sequence[str], rng: Rng) -> str:
    """The pattern with a random value in each slot."""
    return re.sub(
        r"[91X]|A(?!ve)|(?<!w)w(?![wt])",
        lambda slot: rng.choice(SLOTS.get(slot[0], words)),
        pattern,
    )


def amount(rng: Rng) -> str:
    """A sum of money. One in four has a sign, which is often the only thing that matters."""
    text = filled(rng.choice(AMOUNTS), (), rng)
    if rng.chance(0.2):
        text = rng.choice(CURRENCIES) + text
    if rng.chance(0.25):
        return rng.choice(("-{}", "-{}", "-{}", "−{}", "−{}", "+{}", "{}-", "({})")).format(text)
    return text


def _number(rng: Rng) -> str:
    """Up to 40 digits. Runs of one digit are common, since CTC is apt to miscount them."""
    digits, length = "", round(rng.scale(2, 40))
    while len(digits) < length:
        digits += rng.choice(string.digits) * (rng.randint(2, 6) if rng.chance(0.08) else 1)
    return digits[:length]


def any_code(words: Sequence[str], rng: Rng) -> str:
    kind = rng.weighted(amount=27, number=13, date=9, phone=5, measure=21, address=13, serial=12)
    if kind in PATTERNS:
        return filled(rng.choice(PATTERNS[kind]), words, rng)
    return amount(rng) if kind == "amount" else _number(rng)
