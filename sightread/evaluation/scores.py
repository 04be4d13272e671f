"""The protocols: each counts one photo's hits, and counts add up over photos."""

import re
import unicodedata
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from itertools import groupby

from sightread.datasets.scenes import Label
from sightread.evaluation.matching import Matching, Overlaps

SPECIAL = "!?.:,*\"()·[]/'"
MARKS, MARKS_TO_SPACES = tuple(SPECIAL), str.maketrans(dict.fromkeys(SPECIAL, " "))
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


def upper(text: str | None) -> str:
    """The form in which texts are compared. An accent is the same however it is encoded."""
    return unicodedata.normalize("NFC", (text or "").upper())


def same_text(truth: str, reading: str) -> bool:
    """Whether texts agree, ignoring case. The truth may lose one mark at each end."""
    truth, reading = upper(truth), upper(reading)
    starts = (0, 1) if truth.startswith(MARKS) else (0,)
    ends = (None, -1) if truth.endswith(MARKS) else (None,)
    return bool(reading) and any(truth[start:end] == reading for start in starts for end in ends)


class Detection:
    """Every matched pair counts. The other rules ask more of a pair."""

    reads = False  # whether the rule looks at the text, so that a lexicon applies

    def match(self, photo: Overlaps) -> Matching:
        return photo.match()

    def agree(self, truth: Label, prediction: Label) -> bool:
        return True

    def count(self, photo: Overlaps) -> Score:
        matching = self.match(photo)
        hits = sum(self.agree(*pair) for pair in matching.pairs)
        return Score(hits, len(matching.predictions), len(matching.truths))

    def __call__(self, truths: Labels, predictions: Labels) -> Score:
        return self.count(Overlaps.of(truths, predictions))


class EndToEnd(Detection):
    """A pair counts if its texts agree. Unread text is no reading, so it is not a prediction."""

    reads = True

    def match(self, photo: Overlaps) -> Matching:
        readings = [one if one and one.text else None for one in photo.predictions]
        return replace(photo, predictions=readings).match()

    def agree(self, truth: Label, prediction: Label) -> bool:
        return same_text(truth.text or "", prediction.text or "")


class WordSpotting(EndToEnd):
    """Only plain words of three or more characters count."""

    PLAIN = re.compile(r"[^\s\d-]{3,}")

    @staticmethod
    def _bare(label: Label) -> str:
        return upper(label.text).removesuffix("'S").strip("-").translate(MARKS_TO_SPACES).strip()

    def match(self, photo: Overlaps) -> Matching:
        truths = [
            truth
            if truth.text is None or self.PLAIN.fullmatch(self._bare(truth))
            else Label(truth.polygon, None)
            for truth in photo.truths
        ]
        return super().match(replace(photo, truths=truths))

    def agree(self, truth: Label, prediction: Label) -> bool:
        return self._bare(truth) == self._bare(prediction)


class BagOfWords(EndToEnd):
    """Runs of three or more letters, wherever they are: fair to tools that find whole lines.

    Nobody knows what a don't-care region says, so readings in one are dropped, as in every rule.
    """

    @staticmethod
    def _bag(labels: Labels) -> Counter[str]:
        text = upper(" ".join(label.text or "" for label in labels))
        # The vowel signs of Hindi and Bangla are marks to Unicode, and letters to a reader.
        runs = groupby(text, lambda character: unicodedata.category(character)[0] in "LM")
        words = ("".join(run) for is_word, run in runs if is_word)
        return Counter(word for word in words if len(word) > 2)

    def count(self, photo: Overlaps) -> Score:
        matching = self.match(photo)
        true, predicted = self._bag(matching.truths), self._bag(matching.predictions)
        return Score((true & predicted).total(), predicted.total(), true.total())


class Script(Detection):
    """MLT's task 3."""

    def agree(self, truth: Label, prediction: Label) -> bool:
        return truth.script is not None and truth.script == prediction.script


detection, end_to_end = Detection(), EndToEnd()
word_spotting, bag_of_words = WordSpotting(), BagOfWords()
PROTOCOLS = {  # those that any labels can be scored by
    "detection": detection,
    "end_to_end": end_to_end,
    "word_spotting": word_spotting,
    "bag_of_words": bag_of_words,
}
RULES = PROTOCOLS | {"script": Script()}


def score(protocol: str, photos: Iterable[tuple[Labels, Labels]]) -> Score:
    """Over (truths, predictions) pairs, one for each photo."""
    return sum((RULES[protocol](*photo) for photo in photos), Score())
