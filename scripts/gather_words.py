"""Write the words that shipped networks train on. A word repeats to gain weight.

They are wordfreq's commonest in each language, and Thai from a Hunspell dictionary. Words with rare
letters are added, so that each letter of an alphabet is seen often.

usage: python scripts/gather_words.py THAI_DICTIONARY OUT
"""

import random
import sys
from collections import defaultdict
from pathlib import Path

from wordfreq import top_n_list

from sightread.text.alphabets import EUROPEAN
from sightread.text.writing_systems import script_of

LATIN = "ca cs da de es fi fr hu is it lt lv nb nl pl pt ro sh sk sl sv tr vi".split()
FAVOURED = {"cs": 2, "pl": 2, "ro": 2, "tr": 2, "vi": 4, "ru": 3}
CASED = {"Latin": LATIN, "Cyrillic": ["bg", "mk", "ru", "uk"], "Greek": ["el"]}
OTHERS = {"Arabic": "ar", "Bangla": "bn", "Chinese": "zh", "Hebrew": "he", "Hindi": "hi"}
OTHERS |= {"Japanese": "ja", "Korean": "ko"}
# Of languages that wordfreq lacks: Estonian, Maltese, Northern Sami, Azerbaijani, Welsh, Serbian,
# Belarusian.
MORE = (
    "sõna tõusma ħobż ħamsa ċirasa ġnien ŋalga eŋgel šəhər məktəb dŵr tŷ "
    "ђак међу ћерка кућа ўвага праўда"
).split()
EACH_LETTER = 120  # words, at least


def words_of(language: str, script: str, count: int) -> list[str]:
    """Japanese words without kana are left out, since nothing tells them from Chinese."""
    listed = (word for word in top_n_list(language, count) if word.isalpha() or script in OTHERS)
    words = [word for word in listed if len(word) > 1 and script_of(word) == script]
    if language == "el":  # wordfreq folds the final sigma
        words = [word.upper().lower() for word in words]
    if script in OTHERS:
        return [word for word in words if min(word) > "\xff" and not any(map(str.isdigit, word))]
    return [word for word in words if set(word).issubset(EUROPEAN)]


def main(thai: Path, out: Path) -> None:
    rng, english = random.Random(0), words_of("en", "Latin", 40_000)
    words = english + english[:10_000] * 2 + english[:3000] * 5
    by_letter = defaultdict(list)
    for script, languages in CASED.items():
        for language in languages:
            own = words_of(language, script, 20_000)
            accented = [word for word in own if not word.isascii()] or own
            count = 800 * FAVOURED.get(language, 1) if script == "Latin" else 8000
            words += rng.choices(accented, k=count) + rng.choices(own, k=count // 3)
            for word in (*accented, *MORE):
                for letter in sorted(set(word)):
                    by_letter[letter].append(word)
    for having in by_letter.values():
        words += rng.choices(having, k=EACH_LETTER) if len(having) > 10 else []
    words += [word for script, code in OTHERS.items() for word in words_of(code, script, 5000)]
    entries = [word for word in thai.read_text("utf-8").split() if script_of(word) == "Thai"]
    words += rng.sample([word for word in entries if 1 < len(word) < 14 and min(word) > "z"], 5000)
    out.write_text("\n".join(words), "utf-8")


if __name__ == "__main__":
    main(*map(Path, sys.argv[1:]))
