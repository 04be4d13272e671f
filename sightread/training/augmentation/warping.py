"""A slight smooth warp, so that letters of one font are never quite the same."""

import cv2
import numpy as np

from sightread.core.arrays import Pixels
from sightread.core.rng import Rng

SPACING = 24  # pixels between the points that move independently
SHIFT = 0.7  # pixels, as a standard deviation


def warped(strip: Pixels, rng: Rng) -> Pixels:
    height, width = strip.shape[:2]
    shifts = rng.arrays().standard_normal((2, width // SPACING + 2, 2), np.float32) * SHIFT
    places = cv2.resize(shifts, (width, height))
    places[..., 0] += np.arange(width)
    places[..., 1] += np.arange(height)[:, None]
    x, y = cv2.split(places)
    return cv2.remap(strip, x, y, cv2.INTER_LINEAR, borderMode=cv2.BORDER_REPLICATE)
