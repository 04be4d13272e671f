"""The protocols: each counts one photo's hits, and counts add up over photos."""

import re
from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass

from sightread.datasets.scenes import Label
from sightread.evaluation.matching import match

SPECIAL = "!?.:,*\"()·[]/'"
Labels = Sequence[Label]


@dataclass(frozen=True)
class Score:
    matches: int = 0
    predictions: int = 0
    truths: int = 0

    def __add__(self, other: "Score") -> "Score":
        return Score(
            self.matches + other.matches,
            self.predictions + other.predictions,
            self.truths + other.truths,
        )

    @property
    def precision(self) -> float:
        return self.matches / self.predictions if self.predictions else 0.0

    @property
    def recall(self) -> float:
        return self.matches / self.truths if self.truths else 0.0

    @property
    def f(self) -> float:
        return 2 * self.matches / (self.predictions + self.truths) if self.matches else 0.0


def _count(truths: Labels, predictions: Labels, agree: Callable[[str, str], bool]) -> Score:
    matching = match(truths, predictions)
    hits = sum(
        agree(truth.text or "", prediction.text or "") for truth, prediction in matching.pairs
    )
    return Score(hits, len(matching.predictions), len(matching.truths))


def detection(truths: Labels, predictions: Labels) -> Score:
    return _count(truths, predictions, lambda truth, reading: True)


def same_text(truth: str, reading: str) -> bool:
    """Blind to case. The truth may lose one special character at each end."""
    truth = truth.upper()
    starts = (0, 1) if truth.startswith(tuple(SPECIAL)) else (0,)
    ends = (None, -1) if truth.endswith(tuple(SPECIAL)) else (None,)
    return bool(reading) and any(
        truth[start:end] == reading.upper() for start in starts for end in ends
    )


def end_to_end(truths: Labels, predictions: Labels) -> Score:
    return _count(truths, predictions, same_text)


def _bare_word(text: str) -> str:
    text = re.sub("'S$", "", text.upper()).strip("-")
    return text.translate(dict.fromkeys(map(ord, SPECIAL), " ")).strip()


def word_spotting(truths: Labels, predictions: Labels) -> Score:
    """Only plain words of three or more characters count."""

    def spottable(label: Label) -> Label:
        word = _bare_word(label.text or "")
        return Label(label.polygon, word if re.fullmatch(r"[^\s\d-]{3,}", word) else None)

    words = [spottable(truth) for truth in truths]
    return _count(words, predictions, lambda truth, reading: truth == _bare_word(reading))


def bag_of_words(truths: Labels, predictions: Labels) -> Score:
    """Runs of three or more letters, wherever they are: fair to tools that find whole lines.

    Nobody knows what a don't-care region says, so readings in one are dropped, as in every rule.
    """

    def bag(labels: Labels) -> Counter[str]:
        return Counter(
            re.findall(r"[^\W\d_]{3,}", " ".join(label.text or "" for label in labels).upper())
        )

    true, predicted = bag(truths), bag(match(truths, predictions).predictions)
    return Score((true & predicted).total(), predicted.total(), true.total())


PROTOCOLS = {rule.__name__: rule for rule in (detection, end_to_end, word_spotting, bag_of_words)}


def score(protocol: str, photos: Iterable[tuple[Labels, Labels]]) -> Score:
    """Over (truths, predictions) pairs, one for each photo."""
    return sum((PROTOCOLS[protocol](*photo) for photo in photos), Score())
