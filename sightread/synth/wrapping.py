"""Wrap a sign round a can, a bottle or a pillar."""

import cv2
import numpy as np

from sightread.core.arrays import Array
from sightread.core.rng import Rng
from sightread.datasets.scenes import Label, Scene
from sightread.geometry.ribbons import edges, extent, from_edges

STATIONS = 6


def _bendable(label: Label) -> Array:
    length, height = extent(label.polygon)
    if len(label.polygon) > 4 or length < 2 * height:
        return label.polygon
    top, bottom = edges(label.polygon)
    return from_edges(
        np.linspace(top[0], top[1], STATIONS), np.linspace(bottom[0], bottom[1], STATIONS)
    )


def wrapped(sign: Scene, rng: Rng) -> Scene:
    """Letters narrow and darken towards the rim, lines bow, and a streak of light crosses them."""
    rows, columns = sign.photo.shape[:2]
    rim = rng.uniform(0.6, 1.25)  # in radians from the middle
    radius, tilt = columns / 2 / rim, rng.uniform(-0.45, 0.45)
    half, sag = radius * np.sin(rim), radius * (1 - np.cos(rim))

    def drop(angle: Array) -> Array:
        return np.asarray(tilt * radius * (1 - np.cos(angle)) + max(-tilt, 0) * sag)

    angles = np.arcsin(np.clip((np.arange(int(2 * half)) + 0.5 - half) / radius, -1, 1))
    y = np.arange(int(rows + abs(tilt) * sag))[:, None] - drop(angles)
    x = np.broadcast_to(angles * radius + columns / 2 - 0.5, y.shape)
    pixels = cv2.remap(sign.photo, x.astype(np.float32), y.astype(np.float32), cv2.INTER_LINEAR)
    glare = rng.uniform(0, 0.55) * np.exp(-(((angles - rng.uniform(-rim, rim)) / 0.1) ** 2))
    shade = np.cos(angles) ** rng.uniform(0.1, 0.7) * (1 - glare)
    pixels[..., :3] = pixels[..., :3] * shade[:, None] + pixels[..., 3:] * glare[:, None]

    def moved(label: Label) -> Label:
        along, down = _bendable(label).T
        angle = (along - columns / 2) / radius
        return Label(np.stack([half + radius * np.sin(angle), down + drop(angle)], 1), label.text)

    return Scene(pixels, [moved(label) for label in sign.labels])
