"""Rank the texts that one word could be, by the network's outputs and the word prior."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass

import numpy as np

from sightread.core.arrays import Array
from sightread.reading.ctc.decoding import best_path, likeliest, text_probabilities
from sightread.reading.ctc.spec import STACKED, ReaderSpec
from sightread.text.alphabets import alphabets_of
from sightread.text.word_prior import latin_prior

LETTER_CREDIT = 1.0  # nats of the prior's cost that each character is spared, or short texts win
MIXED_COST = 6  # nats, for a word that no one alphabet could have written
SUREST = 1e-4


def _logit(chance: float) -> float:
    chance = min(max(chance, SUREST), 1 - SUREST)
    return float(np.log(chance / (1 - chance)))


@dataclass(frozen=True)
class Candidates:
    """Spellings as the network gives them, the best first."""

    spellings: list[str]
    seen: Array  # the probability of each, by the pixels alone
    scores: Array  # logarithms, up to a constant, of the probability all things considered

    def rescored(self, change: Array) -> "Candidates":
        scores = self.scores + change
        order = np.argsort(-scores, kind="stable")
        return Candidates([self.spellings[at] for at in order], self.seen[order], scores[order])

    @property
    def features(self) -> list[float]:
        """The inputs of the calibration. Spellings that differ only in case support each other."""
        best = self.spellings[0].upper()
        alike = np.array([spelling.upper() == best for spelling in self.spellings])
        shares, seen = np.exp(self.scores - self.scores[0]), float(self.seen[alike].sum())
        share = shares[alike].sum() / shares.sum() if len(shares) > 1 else seen
        known = latin_prior().knows(best)
        return [1, _logit(seen), _logit(share), float(known), 1 / max(len(best), 1)]

    def confidence(self, calibration: Sequence[float] | None) -> float:
        if calibration is None:
            return min(float(self.seen[0]), 1)
        return float(1 / (1 + np.exp(-np.dot(calibration, self.features))))


def _seen(outputs: Sequence[Array], spellings: list[str], spec: ReaderSpec) -> Array:
    classes = [spec.encode(spelling) for spelling in spellings]
    return np.mean([text_probabilities(output, classes) for output in outputs], axis=0)


def greedy_decode(output: Array, spec: ReaderSpec) -> Candidates:
    """The best path alone."""
    spellings = [spec.decode(best_path(output))]
    return Candidates(spellings, _seen([output], spellings, spec), np.zeros(1))


def rescore(
    outputs: Sequence[Array], spec: ReaderSpec, prior_weight: float, offered: Iterable[str] = ()
) -> Candidates:
    """Rank each output's likeliest spellings, the common words near them, and any `offered`."""
    prior, beams = latin_prior(), [list(map(spec.decode, likeliest(output))) for output in outputs]
    firsts = dict.fromkeys(beam[0] for beam in beams if prior_weight)
    near = [spec.spell(other) for first in firsts for other in prior.neighbours(spec.text(first))]
    every = dict.fromkeys([*(one for beam in beams for one in beam), *near, *offered])
    spellings = [one for one in every if one.strip() and set(one).issubset(spec.alphabet)]
    if not spellings:
        return greedy_decode(outputs[0], spec)
    texts = [spec.text(spelling.removeprefix(STACKED)) for spelling in spellings]
    expected = np.array([prior.log_probability(one) + LETTER_CREDIT * len(one) for one in texts])
    seen = _seen(outputs, spellings, spec)
    mixed = np.array([spec.glyphs and not all(map(alphabets_of, one.split())) for one in spellings])
    change = prior_weight * expected - MIXED_COST * mixed
    return Candidates(spellings, seen, np.log(seen + 1e-300)).rescored(change)
