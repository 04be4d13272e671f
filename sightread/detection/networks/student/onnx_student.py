"""Runs a trained student on ONNX Runtime."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np

from sightread.core.arrays import Array, Features, Pixels
from sightread.models.onnx_network import OnnxNetwork


class OnnxStudent:
    batch_size = 1

    def __init__(self, path: Path) -> None:
        self.network = OnnxNetwork(path)

    def predict(self, inputs: Sequence[Pixels], features: Sequence[Features] = ()) -> Array:
        return self.network(np.stack(inputs))

    def features(self, pixels: Pixels) -> Features:
        return {}
