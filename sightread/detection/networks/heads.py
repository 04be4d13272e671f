"""Build the trained part of a detector."""

from collections.abc import Sequence
from pathlib import Path
from typing import Self

from torch import Tensor, nn

from sightread.core.arrays import Array
from sightread.detection.networks.head_settings import HeadSettings
from sightread.encoders.base import Encoder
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


def load_head(settings: HeadSettings, *weights: Path, loaded: Sequence[Encoder] = ()) -> nn.Module:
    """Build the head on the CPU, for any encoders that are `loaded` already.

    Without `weights` it is random, for training.
    """
    build = load_encoder if settings.train_encoders else outline_encoder
    encoders = loaded or [build(encoder) for encoder in settings.encoders.values()]
    head = settings.build_head([level for encoder in encoders for level in encoder.levels])
    if settings.train_encoders:
        head = WithEncoders(encoders, head)
    if weights:
        load_into(head, *weights)
    return head


def probabilities(logits: Tensor) -> Array:
    return logits.float().sigmoid().contiguous().cpu().numpy()
