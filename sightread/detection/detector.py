"""A detector maps photos to polygons."""

import math
from collections.abc import Sequence

import cv2
import numpy as np
import torch

from sightread.arrays import Array, Pixels
from sightread.detection.decoding import Detection, decode
from sightread.detection.fusion import OUTPUT_STRIDE
from sightread.detection.network import DetectorNetwork
from sightread.detection.spec import DetectorSpec

SIZE_STEP = 32


def input_size(width: int, height: int, spec: DetectorSpec) -> tuple[int, int]:
    """A function of the photo alone: padding to a batch's size would change its result."""
    zoom = min(math.sqrt(spec.megapixels * 1e6 / (width * height)), spec.max_zoom)
    longest = int(spec.megapixels * 1e6 / SIZE_STEP**2) + 1
    columns, rows = (
        min(max(round(side * zoom / SIZE_STEP), 1), longest) for side in (width, height)
    )
    return columns * SIZE_STEP, rows * SIZE_STEP


class Detector:
    def __init__(self, network: DetectorNetwork, spec: DetectorSpec) -> None:
        self.network, self.spec = network, spec
        self.device = next(network.parameters()).device

    def detect(self, photos: Sequence[Pixels]) -> list[list[Detection]]:
        found = []
        for photo in photos:
            kernels = self.kernels(photo)
            scale = np.divide(photo.shape[1::-1], kernels.shape[:0:-1])
            found.append(decode(kernels, self.spec.decoding, OUTPUT_STRIDE, scale))
        return found

    @torch.inference_mode()
    def kernels(self, photo: Pixels) -> Array:
        """K × H × W probabilities, smallest kernel first, at half the network's input size."""
        size = input_size(photo.shape[1], photo.shape[0], self.spec)
        method = cv2.INTER_AREA if size[0] < 0.9 * photo.shape[1] else cv2.INTER_LINEAR
        pixels = torch.from_numpy(cv2.resize(photo, size, interpolation=method)).to(self.device)
        logits: torch.Tensor = self.network(pixels[None].permute(0, 3, 1, 2) / 255)
        return logits[0].float().sigmoid().contiguous().cpu().numpy()
