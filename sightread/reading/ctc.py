"""Connectionist temporal classification: from a strip's columns to its text."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import groupby

import torch
from torch import Tensor
from torch.nn import functional

from sightread.reading.spec import BLANK


@dataclass(frozen=True)
class Spelling:
    """Classes, and the middle of each as a share of the strip's width."""

    classes: tuple[int, ...]
    places: tuple[float, ...]


def best_path(predicted: Tensor) -> Spelling:
    """From T × classes log probabilities."""
    classes, places, column = [], [], 0
    for index, run in groupby(predicted.argmax(-1).tolist()):
        count = len(list(run))
        if index != BLANK:
            classes.append(index)
            places.append((column + count / 2) / len(predicted))
        column += count
    return Spelling(tuple(classes), tuple(places))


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


def consensus(views: Sequence[Tensor]) -> tuple[Spelling, float]:
    """Of the best paths through several views of one word, the one most believed overall."""
    spellings = [best_path(view) for view in views]
    texts = [spelling.classes for spelling in spellings]
    beliefs = [text_log_probabilities(view.expand(len(texts), -1, -1), texts) for view in views]
    mean = torch.stack(beliefs).exp().mean(0)
    return spellings[int(mean.argmax())], min(float(mean.max()), 1)
