"""Random crops of a labelled photo."""

import cv2
import numpy as np

from sightread.core.arrays import Array
from sightread.core.rng import Rng
from sightread.datasets.scenes import Label, Scene
from sightread.geometry.ribbons import extent

SMALLEST_TEXT = 6  # pixels; anything thinner is don't-care


def random_square(scene: Scene, size: int, zoom: float, rng: Rng) -> Scene:
    """A turned, scaled and stretched square of the scene, most often around some text."""
    return square_at(scene, random_placement(scene, size, zoom, rng), size, zoom, rng)


def random_placement(scene: Scene, size: int, zoom: float, rng: Rng) -> Array:
    """The 3 × 3 map from the scene to a `random_square`."""
    rows, columns = scene.photo.shape[:2]
    words = [label for label in scene.labels if label.text is not None]
    centre = np.array([rng.uniform(0, columns), rng.uniform(0, rows)])
    if words and rng.chance(0.75):
        offset = np.array([rng.uniform(-0.4, 0.4), rng.uniform(-0.4, 0.4)])
        centre = rng.choice(words).polygon.mean(axis=0) + offset * size / zoom
    reach = np.minimum(0.45 * size / zoom, (columns / 2, rows / 2))
    centre = centre.clip(reach, (columns, rows) - reach)

    degrees = rng.uniform(-100, 100) if rng.chance(0.08) else rng.gauss(0, 6) * rng.chance(0.7)
    stretch = rng.scale(0.85, 1.18)
    homography = np.eye(3)
    homography[:2, :2] = cv2.getRotationMatrix2D((0, 0), degrees, zoom)[:, :2] * (
        stretch,
        1 / stretch,
    )
    homography[:2, 2] = size / 2 - homography[:2, :2] @ centre
    return homography


def square_at(scene: Scene, homography: Array, size: int, zoom: float, rng: Rng) -> Scene:
    on_centres = homography[:2].copy()
    on_centres[:, 2] += on_centres[:, :2] @ (0.5, 0.5) - 0.5
    photo = cv2.blur(scene.photo, (3, 3)) if zoom < 0.5 else scene.photo
    border = [rng.uniform(0, 255)] * 3
    photo = cv2.warpAffine(photo, on_centres, (size, size), borderValue=border)
    return Scene(photo, [_still_legible(label.transformed(homography)) for label in scene.labels])


def _still_legible(label: Label) -> Label:
    thickness = min(cv2.minAreaRect(label.polygon.astype(np.float32))[1])
    short = len(label.text or "") < 3 and len(label.polygon) == 4 and max(extent(label.polygon)) > 9
    return label if thickness >= SMALLEST_TEXT or short else Label(label.polygon, None)
