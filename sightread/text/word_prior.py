"""How likely a text is before it is seen. It settles doubts, and rules no spelling out."""

import math
import re
from collections import Counter
from functools import cache, lru_cache

from rapidfuzz import process
from rapidfuzz.distance import Levenshtein

from sightread.models.weight_files import SHIPPED

WORDS = SHIPPED / "words-latin.txt"
LETTERS = re.compile(r"[^\W\d_]+")
# A capital inside a word, or letters hard against digits.
CHANGES = re.compile(r"[a-z](?=[A-Z])|[A-Z]{2}(?=[a-z])|\d(?=[A-Za-z])|[A-Za-z](?=\d)")
DIGIT_COST, MARK_COST, CHANGE_COST = 2.5, 4, 3  # in nats
UNLISTED = 0.3  # the share of words that are in no list
UNKNOWN_LETTER = 0.2  # of another script, which a fine-tuned reader must not be talked out of
ZIPF_OFFSET = 100
SMOOTHING = 3
SHORT_WORDS = 30  # the list opens with them: of, to, in, a
COMMON = 22_000  # so many of the first words are offered as corrections


class WordPrior:
    """Zipf's law over a word list, mixed with its letter trigrams for every other word."""

    def __init__(self, words: list[str]) -> None:
        """`words` are in lower case, the commonest first."""
        self.common, self.ranks = words[:COMMON], {word: rank for rank, word in enumerate(words)}
        self.listed = (1 - UNLISTED) / math.log(1 + len(words) / ZIPF_OFFSET)
        text = "  " + "  ".join(words) + " "
        self.counts, self.totals, self.kinds = Counter[str](), Counter[str](), Counter[str]()
        for gram, count in Counter(text[at : at + 3] for at in range(len(text) - 2)).items():
            for start in range(3 * (gram[1:] != "  ")):
                self.counts[gram[start:]] += count
        self._spelling = lru_cache(maxsize=50_000)(self._spelt)
        for gram, count in self.counts.items():
            self.totals[gram[:-1]] += count
            self.kinds[gram[:-1]] += SMOOTHING

    def _spelt(self, word: str) -> float:
        """Witten-Bell interpolation."""
        text, product = f"  {word} ", 1.0
        for end in range(3, len(text) + 1):
            chance = 1 / 60
            for gram in (text[end - size : end] for size in (1, 2, 3)):
                if kinds := self.kinds[gram[:-1]]:
                    chance = (self.counts[gram] + kinds * chance) / (self.totals[gram[:-1]] + kinds)
            product *= chance if self.counts[text[end - 1]] else UNKNOWN_LETTER
        return product

    def log_probability(self, text: str) -> float:
        digits, marks = sum(map(str.isdigit, text)), len(text) - sum(map(str.isalnum, text))
        total = -DIGIT_COST * digits - MARK_COST * marks - CHANGE_COST * len(CHANGES.findall(text))
        for word in LETTERS.findall(text.lower()):
            listed = self.listed / (self.ranks.get(word, math.inf) + ZIPF_OFFSET)
            total += math.log(listed + UNLISTED * self._spelling(word) + 1e-300)
        return total

    def knows(self, text: str) -> bool:
        """Whether all its words are listed. Most pairs of letters are, so those must be common."""
        words, last = LETTERS.findall(text.lower()), SHORT_WORDS if len(text) < 3 else math.inf
        return bool(words) and all(self.ranks.get(word, math.inf) < last for word in words)

    def neighbours(self, text: str) -> list[str]:
        """The text with its longest word changed to each common word that is spelt much like it."""
        word = max(LETTERS.findall(text), key=len, default="")
        if len(word) < 3:
            return []
        near = process.extract(
            word.lower(),
            self.common,
            scorer=Levenshtein.distance,
            score_cutoff=1 + len(word) // 4,
            limit=12,
        )
        shouted = sum(map(str.isupper, word)) > len(word) / 2
        cased = str.upper if shouted else str.capitalize if word[0].isupper() else str.lower
        return [text.replace(word, cased(other), 1) for other, *_ in near]


@cache
def latin_prior() -> WordPrior:
    return WordPrior(WORDS.read_text("utf-8").split())
