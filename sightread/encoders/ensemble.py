"""Several frozen encoders that see the same photos."""

from collections.abc import Collection, Mapping, Sequence

import numpy as np
import torch
from torch import Tensor

from sightread.core.arrays import Features, Pixels
from sightread.core.settings import Precision
from sightread.encoders.base import Encoder
from sightread.encoders.loading import load_encoder
from sightread.encoders.settings import EncoderSettings
from sightread.models.devices import halved, inference_precision

HALF_MAX = torch.finfo(torch.float16).max


def as_batch(photos: Sequence[Pixels], device: torch.device) -> Tensor:
    """Equally sized photos to B × 3 × H × W from 0 to 1."""
    return torch.from_numpy(np.stack(photos)).to(device).permute(0, 3, 1, 2) / 255


def as_maps(
    features: Sequence[Features], names: Collection[str], device: torch.device
) -> list[Tensor]:
    """Several photos' stored features, as `Ensemble` would give them."""
    levels = zip(
        *([level for name in names for level in photo[name]] for photo in features), strict=True
    )
    return [torch.from_numpy(np.stack(level)).to(device).float() for level in levels]


class Ensemble:
    def __init__(
        self,
        encoders: Mapping[str, EncoderSettings],
        device: torch.device,
        precision: Precision,
        compiled: bool = False,
    ) -> None:
        self.names, self.device, self.precision = list(encoders), device, precision
        self.members = [load_encoder(settings, device) for settings in encoders.values()]
        for member in self.members:
            if member.convolutional:
                halved(member, device, precision)
            if compiled and member.size and not member.levels[0].local:  # of one shape, in PyTorch
                member.compile()

    def __call__(self, photos: Tensor) -> list[Tensor]:
        """B × 3 × H × W from 0 to 1, to every level of every encoder, in order.

        With no encoders, the photos are the one map.
        """
        return [level for one in self.members for level in self._run(one, photos)] or [photos]

    def _run(self, encoder: Encoder, photos: Tensor) -> list[Tensor]:
        with inference_precision(self.device, self.precision):
            return list(encoder(photos))

    def features(self, photos: Sequence[Pixels]) -> list[Features]:
        """Each photo's maps in half precision, to store or send. Equal sizes share a batch."""
        found: list[Features] = [{} for _ in photos]
        for shape in {photo.shape for photo in photos}:
            indices = [index for index, photo in enumerate(photos) if photo.shape == shape]
            step = 16 if self.device.type == "cuda" else 1
            for start in range(0, len(indices), step):
                some = indices[start : start + step]
                batch = as_batch([photos[index] for index in some], self.device)
                for name, member in zip(self.names, self.members, strict=True):
                    levels = [
                        level.float().clamp(-HALF_MAX, HALF_MAX).half().contiguous().cpu().numpy()
                        for level in self._run(member, batch)
                    ]
                    for row, index in enumerate(some):
                        found[index][name] = [level[row] for level in levels]
        return found
