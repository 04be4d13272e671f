"""From kernel probabilities to outlined instances."""

from dataclasses import dataclass, replace

import cv2
import numpy as np

from sightread.core.arrays import Array, Points
from sightread.detection.expansion import expand
from sightread.detection.settings import PostprocessSettings
from sightread.geometry.fitting import fit_ribbon
from sightread.geometry.ribbons import pad


@dataclass(frozen=True)
class Detection:
    """One instance, in the photo's pixels. The ribbon's direction is a guess until it is read."""

    ribbon: Points
    score: float
    contour: Points | None = None  # where the settings ask for it in place of the ribbon
    script: str | None = None
    wanted: bool = True  # by the prompts

    @property
    def outline(self) -> Points:
        return self.ribbon if self.contour is None else self.contour

    def moved(self, by: Points) -> "Detection":
        contour = None if self.contour is None else self.contour + by
        return replace(self, ribbon=self.ribbon + by, contour=contour)


def kernel_maps(probabilities: Array, settings: PostprocessSettings) -> Array:
    """The kernels' probabilities, K × H × W, smallest first."""
    return probabilities[: -1 - len(settings.scripts)] if settings.scripts else probabilities


def score_maps(probabilities: Array, settings: PostprocessSettings) -> Array:
    """What is averaged over an instance: the largest kernel, and any maps that follow it."""
    return probabilities[len(kernel_maps(probabilities, settings)) - 1 :]


def kernel_masks(probabilities: Array, settings: PostprocessSettings) -> Array:
    """The thresholded kernels, K × H × W, smallest first. Each lies inside the last."""
    kernels = kernel_maps(probabilities, settings) > settings.kernel_threshold
    kernels[0] = (probabilities[0] > settings.seed_threshold) & kernels[-1]
    return kernels & kernels[-1]


def instance_map(
    probabilities: Array, settings: PostprocessSettings, until: int | None = None
) -> Array:
    """K × H × W, smallest kernel first, to H × W instance numbers after `until` kernels, or all."""
    return expand(kernel_masks(probabilities, settings)[:until], settings.min_seed)


def decode(
    probabilities: Array, settings: PostprocessSettings, photo_size: tuple[float, float]
) -> list[Detection]:
    instances = instance_map(probabilities, settings)
    return outlined(instances, score_maps(probabilities, settings), settings, photo_size)


def outlined(
    instances: Array, scores: Array, settings: PostprocessSettings, photo_size: tuple[float, float]
) -> list[Detection]:
    """Outline and score H × W instance numbers, given the `score_maps` of those cells."""
    scale = np.divide(photo_size, instances.shape[::-1])
    pixels = np.flatnonzero(instances > 0)  # several times quicker on booleans
    pixels = pixels[np.argsort(instances.ravel()[pixels], kind="stable")]
    ends = np.bincount(instances.ravel()[pixels]).cumsum()
    detections = []
    for own in np.split(pixels, ends[1:-1]):
        if len(own) < max(settings.min_area, 1):
            continue
        score, *more = scores.reshape(len(scores), -1)[:, own].mean(1, np.float32).tolist()
        if score >= settings.min_score:
            contour = _contour(*np.divmod(own, instances.shape[1])) * scale
            # A contour runs through pixel centres, a little inside the mask.
            ribbon = pad(fit_ribbon(contour), 0.15 * scale.mean(), 0.25 * scale.mean())
            found = Detection(ribbon, score, _simplified(contour, settings.simplify))
            if more:
                script = settings.scripts[np.argmax(more[1:])]
                # A script's own prompt must match the words that are named after it, sure or not.
                wanted = more[0] > min(0.5, 0.8 * max(more[1:]))
                found = replace(found, script=script, wanted=wanted)
            detections.append(found)
    return detections


def _contour(rows: Array, columns: Array) -> Points:
    """The outline of these cells, traced at twice the size so that a thin mask has an inside."""
    top, left = rows.min(), columns.min()
    mask = np.zeros((rows.max() - top + 1, columns.max() - left + 1), np.uint8)
    mask[rows - top, columns - left] = 1
    contours, _ = cv2.findContours(
        mask.repeat(2, 0).repeat(2, 1), cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_SIMPLE
    )
    contour: Points = (max(contours, key=len)[:, 0] + 0.5) / 2 + np.array([left, top])
    return contour


def _simplified(contour: Points, tolerance: float | None) -> Points | None:
    if tolerance is None:
        return None
    contour = contour.astype(np.float32)
    simple = cv2.approxPolyDP(contour, tolerance * cv2.arcLength(contour, True), True)[:, 0]
    return (simple if len(simple) > 2 else contour).astype(float)
