"""A labelled photo in memory, whether real or synthetic."""

from dataclasses import dataclass, replace

import cv2
import numpy as np

from sightread.core.arrays import Array, Pixels, Points


@dataclass(frozen=True)
class Label:
    """A polygon and its text. `text` is None for a don't-care region, and empty if not given."""

    polygon: Points
    text: str | None
    script: str | None = None  # by MLT's names

    @property
    def is_word(self) -> bool:
        """Whether there is something to read in it."""
        return bool(self.text) and len(self.polygon) > 2

    def transformed(self, homography: Array) -> "Label":
        points = np.asarray(self.polygon, float)[None]
        return replace(self, polygon=cv2.perspectiveTransform(points, homography)[0])


@dataclass(frozen=True)
class Scene:
    photo: Pixels
    labels: list[Label]
