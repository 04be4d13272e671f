"""Group words into lines, along curves too, and put the lines in reading order."""

from collections.abc import Sequence

import numpy as np
import shapely

from sightread.arrays import Array, Points
from sightread.geometry.ribbons import edges, extent, lengths

# In text heights.
WIDEST_GAP = 1.5
DEEPEST_OVERLAP = 0.7
MOST_SIDEWAYS = 0.5


def _tips(ribbons: Sequence[Points], end: int) -> tuple[Array, Array]:
    """The middle of each ribbon's first (0) or last (-1) side, and the reading direction there."""
    middles = [np.mean(edges(ribbon), axis=0) for ribbon in ribbons]
    steps = np.array([np.diff(middle, axis=0)[end] for middle in middles])
    return np.array([middle[end] for middle in middles]), steps / np.maximum(lengths(steps), 1e-6)[
        :, None
    ]


def _successors(ribbons: Sequence[Points]) -> dict[int, int]:
    (starts, entering), (ends, leaving) = _tips(ribbons, 0), _tips(ribbons, -1)
    heights = np.array([extent(ribbon)[1] for ribbon in ribbons])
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


def reading_order(ribbons: Sequence[Points]) -> list[list[int]]:
    """Lines of indices, top to bottom and then left to right, as the text itself is turned."""
    if not ribbons:
        return []
    successors, lines = _successors(ribbons), []
    for head in sorted(set(range(len(ribbons))) - set(successors.values())):
        lines.append([head])
        while lines[-1][-1] in successors:
            lines[-1].append(successors[lines[-1][-1]])

    forward = np.sum([np.diff(edges(ribbon)[0], axis=0).sum(axis=0) for ribbon in ribbons], axis=0)
    x, y = forward / lengths(forward) if lengths(forward) else (1, 0)
    centres = np.array([ribbon.mean(axis=0) for ribbon in ribbons]) @ [[x, -y], [y, x]]
    rows: list[list[list[int]]] = []
    reach = -np.inf
    for line in sorted(lines, key=lambda line: centres[line, 1].mean()):
        level = centres[line, 1].mean()
        if level > reach:
            rows.append([])
            reach = level + min(extent(ribbons[line[0]])) / 2
        rows[-1].append(line)
    return [line for row in rows for line in sorted(row, key=lambda line: centres[line[0], 0])]
