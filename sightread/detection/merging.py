"""One set of words from looks at several zooms."""

from collections.abc import Sequence

import numpy as np
import shapely

from sightread.arrays import Array
from sightread.detection.decoding import Detection
from sightread.geometry.ribbons import extent

# Heights of text, in pixels as the network saw it.
CLEAR = 16  # a closer look adds nothing
HUGE = 96  # the network starts to see letters and strokes in place of words
# Shares of an area.
CLASH = 0.4  # of the smaller of two outlines, which then claim the same text
COVERED = 0.5
SAME = 0.7  # intersection over union
FINER = 0.6  # text at most this high, beside another outline, is not the same text
INSET = 0.2  # and at most this high, it may stand between a large word's letters


def _height(word: Detection) -> float:
    return min(extent(word.ribbon))


def _shapes(words: Sequence[Detection]) -> Array:
    return shapely.make_valid(np.array([shapely.Polygon(word.outline) for word in words], object))


def is_clear(word: Detection, zoom: float) -> bool:
    return _height(word) * zoom >= CLEAR


def merged(
    far: Sequence[Detection], near: Sequence[Detection], zoom: float, keep_near: bool = False
) -> list[Detection]:
    """Where the two clash, a `far` word stands if it was clear at `zoom`, since it was seen whole.

    It gives way to lines of small text that it took for one word and, with `keep_near`, to the
    same word seen from nearer.
    """
    if not (far and near):
        return [*far, *near]
    far_shapes, near_shapes = _shapes(far), _shapes(near)
    tree, areas = shapely.STRtree(near_shapes), shapely.area(near_shapes)
    heights = np.array([_height(word) for word in near])
    kept, beaten = [], set()
    for word, shape in zip(far, far_shapes, strict=True):
        rivals = tree.query(shape)
        shared = shapely.area(shapely.intersection(near_shapes[rivals], shape))
        clash = shared > CLASH * np.minimum(areas[rivals], shape.area)
        rivals, shared = rivals[clash], shared[clash]
        relative = heights[rivals] / _height(word)
        against = shared[relative < FINER] if is_clear(word, zoom) else shared
        same = shared > SAME * (areas[rivals] + shape.area - shared)
        if against.sum() <= COVERED * shape.area and not (keep_near and same.any()):
            kept.append(word)
            beaten.update(rivals[relative > INSET].tolist())
    return kept + [word for index, word in enumerate(near) if index not in beaten]


def too_large(words: Sequence[Detection], zoom: float, photo_area: int) -> list[Detection]:
    """Those that a look at `zoom` would break up: huge ones, and one that fills the frame."""
    return [
        word
        for word in words
        if _height(word) * zoom >= HUGE or np.prod(extent(word.ribbon)) > COVERED * photo_area
    ]
