"""Build the trained part of a detector."""

from collections.abc import Sequence
from pathlib import Path
from typing import Self

from torch import Tensor, nn

from sightread.core.arrays import Array
from sightread.detection.networks.fusion.network import Fusion
from sightread.detection.networks.pyramid.network import Pyramid
from sightread.detection.settings import OUTPUT_STRIDE, DetectorSpec
from sightread.encoders.base import Encoder, Level
from sightread.encoders.loading import load_encoder, outline_encoder
from sightread.models.tensors import load_into


class WithEncoders(nn.Module):
    """A head whose encoders learn with it. Its one map is the photos."""

    def __init__(self, encoders: Sequence[Encoder], head: nn.Module) -> None:
        super().__init__()
        self.encoders, self.head = nn.ModuleList(encoders).requires_grad_(), head

    def train(self, mode: bool = True) -> Self:
        """Batch norms keep their statistics, so that no photo affects another."""
        super().train(mode)
        self.encoders.eval()
        return self

    def forward(self, maps: Sequence[Tensor]) -> Tensor:
        logits: Tensor = self.head([level for one in self.encoders for level in one(maps[0])])
        return logits


def build_head(spec: DetectorSpec, levels: Sequence[Level]) -> nn.Module:
    if spec.network == "fusion":
        return Fusion(levels, spec.widths, spec.kernels)
    if spec.network == "savil":
        from sightread.detection.networks.savil.network import (
            Savil,  # open_clip takes seconds to import
        )

        return Savil(levels, spec)
    assert spec.size
    return Pyramid(levels, spec.widths[0], spec.kernels, spec.size // OUTPUT_STRIDE)


def load_head(spec: DetectorSpec, *weights: Path) -> nn.Module:
    """On the CPU. Without `weights` it is random, for training."""
    build = load_encoder if spec.train_encoders else outline_encoder
    encoders = [build(encoder) for encoder in spec.encoders.values()]
    head = build_head(spec, [level for encoder in encoders for level in encoder.levels])
    if spec.train_encoders:
        head = WithEncoders(encoders, head)
    if weights:
        load_into(head, *weights)
    return head


def probabilities(logits: Tensor) -> Array:
    return logits.float().sigmoid().contiguous().cpu().numpy()
