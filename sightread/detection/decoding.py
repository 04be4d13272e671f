"""From kernel probabilities to outlined instances."""

from dataclasses import dataclass

import cv2
import numpy as np

from sightread.arrays import Array, Points
from sightread.detection.expansion import expand
from sightread.detection.spec import Decoding
from sightread.geometry.fitting import fit_ribbon
from sightread.geometry.ribbons import pad


@dataclass(frozen=True)
class Detection:
    """A ribbon in the photo's pixels. Which way it reads is a guess until a reader has seen it."""

    ribbon: Points
    score: float


def decode(probabilities: Array, settings: Decoding, stride: int, scale: Array) -> list[Detection]:
    """`probabilities` is K × H × W, smallest kernel first; `scale` takes its x and y to the photo's."""
    text = probabilities[-1] > settings.text_threshold
    kernels = (probabilities > settings.kernel_threshold) & text
    kernels[-1] = text
    instances = expand(kernels)

    pixels = np.flatnonzero(instances)
    pixels = pixels[np.argsort(instances.ravel()[pixels], kind="stable")]
    ends = np.bincount(instances.ravel()[pixels]).cumsum()
    detections = []
    for own in np.split(pixels, ends[1:-1]):
        if len(own) * stride**2 < max(settings.min_area, 1):
            continue
        score = float(probabilities[-1].ravel()[own].mean())
        if score >= settings.min_score:
            detections.append(Detection(_ribbon(*np.divmod(own, text.shape[1])) * scale, score))
    return detections


def _ribbon(rows: Array, columns: Array) -> Points:
    """Outlined at twice the size, so that a mask one cell thick still has an inside."""
    top, left = rows.min(), columns.min()
    mask = np.zeros((rows.max() - top + 1, columns.max() - left + 1), np.uint8)
    mask[rows - top, columns - left] = 1
    contours, _ = cv2.findContours(
        mask.repeat(2, 0).repeat(2, 1), cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_SIMPLE
    )
    outline = (max(contours, key=len)[:, 0] + 0.5) / 2 + (left, top)
    return pad(fit_ribbon(outline), 0.15, 0.25)  # a contour runs through pixel centres
