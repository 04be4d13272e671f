"""Build the trained part of a detector."""

from collections.abc import Sequence
from pathlib import Path

import torch
from torch import nn

from sightread.detection.fusion import Fusion
from sightread.detection.pyramid import Pyramid
from sightread.detection.spec import OUTPUT_STRIDE, DetectorSpec
from sightread.encoders.base import Level
from sightread.encoders.loading import outline_encoder
from sightread.weights.tensors import load_into


def build_head(spec: DetectorSpec, levels: Sequence[Level]) -> nn.Module:
    if spec.network == "fusion":
        return Fusion(levels, spec.widths, spec.kernels)
    assert spec.size
    return Pyramid(levels, spec.widths[0], spec.kernels, spec.size // OUTPUT_STRIDE)


def load_head(spec: DetectorSpec, weights: Path | None, device: torch.device) -> nn.Module:
    """Without `weights` it is random, for training."""
    levels = [
        level for encoder in spec.encoders.values() for level in outline_encoder(encoder).levels
    ]
    head = build_head(spec, levels)
    if weights:
        load_into(head, weights)
    return head.to(device, memory_format=torch.channels_last)  # type: ignore[call-overload]
