"""Group words into lines, along curves too, and put the lines in reading order."""

from collections.abc import Sequence
from statistics import median

import numpy as np
import shapely

from sightread.core.arrays import Array, Points
from sightread.geometry.layout import Line, in_order
from sightread.geometry.ribbons import edges, extent, lengths

# In text heights.
WIDEST_GAP = 1.5
DEEPEST_OVERLAP = 0.7
MOST_SIDEWAYS = 0.5
PARALLEL = 0.94  # the cosine of 20 degrees


def _spine(ribbon: Points) -> Points:
    top, bottom = edges(ribbon)
    return (top + bottom) / 2


def _height(ribbon: Points) -> float:
    """A stacked word counts as a few letters high, whatever its length."""
    length, height = extent(ribbon)
    return min(height, 3 * length)


def _tips(ribbons: Sequence[Points], end: int) -> tuple[Array, Array]:
    """The middle of each ribbon's first (0) or last (-1) side, and the reading direction there."""
    middles = [_spine(ribbon) for ribbon in ribbons]
    steps = np.array([np.diff(middle, axis=0)[end] for middle in middles])
    return np.array([middle[end] for middle in middles]), steps / np.maximum(lengths(steps), 1e-6)[
        :, None
    ]


def _successors(ribbons: Sequence[Points]) -> dict[int, int]:
    (starts, entering), (ends, leaving) = _tips(ribbons, 0), _tips(ribbons, -1)
    heights = np.array([_height(ribbon) for ribbon in ribbons])
    nearby = shapely.STRtree(shapely.points(starts))
    first, second = nearby.query(shapely.points(ends), "dwithin", 2 * WIDEST_GAP * heights)

    height = (heights[first] + heights[second]) / 2
    gap = (starts[second] - ends[first]) / height[:, None]
    forward = (leaving[first] + entering[second]) / 2
    along = (gap * forward).sum(axis=1)
    across = np.abs(gap[:, 0] * forward[:, 1] - gap[:, 1] * forward[:, 0])
    follows = (along > -DEEPEST_OVERLAP) & (along < WIDEST_GAP) & (across < MOST_SIDEWAYS)
    follows &= (lengths(forward) > 0.8) & (np.abs(heights[first] - heights[second]) < 0.8 * height)

    successors, chain = dict[int, int](), list(range(len(ribbons)))
    taken = set()
    for pair in sorted(
        np.flatnonzero(follows), key=lambda pair: abs(along[pair]) + 2 * across[pair]
    ):
        before, after = int(first[pair]), int(second[pair])
        # `chain` joins each line's two ends, so that text around a seal is not closed into a ring.
        if before not in successors and after not in taken and chain[before] != after:
            successors[before] = after
            taken.add(after)
            head, tail = chain[before], chain[after]
            chain[head], chain[tail] = tail, head
    return successors


def main_direction(runs: Points) -> Points:
    """The unit vector that most of the text runs along. A sideways word does not tilt it."""
    angles = np.radians(np.arange(0, 360, 5))
    agree = np.stack([np.cos(angles), np.sin(angles)], 1) @ runs.T > PARALLEL * lengths(runs)
    forward = runs[agree[(agree @ lengths(runs)).argmax()]].sum(axis=0)
    return forward / lengths(forward) if lengths(forward) else np.array([1.0, 0])


def runs_of_words(ribbons: Sequence[Points]) -> list[list[int]]:
    """Indices of words that follow each other closely. Each cell of a table is its own run."""
    if not ribbons:
        return []
    successors, runs = _successors(ribbons), []
    for head in sorted(set(range(len(ribbons))) - set(successors.values())):
        runs.append([head])
        while runs[-1][-1] in successors:
            runs[-1].append(successors[runs[-1][-1]])
    return runs


def reading_order(ribbons: Sequence[Points]) -> list[list[int]]:
    """Lines of indices, in the order of a page that is turned as most of the text is."""
    if not (lines := runs_of_words(ribbons)):
        return []
    spines = [np.concatenate([_spine(ribbons[word]) for word in line]) for line in lines]
    x, y = main_direction(np.array([spine[-1] - spine[0] for spine in spines]))
    placed = []
    for line, spine in zip(lines, spines, strict=True):
        along, down = (spine @ [[x, -y], [y, x]]).T
        travelled = np.concatenate([[0], lengths(np.diff(spine, axis=0)).cumsum()])
        level = float(np.interp(travelled[-1] / 2, travelled, down))
        height = median(_height(ribbons[word]) for word in line)
        placed.append(Line(line, along.min(), along.max(), level, height))
    return list(in_order(placed))
