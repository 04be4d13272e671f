"""A ribbon is a polygon of 2k points: k along the text's top edge as it is read, k back below."""

import math
from collections.abc import Sequence
from itertools import chain, pairwise

import cv2
import numpy as np

from sightread.core.arrays import Array, Pixels, Points

STRAIGHT = 1.3  # the height of a straight line's rectangle, at most, to its tallest word's


def edges(ribbon: Points) -> tuple[Points, Points]:
    """The top and bottom edges, both in reading direction."""
    half = len(ribbon) // 2
    return ribbon[:half], ribbon[: half - 1 : -1]


def from_edges(top: Points, bottom: Points) -> Points:
    return np.concatenate([top, bottom[::-1]])


def lengths(vectors: Points) -> Points:
    return np.hypot(vectors[..., 0], vectors[..., 1])


def extent(ribbon: Points) -> tuple[float, float]:
    """Length along the text and height across it."""
    top, bottom = edges(ribbon)
    length = lengths(np.diff(top + bottom, axis=0)).sum() / 2
    return max(float(length), 1e-3), max(float(lengths(bottom - top).mean()), 1e-3)


def chord(ribbon: Points) -> Points:
    """The vector from the start of the top edge to its end: the direction of reading."""
    top = edges(ribbon)[0]
    return np.asarray(top[-1] - top[0])


def half_turn(ribbon: Points) -> Points:
    """The same outline, read from the other end."""
    return np.roll(ribbon, len(ribbon) // 2, axis=0)


def quarter_turn(ribbon: Points, turns: int = 1) -> Points:
    """The four corners, for a reading direction turned clockwise."""
    half = len(ribbon) // 2
    return np.roll(ribbon[[0, half - 1, half, -1]], -turns, axis=0)


def pad(ribbon: Points, along: float, across: float) -> Points:
    """Grow by `along` pixels at each end and by `across` pixels at the top and bottom."""

    def unit(vectors: Points) -> Points:
        return vectors / np.maximum(lengths(vectors), 1e-6)[..., None]

    top, bottom = edges(ribbon)
    middle, down = top + bottom, unit(bottom - top) * across
    shift = np.zeros(top.shape)
    shift[[0, -1]] = unit(middle[[0, -1]] - middle[[1, -2]]) * along
    return from_edges(top - down + shift, bottom + down + shift)


def _travelled(top: Points, bottom: Points) -> Array:
    return np.concatenate([[0], lengths(np.diff(top + bottom, axis=0)).cumsum()])


def section(ribbon: Points, start: float, end: float) -> Points:
    """The part between two shares of the ribbon's length."""
    travelled = _travelled(*edges(ribbon))
    shares = travelled / max(travelled[-1], 1e-6)
    stations = np.array([start, *shares[(shares > start + 0.02) & (shares < end - 0.02)], end])
    cut = (
        np.stack([np.interp(stations, shares, axis) for axis in edge.T], 1)
        for edge in edges(ribbon)
    )
    return from_edges(*cut)


def bounding_ribbon(points: Points, forward: Points) -> Points:
    """The smallest rectangle around the points that reads in the direction `forward`."""
    x, y = forward / max(float(lengths(forward)), 1e-6)
    axes = np.array([[x, y], [-y, x]]) if x or y else np.eye(2)
    (left, top), (right, bottom) = (points @ axes.T).min(0), (points @ axes.T).max(0)
    return np.array([[left, top], [right, top], [right, bottom], [left, bottom]]) @ axes


def line_ribbon(ribbons: Sequence[Points]) -> Points:
    """One ribbon over the words of a line, given in reading order.

    It is a rectangle unless the line bends, so that words without ascenders are not enlarged.
    """
    if len(ribbons) == 1:
        return ribbons[0]
    tops, bottoms = zip(*map(edges, ribbons), strict=True)
    spine = (np.concatenate(tops) + np.concatenate(bottoms)) / 2
    forward = np.linalg.svd(spine - spine.mean(0), full_matrices=False)[2][0]
    forward *= np.sign(forward @ (spine[-1] - spine[0])) or 1
    straight = bounding_ribbon(np.concatenate(ribbons), forward)
    if extent(straight)[1] < STRAIGHT * max(extent(ribbon)[1] for ribbon in ribbons):
        return straight
    return from_edges(*(_through_gaps(edge) for edge in (tops, bottoms)))


def _through_gaps(edges: Sequence[Points]) -> Points:
    """One edge from several, with a point in the middle of each gap."""
    inner = [[*edge[1:-1], (edge[-1] + after[0]) / 2] for edge, after in pairwise(edges)]
    return np.array([edges[0][0], *chain.from_iterable(inner), *edges[-1][1:]])


def straighten(photo: Pixels, ribbon: Points, width: int, height: int) -> Pixels:
    """Unroll what lies under the ribbon into a height × width strip."""
    length, thickness = extent(ribbon)
    # Large text is sampled finely and averaged down, or thin strokes would alias away.
    columns = width * min(max(round(length / width), 1), 4)
    rows = height * min(max(round(thickness / height), 1), 4)

    limit = np.array(photo.shape[1::-1])
    x0, y0 = low = np.clip(ribbon.min(axis=0) - 2, 0, limit - 1).astype(int)
    x1, y1 = np.clip(ribbon.max(axis=0) + 3, low + 1, limit).astype(int)
    top, bottom = edges(ribbon - low - 0.5)
    travelled = _travelled(top, bottom)
    stations = (np.arange(columns) + 0.5) * (travelled[-1] / columns)
    depth = (np.arange(rows, dtype=np.float32)[:, None] + 0.5) / rows
    maps = []
    for axis in (0, 1):
        start = np.interp(stations, travelled, top[:, axis]).astype(np.float32)
        end = np.interp(stations, travelled, bottom[:, axis]).astype(np.float32)
        maps.append(start + (end - start) * depth)

    patch = photo[y0:y1, x0:x1]
    if (step := math.ceil(max(patch.shape) / 32_000)) > 1:  # the most that cv2.remap takes
        patch, maps = patch[::step, ::step], [coordinates / step for coordinates in maps]
    strip = cv2.remap(patch, maps[0], maps[1], cv2.INTER_LINEAR, borderMode=cv2.BORDER_REPLICATE)
    return cv2.resize(strip, (width, height), interpolation=cv2.INTER_AREA)
