"""What every encoder offers."""

import json
from abc import ABC, abstractmethod
from collections.abc import Sequence
from pathlib import Path
from typing import Any, NamedTuple

import torch
from torch import Tensor, nn
from torch.nn import functional

IMAGENET = ((0.485, 0.456, 0.406), (0.229, 0.224, 0.225))
AVERAGED_LAYERS = 4  # a transformer's features are the mean of its last few hidden states


class Level(NamedTuple):
    """One feature map: the encoder's own pixels a cell, and channels."""

    stride: int
    channels: int
    local: bool = False  # handcrafted, for the head's local branch


class Encoder(nn.Module, ABC):
    """Built from a folder's description alone; `load` then reads its weights from there."""

    levels: tuple[Level, ...]
    convolutional = False
    mean: Tensor
    deviation: Tensor

    def __init__(self, size: int | None, mean: Sequence[float], deviation: Sequence[float]) -> None:
        super().__init__()
        self.size = size
        self.register_buffer("mean", torch.tensor(mean, device="cpu").view(3, 1, 1))
        self.register_buffer("deviation", torch.tensor(deviation, device="cpu").view(3, 1, 1))

    @abstractmethod
    def load(self, folder: Path) -> None: ...

    @abstractmethod
    def encode(self, normalised: Tensor) -> list[Tensor]: ...

    def forward(self, photos: Tensor) -> list[Tensor]:
        """B × 3 × H × W, RGB from 0 to 1, to one B × C × h × w map for each level."""
        if self.size and photos.shape[2:] != (self.size, self.size):
            photos = functional.interpolate(
                photos, (self.size, self.size), mode="bilinear", antialias=True
            )
        return self.encode((photos - self.mean) / self.deviation)


def description(folder: Path, name: str = "config.json") -> Any:
    return json.loads((folder / name).read_text("utf-8"))
