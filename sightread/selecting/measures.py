"""Two numbers for each photo: its doubt, and the share of it that text covers."""

from functools import cached_property

import numpy as np
import pyarrow as pa
from pyarrow import compute

from sightread.core.arrays import Array
from sightread.records import Result

DECIMALS = 4


def _word_doubts(confidences: Array) -> Array:
    """The chance that each word needs mending. An unread one, whose confidence is NaN, does."""
    return 1 - np.nan_to_num(confidences).clip(0, 1)


def doubt_of(result: Result) -> float:
    """How many of a photo's words are expected to be wrong or unread."""
    confidences = np.array([one.confidence for one in result.instances], float)
    return round(float(_word_doubts(confidences).sum()), DECIMALS)


class RecordBatch:
    """Records as Arrow columns, with all their instances in one flat array."""

    def __init__(self, table: pa.Table) -> None:
        self.table, lists = table, table["instances"].combine_chunks()
        self.instances = lists.flatten()
        self.rows = _owners(lists)  # of each instance

    def per_photo(self, values: Array) -> Array:
        """The sum of a value over each photo's instances."""
        return np.bincount(self.rows, values, len(self.table))

    def numbers(self, field: str) -> Array:
        """A field of each instance, with NaN for null."""
        return self.instances.field(field).to_numpy(zero_copy_only=False)

    @cached_property
    def doubts(self) -> Array:
        """Each photo's `doubt_of`."""
        return self.per_photo(_word_doubts(self.numbers("confidence"))).round(DECIMALS)

    @cached_property
    def areas(self) -> Array:
        """Each photo's polygon areas over its own, up to 1. NaN if it has text and no size."""
        polygons = self.instances.field("polygon")
        x, y = polygons.flatten().flatten().to_numpy().reshape(-1, 2).T
        lengths = _lengths(polygons)
        lengths, has_points = lengths[lengths > 0], lengths > 0
        starts, following = np.cumsum(lengths) - lengths, np.arange(1, len(x) + 1)
        following[starts + lengths - 1] = starts
        twice = np.zeros(len(polygons))  # by the shoelace formula
        twice[has_points] = np.add.reduceat(x * y[following] - y * x[following], starts)
        covered = self.per_photo(np.abs(twice) / 2)
        width, height = (self.table[side].to_numpy().astype(float) for side in ("width", "height"))
        return np.where(covered > 0, covered / (width * height).clip(1), 0).clip(0, 1)


def _lengths(lists: pa.Array) -> Array:
    return compute.list_value_length(lists).fill_null(0).to_numpy()


def _owners(lists: pa.Array) -> Array:
    return np.repeat(np.arange(len(lists)), _lengths(lists))
