"""Frozen encoders and their trained head, as one network."""

from pathlib import Path

import torch
from torch import Tensor, nn

from sightread.detection.fusion import Fusion
from sightread.detection.spec import DetectorSpec
from sightread.encoders.loading import load_encoder
from sightread.weights.tensors import read_tensors


class DetectorNetwork(nn.Module):
    def __init__(self, spec: DetectorSpec, weights: Path | None, device: torch.device) -> None:
        """Without `weights` the head is random, for training."""
        super().__init__()
        encoders = [load_encoder(encoder) for encoder in spec.encoders]
        levels = [level for encoder in encoders for level in encoder.levels]
        self.encoders = nn.ModuleList(encoders)
        self.head = Fusion(levels, spec.widths, spec.kernels)
        if weights:
            self.head.load_state_dict(read_tensors(weights))
        self.to(device, memory_format=torch.channels_last)  # type: ignore[call-overload]

    def forward(self, photos: Tensor) -> Tensor:
        """B × 3 × H × W from 0 to 1, to kernel logits."""
        logits: Tensor = self.head(
            [level for encoder in self.encoders for level in encoder(photos)]
        )
        return logits
