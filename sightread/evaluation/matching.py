"""Pair one photo's predictions with its true instances, as ICDAR 2015 does."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import shapely

from sightread.core.arrays import Array
from sightread.datasets.scenes import Label


def shapes(labels: Sequence[Label]) -> Array:
    """Valid Shapely geometries. A label with fewer than three points is an empty one."""
    found = np.full(len(labels), shapely.Polygon())
    if whole := [index for index, label in enumerate(labels) if len(label.polygon) > 2]:
        outlines = [labels[index].polygon for index in whole]
        owners = np.repeat(np.arange(len(whole)), list(map(len, outlines)))
        found[whole] = shapely.polygons(
            shapely.linearrings(np.concatenate(outlines), indices=owners)
        )
    crossed = ~shapely.is_valid(found)
    found[crossed] = shapely.make_valid(found[crossed])
    return found


@dataclass(frozen=True)
class Matching:
    """`truths` and `predictions` are those that count; `pairs` are (truth, prediction)."""

    truths: list[Label]
    predictions: list[Label]
    pairs: list[tuple[Label, Label]]


@dataclass(frozen=True)
class Overlaps:
    """How one photo's true and predicted polygons overlap, measured once for all protocols.

    `dataclasses.replace` may give either side other texts. A prediction of None is dropped.
    """

    truths: Sequence[Label]
    predictions: Sequence[Label | None]
    ious: list[tuple[int, int, float]]  # truth, prediction and IoU where they meet, in file order
    inside: list[tuple[int, int]]  # a truth, and a prediction with over half its area in it

    @classmethod
    def of(cls, truths: Sequence[Label], predictions: Sequence[Label]) -> "Overlaps":
        if not truths or not predictions:
            return cls(truths, predictions, [], [])
        true, predicted = np.split(shapes([*truths, *predictions]), [len(truths)])
        rows, columns = shapely.STRtree(predicted).query(true)
        true, predicted = true[rows], predicted[columns]
        shared, areas = shapely.area(shapely.intersection(true, predicted)), shapely.area(predicted)
        ious = shared / (shapely.area(true) + areas - shared).clip(1e-12)
        inside = shared > areas / 2
        return cls(
            truths,
            predictions,
            sorted(zip(rows.tolist(), columns.tolist(), ious.tolist(), strict=True)),
            list(zip(rows[inside].tolist(), columns[inside].tolist(), strict=True)),
        )

    def match(self, min_iou: float = 0.5) -> Matching:
        cared = {row: truth for row, truth in enumerate(self.truths) if truth.text is not None}
        excused = {column for row, column in self.inside if row not in cared}
        free = {
            column: prediction
            for column, prediction in enumerate(self.predictions)
            if prediction is not None and column not in excused
        }
        matching = Matching(list(cared.values()), list(free.values()), [])
        for row, column, iou in self.ious:
            if iou > min_iou and row in cared and column in free:
                matching.pairs.append((cared.pop(row), free.pop(column)))
        return matching


def match(truths: Sequence[Label], predictions: Sequence[Label], min_iou: float = 0.5) -> Matching:
    return Overlaps.of(truths, predictions).match(min_iou)
