"""Pair one photo's predictions with its true instances, as ICDAR 2015 does."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import shapely

from sightread.arrays import Array
from sightread.datasets.scenes import Label


@dataclass(frozen=True)
class Matching:
    """`truths` and `predictions` are those that count; `pairs` are (truth, prediction)."""

    truths: list[Label]
    predictions: list[Label]
    pairs: list[tuple[Label, Label]]


def _shapes(labels: Sequence[Label]) -> Array:
    outlines = [
        shapely.Polygon(label.polygon if len(label.polygon) > 2 else None) for label in labels
    ]
    return np.asarray(shapely.make_valid(np.array(outlines, dtype=object)))


def _overlaps(rows: Array, columns: Array) -> Array:
    areas = np.zeros((len(rows), len(columns)))
    row, column = shapely.STRtree(columns).query(rows)
    areas[row, column] = shapely.area(shapely.intersection(rows[row], columns[column]))
    return areas


def match(truths: Sequence[Label], predictions: Sequence[Label], min_iou: float = 0.5) -> Matching:
    true, predicted = _shapes(truths), _shapes(predictions)
    overlaps, areas = _overlaps(true, predicted), shapely.area(predicted)
    cared = np.array([truth.text is not None for truth in truths], bool)
    counted = ~(overlaps[~cared] > areas / 2).any(axis=0)
    close = overlaps > min_iou * (shapely.area(true)[:, None] + areas - overlaps)

    free, pairs = counted.copy(), []
    for row in np.flatnonzero(cared).tolist():
        for column in np.flatnonzero(close[row] & free)[:1].tolist():
            free[column] = False
            pairs.append((truths[row], predictions[column]))
    return Matching(
        [truths[row] for row in np.flatnonzero(cared).tolist()],
        [predictions[column] for column in np.flatnonzero(counted).tolist()],
        pairs,
    )
