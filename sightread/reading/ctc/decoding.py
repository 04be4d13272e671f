"""Connectionist temporal classification: from a strip's columns to its text."""

from collections.abc import Sequence
from itertools import groupby

import numba
import numpy as np

from sightread.core.arrays import Array
from sightread.reading.ctc.spec import BLANK

BEAM_WIDTH = 10
LEAST_FOLLOWED = 2e-3  # a class less likely than this in a column is not tried there
Classes = tuple[int, ...]


def best_path(predicted: Array) -> Classes:
    """Greedy decoding of T × classes log probabilities."""
    return tuple(index for index, _ in groupby(predicted.argmax(-1).tolist()) if index != BLANK)


@numba.njit(cache=True, nogil=True)
def _search(chances: Array, parents: Array, lasts: Array, beam: Array) -> int:
    """Prefix beam search. Prefixes are nodes of a tree whose root, 0, is the empty one.

    Each has the odds that it ends in a blank, and in none. Returns how many are in the `beam`.
    """
    columns, classes = chances.shape
    closed, running = np.zeros(BEAM_WIDTH), np.zeros(BEAM_WIDTH)
    # By member of the beam, then by the class that extends it. Blank keeps it as it is.
    grown, ended = np.zeros((BEAM_WIDTH, classes)), np.zeros(BEAM_WIDTH)
    before = np.zeros(BEAM_WIDTH, np.int64)
    closed[0], size, nodes = 1.0, 1, 1
    for column in range(columns):
        chance = chances[column]
        for at in range(size):
            before[at], last = beam[at], lasts[beam[at]]
            for index in range(classes):
                grown[at, index] = (closed[at] + running[at] * (index != last)) * chance[index]
            ended[at] = (closed[at] + running[at]) * chance[BLANK]
            grown[at, BLANK] = ended[at] + running[at] * chance[last]
        for at in range(size):
            for other in range(size):
                if before[at] and parents[before[at]] == before[other]:
                    grown[at, BLANK] += grown[other, lasts[before[at]]]
                    grown[other, lasts[before[at]]] = 0
        members, size = size, 0
        while size < BEAM_WIDTH:
            best, at, index = 0.0, 0, 0
            for other in range(members):
                for each in range(classes):
                    if grown[other, each] > best:
                        best, at, index = grown[other, each], other, each
            if best == 0:
                break
            node = before[at]
            if index != BLANK:  # a prefix that left the beam and comes back keeps its node
                while node < nodes and (parents[node] != before[at] or lasts[node] != index):
                    node += 1
                parents[node], lasts[node], nodes = before[at], index, max(nodes, node + 1)
            beam[size], closed[size] = node, ended[at] if index == BLANK else 0.0
            running[size], grown[at, index] = max(best - closed[size], 0.0), 0
            size += 1
    return size


def likeliest(predicted: Array) -> list[Classes]:
    """Beam search on T × classes log probabilities. Returns the texts, the best first."""
    chances = np.exp(predicted, dtype=np.float64, order="C")
    chances[chances < np.minimum(chances.max(1, keepdims=True), LEAST_FOLLOWED)] = 0
    parents, lasts = np.zeros((2, len(chances) * BEAM_WIDTH + 1), np.int64)
    beam = np.zeros(BEAM_WIDTH, np.int64)
    texts = []
    for node in beam[: _search(chances, parents, lasts, beam)]:
        text = []
        while node:
            text.append(int(lasts[node]))
            node = parents[node]
        texts.append(tuple(text[::-1]))
    return texts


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


@numba.njit(cache=True, nogil=True)
def _summed_over_alignments(chances: Array, classes: Array) -> float:
    """The forward algorithm. Odd states are the classes, and even ones the blanks around them."""
    odds = np.zeros(2 * len(classes) + 1)
    odds[0] = 1
    for column in range(len(chances)):
        for state in range(len(odds) - 1, -1, -1):
            own = classes[state // 2] if state % 2 else BLANK
            if state > 0:
                odds[state] += odds[state - 1]
            if state > 2 and state % 2 and own != classes[state // 2 - 1]:
                odds[state] += odds[state - 2]
            odds[state] *= chances[column, own]
    return odds[-1] + (odds[-2] if len(classes) else 0)


def text_probabilities(predicted: Array, texts: Sequence[Sequence[int]]) -> list[float]:
    """The probability of each text, from T × classes log probabilities."""
    chances = np.exp(predicted, dtype=np.float64, order="C")
    return [_summed_over_alignments(chances, np.array(text, np.int64)) for text in texts]
