"""The scales at which a photo is searched.

The network finds text from about 8 to 100 pixels high. So beside the overview there is a coarse
scale for larger text and, in a large photo, finer scales for smaller text, which run in tiles.
"""

from dataclasses import dataclass

import cv2
import numpy as np

from sightread.core.arrays import Pixels, Points
from sightread.detection.settings import SIZE_STEP, DetectorSettings
from sightread.imaging.loading import resized

COARSENESS = 6  # how many times smaller than the overview the coarse scale is
LEAST_SIDE = 32  # of the photo in the coarse scale
MOST_OBLONG = 16  # no word fills a longer frame
BORDER = 16  # at least, since the network misreads letters that touch the edge
CLOSE_ENOUGH = 0.8  # an overview at this share of `tile_zoom` needs no tiles
# Each step back from `tile_zoom`, and the overview's share of it below which that step is needed.
STEPS = ((0.18, 0.12), (0.5, 0.38), (1, CLOSE_ENOUGH))


@dataclass(frozen=True)
class CoarseScale:
    """The photo, `shrunk` to this width and height, in the middle of a plain ground."""

    shrunk: tuple[int, int]

    @classmethod
    def of(cls, photo: Pixels, settings: DetectorSettings) -> "CoarseScale | None":
        height, width = photo.shape[:2]
        if settings.size:
            return None
        near = overview_zoom(photo, settings)
        zoom = near / COARSENESS
        if max(width, height) <= MOST_OBLONG * min(width, height):
            zoom = np.clip(LEAST_SIDE / min(width, height), zoom, near)
        return cls((max(round(width * zoom), 1), max(round(height * zoom), 1)))

    @property
    def borders(self) -> Points:
        """Left and top, then right and bottom."""
        spare = 2 * BORDER + -np.array(self.shrunk) % SIZE_STEP
        return np.array([spare // 2, spare - spare // 2])

    @property
    def size(self) -> tuple[int, int]:
        return tuple((self.borders.sum(axis=0) + self.shrunk).tolist())

    def pixels(self, overview: Pixels) -> Pixels:
        small = resized(overview, self.shrunk)
        ground = np.median(np.concatenate([small[0], small[-1], small[:, 0], small[:, -1]]), axis=0)
        (left, top), (right, bottom) = self.borders.tolist()
        return cv2.copyMakeBorder(
            small, top, bottom, left, right, cv2.BORDER_CONSTANT, value=ground.tolist()
        )


def overview_of(photo: Pixels, settings: DetectorSettings) -> Pixels:
    """The photo at the network's main input size."""
    return resized(photo, settings.input_size(photo.shape[1], photo.shape[0]))


def overview_zoom(photo: Pixels, settings: DetectorSettings) -> float:
    size = photo.shape[1], photo.shape[0]
    return float(np.divide(settings.input_size(*size), size).min())


def global_inputs(photo: Pixels, settings: DetectorSettings) -> list[Pixels]:
    """The inputs that show the whole photo: the overview, then any coarse scale."""
    overview, coarse = overview_of(photo, settings), CoarseScale.of(photo, settings)
    return [overview, coarse.pixels(overview)] if coarse else [overview]


def tile_zooms(photo: Pixels, settings: DetectorSettings) -> list[float]:
    """The zooms of the finer scales, in rising order. A detector with a `size` has none."""
    near = overview_zoom(photo, settings)
    return [
        step * settings.tile_zoom
        for step, below in STEPS
        if not settings.size and near < below * settings.tile_zoom
    ]
