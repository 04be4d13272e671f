"""Connectionist temporal classification: from a strip's columns to its text."""

from collections import defaultdict
from collections.abc import Sequence
from heapq import nlargest
from itertools import groupby

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from sightread.arrays import Array
from sightread.reading.spec import BLANK

BEAM_WIDTH = 10
LEAST_FOLLOWED = 2e-3  # a class less likely than this in a column is not tried there
Classes = tuple[int, ...]


def best_path(predicted: Tensor) -> Classes:
    """From T × classes log probabilities."""
    return tuple(index for index, _ in groupby(predicted.argmax(-1).tolist()) if index != BLANK)


def likeliest(predicted: Tensor) -> list[Classes]:
    """Prefix beam search. Each prefix has the odds that it ends in a blank, and in none."""
    beam: dict[Classes, list[float]] = {(): [1, 0]}
    for column in predicted.exp().numpy():
        grown = defaultdict[Classes, list[float]](lambda: [0, 0])
        for index in np.flatnonzero(column >= min(LEAST_FOLLOWED, column.max())).tolist():
            chance = float(column[index])
            for prefix, (closed, running) in beam.items():
                if index == BLANK:
                    grown[prefix][0] += (closed + running) * chance
                elif prefix[-1:] == (index,):
                    grown[prefix][1] += running * chance
                    grown[(*prefix, index)][1] += closed * chance
                else:
                    grown[(*prefix, index)][1] += (closed + running) * chance
        beam = dict(nlargest(BEAM_WIDTH, grown.items(), key=lambda entry: sum(entry[1])))
    return [prefix for prefix, odds in beam.items() if any(odds)]


def places(predicted: Tensor, classes: Sequence[int]) -> Array:
    """The middle of each class in its likeliest alignment, as a share of the strip's width."""
    states = np.full(2 * len(classes) + 1, BLANK)
    states[1::2] = classes
    may_skip = np.r_[False, False, states[2:] != states[:-2]]
    best, moves = np.r_[0, np.full(len(states) - 1, -np.inf)], []
    for column in predicted.numpy()[:, states]:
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


def text_log_probabilities(
    predicted: Tensor, texts: Sequence[Sequence[int]], impossible_is_zero: bool = False
) -> Tensor:
    """log P(text), summed over alignments, from B × T × classes log probabilities."""
    classes = torch.tensor([index for text in texts for index in text], dtype=torch.long)
    steps, counts = (
        torch.full((len(texts),), predicted.shape[1]),
        torch.tensor([len(text) for text in texts]),
    )
    classes = classes.to(predicted.device, non_blocking=True)
    return -functional.ctc_loss(
        predicted.transpose(0, 1),
        classes,
        steps,
        counts,
        reduction="none",
        zero_infinity=impossible_is_zero,
    )
