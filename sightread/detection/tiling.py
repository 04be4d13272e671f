"""Detection at a fine scale of a large photo, in overlapping tiles.

The tiles' kernel maps are stitched and decoded once, so a seam neither cuts nor doubles a word of
any length. A tile is left out where the scale before it saw all that there is to see.
"""

import math
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from itertools import pairwise, product

import cv2
import numpy as np

from sightread.core.arrays import Array, Pixels
from sightread.detection.expansion import expand
from sightread.detection.merging import is_clear
from sightread.detection.postprocessing import Detection, kernel_masks, outlined, score_maps
from sightread.detection.settings import OUTPUT_STRIDE, SIZE_STEP, DetectorSettings
from sightread.geometry.ribbons import extent, pad
from sightread.imaging.loading import resized

TILE = 448  # at most, in pixels
MARGIN = 32  # at least: what a tile sees beyond the part that it answers for
HINT = 0.4  # a probability of text that is worth a tile
DETAIL = 9  # grey levels, over a patch the size of a small letter
HALO = 0.3  # around a clear word, in its heights
Predict = Callable[[Iterable[Pixels]], Iterator[Array]]


@dataclass(frozen=True)
class Scale:
    """What was found at one zoom. `text` is a map of probabilities over the whole photo."""

    zoom: float
    text: Array
    detections: list[Detection]


@dataclass(frozen=True)
class Span:
    """A tile along one axis: the pixels that it has `seen`, and the map's cells that it `owns`."""

    seen: slice
    owns: slice

    @property
    def within(self) -> slice:
        """The owned cells, in the tile's own map."""
        first = self.seen.start // OUTPUT_STRIDE
        return slice(self.owns.start - first, self.owns.stop - first)


def spans(cells: int) -> list[Span]:
    """Equal tiles, as few and as small as will do. A lone one may reach past the end."""
    length = cells * OUTPUT_STRIDE
    count = max(math.ceil((length - 2 * MARGIN) / (TILE - 2 * MARGIN)), 1)
    side = math.ceil((length + 2 * MARGIN * (count - 1)) / count / SIZE_STEP) * SIZE_STEP
    starts = np.linspace(0, (length - side) // OUTPUT_STRIDE, count).round().astype(int).tolist()
    seams = [(a + side // OUTPUT_STRIDE + b) // 2 for a, b in pairwise(starts)]
    return [
        Span(slice(start * OUTPUT_STRIDE, start * OUTPUT_STRIDE + side), slice(*owns))
        for start, owns in zip(starts, pairwise([0, *seams, cells]), strict=True)
    ]


def _unsettled(before: Scale, known: list[Detection], photo: Pixels) -> Array:
    """A mask like `before.text`, of all but the words that were clear and the ground near them."""
    mask = np.ones(before.text.shape, np.uint8)
    scale = np.divide(mask.shape[::-1], photo.shape[1::-1])
    for word in known:
        if is_clear(word, before.zoom):
            halo = HALO * min(extent(word.ribbon))
            cv2.fillPoly(mask, [(pad(word.ribbon, halo, halo) * scale).round().astype(np.int32)], 0)
    return mask.view(bool)


def _lost_detail(tile: Pixels, shrinkage: float) -> float:
    """The most local contrast that shrinking removes. Text too small for a hint still has some."""
    height, width = tile.shape[:2]
    small = resized(tile, (max(round(width / shrinkage), 1), max(round(height / shrinkage), 1)))
    lost = cv2.absdiff(tile, cv2.resize(small, (width, height), interpolation=cv2.INTER_CUBIC))
    return float(cv2.blur(lost, (15, 9)).max())


def detect_in_tiles(
    photo: Pixels,
    zoom: float,
    before: Scale,
    known: list[Detection],
    settings: DetectorSettings,
    predict: Predict,
) -> Scale:
    height, width = photo.shape[:2]
    size = max(round(width * zoom), 1), max(round(height * zoom), 1)
    pixels = photo if zoom == 1 else resized(photo, size)
    shape = math.ceil(size[1] / OUTPUT_STRIDE), math.ceil(size[0] / OUTPUT_STRIDE)
    rows, columns = spans(shape[0]), spans(shape[1])
    unsettled = _unsettled(before, known, photo)
    hints = (before.text > HINT) & unsettled

    def owned(mask: Array, row: int, column: int) -> Array:
        """A tile's part of a mask of the scale before, in this scale's cells."""
        down, across = (
            np.r_[span.owns] * cells // own
            for span, cells, own in zip(
                (rows[row], columns[column]), mask.shape, shape, strict=True
            )
        )
        return mask[down][:, across]

    def tile(row: int, column: int) -> Pixels:
        part = pixels[rows[row].seen, columns[column].seen]
        below, beside = (-side % SIZE_STEP for side in part.shape[:2])
        return cv2.copyMakeBorder(part, 0, below, 0, beside, cv2.BORDER_REPLICATE)

    def is_wanted(row: int, column: int) -> bool:
        hinted = bool(owned(hints, row, column).any())
        return hinted or _lost_detail(tile(row, column), zoom / before.zoom) > DETAIL

    masks = np.zeros((settings.kernels, *shape), bool)
    scores = np.zeros((2 + len(settings.scripts) if settings.scripts else 1, *shape), np.float16)
    left_out = set(product(range(len(rows)), range(len(columns))))
    wanted = {place for place in left_out if is_wanted(*place)}
    while wanted:
        left_out -= wanted
        places, wanted = sorted(wanted), set()
        for (row, column), kernels in zip(places, predict(tile(*at) for at in places), strict=True):
            down, across = rows[row], columns[column]
            own = kernels[:, down.within, across.within]
            masks[:, down.owns, across.owns] = found = kernel_masks(own, settings)
            scores[:, down.owns, across.owns] = score_maps(own, settings)
            # Text that runs into a tile that was left out is followed there.
            new = found[-1] & owned(unsettled, row, column)
            sides = new[0], new[-1], new[:, 0], new[:, -1]
            beyond = (row - 1, column), (row + 1, column), (row, column - 1), (row, column + 1)
            wanted |= {at for at, side in zip(beyond, sides, strict=True) if side.any()} & left_out

    covered = np.multiply(shape[::-1], OUTPUT_STRIDE) / size * (width, height)
    return Scale(
        zoom,
        scores[0],
        outlined(expand(masks, settings.min_seed), scores, settings, tuple(covered)),
    )
