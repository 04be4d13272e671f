"""Connectionist temporal classification: from a strip's columns to its text."""

import math
from collections import defaultdict
from collections.abc import Sequence
from itertools import groupby

import numpy as np

from sightread.core.arrays import Array
from sightread.reading.ctc.spec import BLANK

BEAM_WIDTH = 10
LEAST_FOLLOWED = 2e-3  # a class less likely than this in a column is not tried there
Classes = tuple[int, ...]


def best_path(predicted: Array) -> Classes:
    """Greedy decoding of T × classes log probabilities."""
    return tuple(index for index, _ in groupby(predicted.argmax(-1).tolist()) if index != BLANK)


def likeliest(predicted: Array) -> list[Classes]:
    """Prefix beam search on T × classes log probabilities. Returns the texts, the best first."""
    chances = np.exp(predicted, dtype=np.float64)
    followed = chances >= np.minimum(chances.max(1, keepdims=True), LEAST_FOLLOWED)
    # Each prefix has the probability that it ends in a blank, and that it ends in its last class.
    beam: list[tuple[Classes, list[float]]] = [((), [1.0, 0.0])]
    for column, tried in zip(chances, followed, strict=True):
        grown = defaultdict[Classes, list[float]](lambda: [0.0, 0.0])
        for index, chance in zip(
            np.flatnonzero(tried).tolist(), column[tried].tolist(), strict=True
        ):
            for prefix, (closed, running) in beam:
                if index == BLANK:
                    grown[prefix][0] += (closed + running) * chance
                elif prefix and prefix[-1] == index:
                    grown[prefix][1] += running * chance
                    grown[*prefix, index][1] += closed * chance
                else:
                    grown[*prefix, index][1] += (closed + running) * chance
        beam = sorted(grown.items(), key=lambda item: -sum(item[1]))[:BEAM_WIDTH]
    return [prefix for prefix, odds in beam if any(odds)]


def places(predicted: Array, classes: Sequence[int]) -> Array:
    """The middle of each class in its likeliest alignment, as a share of the strip's width."""
    states = np.full(2 * len(classes) + 1, BLANK)
    states[1::2] = classes
    may_skip = np.r_[False, False, states[2:] != states[:-2]]
    best, moves = np.r_[0, np.full(len(states) - 1, -np.inf)], []
    for column in predicted[:, states]:
        before = np.r_[-np.inf, -np.inf, best]
        ways = np.stack([best, before[1:-1], np.where(may_skip, before[:-2], -np.inf)])
        best = ways.max(0) + column
        moves.append(ways.argmax(0))
    path = [len(states) - 2 + int(best[-2:].argmax())]
    for move in moves[:0:-1]:
        path.append(path[-1] - move[path[-1]])
    own = np.arange(1, len(states), 2)
    ends = [np.searchsorted(path[::-1], own, side) for side in ("left", "right")]
    return np.asarray(np.mean(ends, axis=0) / len(path))


def text_probabilities(predicted: Array, texts: Sequence[Sequence[int]]) -> list[float]:
    """The probability of each text, from T × classes log probabilities.

    It is the forward algorithm, for all texts and columns at once and one state after another.
    """
    classes = np.zeros((max(map(len, texts)), len(texts)), int)
    for at, text in enumerate(texts):
        classes[: len(text), at] = text
    totals = np.zeros((len(predicted) + 1, len(classes) + 1, len(texts)))
    blanks = np.full((1, len(texts)), BLANK)
    np.cumsum(predicted[:, np.vstack([blanks, classes])], axis=0, dtype=np.float64, out=totals[1:])

    def staying(entering: Array, own: Array) -> Array:
        """The log odds of being in a state after each column, from those of entering it there."""
        inside = np.full_like(own, -np.inf)
        inside[1:] = own[1:] + np.logaddexp.accumulate((entering - own)[:-1])
        return inside

    blank, last = totals[:, 0], np.full_like(totals[:, 0], -np.inf)
    ends = [blank[-1]]
    for at, own in enumerate(classes):
        may_skip = np.where(own != classes[at - 1], last, -np.inf)
        last = staying(np.logaddexp(blank, may_skip), totals[:, at + 1])
        blank = staying(last, totals[:, 0])
        ends.append(np.logaddexp(blank[-1], last[-1]))
    return [math.exp(ends[len(text)][at]) for at, text in enumerate(texts)]
