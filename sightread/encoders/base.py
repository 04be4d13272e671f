"""What every encoder offers."""

from abc import ABC, abstractmethod
from typing import NamedTuple

import torch
from torch import Tensor, nn


class Level(NamedTuple):
    """One feature map: photo pixels a cell, and channels."""

    stride: int
    channels: int


class Encoder(nn.Module, ABC):
    levels: tuple[Level, ...]
    mean: Tensor
    deviation: Tensor

    def __init__(self, mean: list[float], deviation: list[float]) -> None:
        super().__init__()
        self.register_buffer("mean", torch.tensor(mean).view(3, 1, 1))
        self.register_buffer("deviation", torch.tensor(deviation).view(3, 1, 1))

    @abstractmethod
    def encode(self, normalised: Tensor) -> list[Tensor]: ...

    @torch.no_grad()
    def forward(self, photos: Tensor) -> list[Tensor]:
        """B × 3 × H × W, RGB from 0 to 1, to one B × C × H/stride × W/stride map for each level."""
        return self.encode((photos - self.mean) / self.deviation)
