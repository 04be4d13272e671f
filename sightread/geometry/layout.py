"""The order of lines on a page: row by row, but column by column where prose stands in columns."""

from collections.abc import Iterator
from dataclasses import dataclass
from statistics import median

import numpy as np

PROSE_LENGTH = 8  # a column's usual line, in text heights. Prices and amounts are shorter.
FEWEST_ROWS = 3  # of a column or a table
ALIKE = 1.8  # the most that the heights of a table's neighbouring cells differ by


@dataclass(frozen=True)
class Line:
    """In the page's frame, where the text runs rightwards."""

    words: list[int]
    left: float
    right: float
    level: float  # of its middle, which for an arc is the crest
    height: float


Row = list[Line]
Stretch = tuple[float, float]


def _rows(lines: list[Line]) -> list[Row]:
    rows: list[Row] = []
    reach = -np.inf
    for line in sorted(lines, key=lambda line: line.level):
        if line.level > reach:
            rows.append([])
            reach = line.level + line.height / 2
        rows[-1].append(line)
    return [sorted(row, key=lambda line: line.left) for row in rows]


def _with_row(stretches: list[Stretch], row: Row) -> list[Stretch]:
    """What is covered from left to right. The gaps between are gutters."""
    union: list[Stretch] = []
    for left, right in sorted(stretches + [(line.left, line.right) for line in row]):
        if union and left <= union[-1][1]:
            union[-1] = union[-1][0], max(right, union[-1][1])
        else:
            union.append((left, right))
    return union


def _bands(rows: list[Row]) -> Iterator[tuple[list[Row], list[Stretch]]]:
    """Runs of rows that leave a gutter open."""
    band, stretches = rows[:1], _with_row([], rows[0])
    for row in rows[1:]:
        if len(wider := _with_row(stretches, row)) > 1:
            band.append(row)
            stretches = wider
        else:
            yield band, stretches
            band, stretches = [row], _with_row([], row)
    yield band, stretches


def _columns(band: list[Row], stretches: list[Stretch]) -> list[list[Line]]:
    """Each starts with prose. What is narrow, such as prices, stays with what is on its left."""
    parts: list[list[Line]] = [[] for _ in stretches]
    lefts = np.array(stretches)[:, 0]
    for line in (line for row in band for line in row):
        parts[lefts.searchsorted(line.left, "right") - 1].append(line)
    columns: list[list[Line]] = [[]]
    after_prose = False
    for part in parts:
        length = median((line.right - line.left) / line.height for line in part)
        if len(part) >= FEWEST_ROWS and length >= PROSE_LENGTH:
            if after_prose:
                columns.append([])
            after_prose = True
        columns[-1] += part
    return columns


def _is_even(row: Row) -> bool:
    heights = [line.height for line in row]
    return len(row) > 1 and max(heights) < ALIKE * min(heights)


def in_order(lines: list[Line]) -> Iterator[list[int]]:
    """Each line's words. A table's row, such as an item and its price, becomes one line."""
    for band, stretches in _bands(_rows(lines)):
        if len(columns := _columns(band, stretches)) > 1:
            for column in columns:
                yield from in_order(column)
            continue
        is_table = sum(map(_is_even, band)) >= max(FEWEST_ROWS, len(band) / 2)
        for row in band:
            if is_table and _is_even(row):
                yield [word for line in row for word in line.words]
            else:
                yield from (line.words for line in row)
