"""Merge the detections of several scales into one set of words."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from itertools import compress

import numpy as np
import shapely

from sightread.core.arrays import Array
from sightread.detection.postprocessing import Detection
from sightread.geometry.polygons import valid_shapes
from sightread.geometry.ribbons import extent

# Heights of text, in pixels as the network saw it.
CLEAR = 16  # a finer scale adds nothing
LARGE = 96  # the network starts to miss words
HUGE = 120  # and it finds letters and strokes in their place
# Shares of an area.
CLASH = 0.4  # of the smaller of two outlines, which then claim the same text
COVERED = 0.5
SAME = 0.7
# Shares of a word's height.
FINER = 0.6  # text this small is other text
INSET = 0.2  # and this small, it may stand between the word's letters
DOUBTFUL = 0.87  # a score too low to overrule the overview


@dataclass(frozen=True)
class Rivals:
    """The words of a finer scale that clash with one word."""

    heights: Array
    covers: Array  # the share of that word that each lies on
    overlaps: Array  # intersection over union


def _height(word: Detection) -> float:
    return min(extent(word.ribbon))


def is_clear(word: Detection, zoom: float) -> bool:
    return _height(word) * zoom >= CLEAR


def _merged(
    far: Sequence[Detection],
    near: Sequence[Detection],
    gives_way: Callable[[Detection, Rivals], bool],
) -> list[Detection]:
    if not (far and near):
        return [*far, *near]
    shapes = valid_shapes(word.outline for word in near)
    tree, areas = shapely.STRtree(shapes), shapely.area(shapes)
    heights = np.array([_height(word) for word in near])
    outlines = valid_shapes(word.outline for word in far)
    beaten, kept = np.zeros(len(near), bool), np.zeros(len(far), bool)
    before = -1
    while kept.sum() > before:  # no word may give way to rivals that another word then beats
        before = kept.sum()
        standing = ~beaten
        for index in np.flatnonzero(~kept).tolist():
            word, shape = far[index], outlines[index]
            others, area = tree.query(shape), max(shape.area, 1e-6)
            shared = shapely.area(shapely.intersection(shapes[others], shape))
            clash = (shared > CLASH * np.minimum(areas[others], area)) & standing[others]
            others, shared = others[clash], shared[clash]
            union = areas[others] + area - shared
            rivals = Rivals(heights[others], shared / area, shared / union)
            if not (len(others) and gives_way(word, rivals)):
                kept[index] = True
                beaten[others[rivals.heights > INSET * _height(word)]] = True
    return [*compress(far, kept), *compress(near, ~beaten)]


def with_small_text(
    known: Sequence[Detection], closer: Sequence[Detection], zoom: float
) -> list[Detection]:
    """Add a finer scale's words. One that was clear at `zoom` stands, unless it is small print."""

    def gives_way(word: Detection, rivals: Rivals) -> bool:
        counted = (rivals.heights < FINER * _height(word)) | (not is_clear(word, zoom))
        return rivals.covers[counted].sum() > COVERED

    return _merged(known, closer, gives_way)


def with_large_text(
    overview: Sequence[Detection], coarse: Sequence[Detection], zoom: float, photo_area: int
) -> list[Detection]:
    """Add the coarse scale's words that are too large for the overview, or fill the frame."""

    def fills_frame(word: Detection) -> bool:
        return bool(np.prod(extent(word.ribbon)) > COVERED * photo_area)

    def gives_way(word: Detection, rivals: Rivals) -> bool:
        small_print = rivals.covers[rivals.heights < FINER * _height(word)].sum() > COVERED
        if small_print or rivals.overlaps.max() > SAME:
            return True
        found_already = rivals.covers.sum() > SAME and rivals.heights.max() * zoom < HUGE
        return not fills_frame(word) and (found_already or word.score < DOUBTFUL)

    large = [word for word in coarse if _height(word) * zoom >= LARGE or fills_frame(word)]
    return _merged(large, overview, gives_way)
