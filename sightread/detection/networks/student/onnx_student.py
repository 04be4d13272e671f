"""A student's network, on ONNX Runtime."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np

from sightread.core.arrays import Array, Features, Pixels
from sightread.models.onnx_network import OnnxNetwork


class OnnxStudent:
    photos_at_once = 1

    def __init__(self, path: Path) -> None:
        self.network = OnnxNetwork(path)

    def predict(self, views: Sequence[Pixels], features: Sequence[Features] = ()) -> Array:
        return self.network(np.stack(views))
