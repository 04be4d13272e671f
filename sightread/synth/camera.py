"""What a camera does to a scene: light, blur, noise and compression."""

import math

import cv2
import numpy as np

from sightread.core.arrays import Pixels
from sightread.core.rng import Rng
from sightread.synth.textures import clouds


def blurred(photo: Pixels, most: float, rng: Rng) -> Pixels:
    """Out of focus or shaken, by a standard deviation of up to `most` pixels."""
    sigma = most * rng.uniform(0.25, 1)
    if rng.chance(0.55):
        return cv2.GaussianBlur(photo, (0, 0), sigma)
    reach, angle = sigma * 2.2, rng.gauss(0, 0.9)
    half = math.ceil(reach)
    streak = np.zeros((2 * half + 1, 2 * half + 1), np.uint8)
    centre, arm = np.full(2, half * 16), 16 * reach * np.array([math.cos(angle), math.sin(angle)])
    ends = [(centre + side * arm).astype(int).tolist() for side in (-1, 1)]
    cv2.line(streak, ends[0], ends[1], 255, 1, cv2.LINE_8, 4)
    return cv2.filter2D(photo, -1, streak.astype(np.float32) / int(streak.sum()))


def photographed(photo: Pixels, blur: float, rng: Rng) -> Pixels:
    rows, columns = photo.shape[:2]
    if rng.chance(0.55):
        light = clouds(columns, rows, max(rows, columns) * rng.scale(0.12, 1), rng)
        if rng.chance(0.25):  # the hard edge of a shadow or a reflection
            light = cv2.addWeighted(light, 8, light, 0, -900)
        strength = rng.uniform(0.1, 0.5)
        light = cv2.cvtColor(light, cv2.COLOR_GRAY2RGB)
        if rng.chance(0.3):
            photo = cv2.addWeighted(photo, 1 - strength * 0.7, light, strength * 0.7, 0)
        else:
            gain = cv2.convertScaleAbs(light, alpha=strength, beta=255 * (1 - strength))
            photo = cv2.multiply(photo, gain, scale=1 / 235)
    if rng.chance(0.7):
        photo = blurred(photo, blur, rng)
    if rng.chance(0.5):
        grain = cv2.cvtColor(clouds(columns, rows, rng.uniform(1, 2), rng), cv2.COLOR_GRAY2RGB)
        strength = rng.uniform(0.02, 0.12)
        photo = cv2.addWeighted(photo, 1, grain, strength, -128 * strength)
    if rng.chance(0.15):
        photo = cv2.addWeighted(photo, 1.9, cv2.GaussianBlur(photo, (0, 0), 1.3), -0.9, 0)
    if rng.chance(0.7):
        _, file = cv2.imencode(".jpg", photo, [cv2.IMWRITE_JPEG_QUALITY, rng.randint(35, 95)])
        photo = np.asarray(cv2.imdecode(file, cv2.IMREAD_COLOR))
    return photo
