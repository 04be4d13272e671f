"""MEVL-STP's handcrafted features of a small grey image. They have no weights."""

from pathlib import Path

import cv2
import numpy as np
import torch
from torch import Tensor

from sightread.core.arrays import Array
from sightread.encoders.base import Encoder, Level
from sightread.encoders.settings import EncoderSettings

GABOR_BANK = [
    cv2.getGaborKernel((11, 11), wavelength / 2, np.pi * turn / 4, wavelength, 0.5, 0, cv2.CV_32F)
    for wavelength in (3, 5, 8)
    for turn in range(4)
]


def _features(grey: Array) -> Array:
    """H × W of uint8 to 20 × H × W, each of the order of one."""
    values = grey.astype(np.float32) / 255
    gabor = [
        4 * cv2.filter2D(values, -1, (bank - bank.mean()) / np.abs(bank).sum())
        for bank in GABOR_BANK
    ]
    across, down = cv2.Sobel(values, -1, 1, 0), cv2.Sobel(values, -1, 0, 1)
    _, light = cv2.threshold(grey, 0, 255, cv2.THRESH_OTSU)
    # Half the stroke's width, for light text and for dark.
    strokes = [
        np.minimum(cv2.distanceTransform(ink, cv2.DIST_L2, 3), 8) / 8
        for ink in (light, 255 - light)
    ]
    contrast = cv2.createCLAHE(2, (8, 8)).apply(grey) / 255
    variance = 16 * (cv2.blur(values**2, (5, 5)) - cv2.blur(values, (5, 5)) ** 2)
    edge_density = cv2.blur(cv2.Canny(grey, 50, 150) / 255, (5, 5))
    maps = [
        *gabor,
        across,
        down,
        *strokes,
        contrast,
        variance,
        edge_density,
        np.hypot(across, down),
    ]
    return np.stack(maps, dtype=np.float32)


class Handcrafted(Encoder):
    levels = (Level(1, 20, local=True),)

    def __init__(self, settings: EncoderSettings, folder: Path) -> None:
        super().__init__(settings.size, (0.0,) * 3, (1.0,) * 3)

    def load(self, folder: Path) -> None:
        """There is nothing to load."""

    def encode(self, normalised: Tensor) -> list[Tensor]:
        photos = (normalised.permute(0, 2, 3, 1) * 255).round().byte().contiguous().cpu().numpy()
        maps = [_features(cv2.cvtColor(photo, cv2.COLOR_RGB2GRAY)) for photo in photos]
        return [torch.from_numpy(np.stack(maps)).to(normalised.device)]
