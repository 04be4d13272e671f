"""Pages that lie on their side or their head.

A reader sees one word at a time and favours the upright reading, so on such a page `0.99` becomes
`660`. The words that it was sure of say which way the others read.
"""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from sightread.core.arrays import Array, Points
from sightread.geometry.ribbons import edges
from sightread.reading.base import Reader, Reading, Region

SURE = 0.8
FEWEST_WORDS = 3
MAJORITY = 0.6  # of the sure words


def _turns(readings: Sequence[Reading]) -> Array:
    """For each, the quarter turns anticlockwise that bring it upright."""
    tops = [edges(reading.polygon)[0] for reading in readings]
    x, y = np.array([top[-1] - top[0] for top in tops]).T
    return np.round(np.arctan2(y, x) / (np.pi / 2)).astype(int) % 4


def _turned(points: Points, shape: Sequence[int], turns: int) -> Points:
    """As `np.rot90` turns a photo of this shape."""
    height, width = shape[:2]
    for _ in range(turns):
        points, height, width = np.stack([points[:, 1], width - points[:, 0]], 1), width, height
    return points


def with_the_page(
    reader: Reader, regions: Sequence[Region], readings: list[Reading]
) -> list[Reading]:
    """One photo's readings. Those that run against a turned page are read again with it upright."""
    sure = [reading for reading in readings if reading.confidence >= SURE and len(reading.text) > 2]
    if len(sure) < FEWEST_WORDS:
        return readings
    votes = np.bincount(_turns(sure))
    turns = int(votes.argmax())
    if not turns or votes[turns] < MAJORITY * len(sure):
        return readings

    photo = regions[0].photo
    upright, strays = np.rot90(photo, turns), np.flatnonzero(_turns(readings) != turns).tolist()
    again = [
        Region(
            upright,
            _turned(region.ribbon, photo.shape, turns),
            None if region.contour is None else _turned(region.contour, photo.shape, turns),
        )
        for region in (regions[index] for index in strays)
    ]
    mended = {
        index: replace(reading, polygon=_turned(reading.polygon, upright.shape, 4 - turns))
        for index, reading in zip(strays, reader.read(again), strict=True)
    }
    return [mended.get(index, reading) for index, reading in enumerate(readings)]
