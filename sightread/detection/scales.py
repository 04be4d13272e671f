"""The sizes at which a photo is looked at.

The network finds text from about 8 to 100 pixels high. So beside the overview there is a distant
view for larger text and, in a large photo, closer looks for smaller text, which come in tiles.
"""

from dataclasses import dataclass

import cv2
import numpy as np

from sightread.core.arrays import Pixels, Points
from sightread.detection.settings import SIZE_STEP, DetectorSpec
from sightread.imaging.loading import resized

DISTANCE = 6  # how many times smaller than the overview the distant view is
LEAST_SIDE = 32  # of the photo in the distant view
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
    def of(cls, photo: Pixels, spec: DetectorSpec) -> "CoarseScale | None":
        height, width = photo.shape[:2]
        if spec.size:
            return None
        near = overview_zoom(photo, spec)
        zoom = near / DISTANCE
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


def network_input(photo: Pixels, spec: DetectorSpec) -> Pixels:
    """The overview."""
    return resized(photo, spec.input_size(photo.shape[1], photo.shape[0]))


def overview_zoom(photo: Pixels, spec: DetectorSpec) -> float:
    size = photo.shape[1], photo.shape[0]
    return float(np.divide(spec.input_size(*size), size).min())


def global_inputs(photo: Pixels, spec: DetectorSpec) -> list[Pixels]:
    """The overview, then the distant view if there is one. Their cost is the same for any photo."""
    overview, distant = network_input(photo, spec), CoarseScale.of(photo, spec)
    return [overview, distant.pixels(overview)] if distant else [overview]


def tile_zooms(photo: Pixels, spec: DetectorSpec) -> list[float]:
    """Farthest first. A detector with a `size` sees that one square, as in its paper."""
    near = overview_zoom(photo, spec)
    return [
        step * spec.tile_zoom
        for step, below in STEPS
        if not spec.size and near < below * spec.tile_zoom
    ]
