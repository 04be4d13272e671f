"""Colour augmentation."""

import torch
from torch import Generator, Tensor
from torch.nn import functional

from sightread.core.arrays import Pixels


def jitter_colours(photos: Tensor, invert: float, generator: Generator | None = None) -> Tensor:
    """B × 3 × H × W from 0 to 1. A share `invert` of them become negatives."""

    def between(low: float, high: float, channels: int = 1) -> Tensor:
        draw = torch.rand(len(photos), channels, 1, 1, device=photos.device, generator=generator)
        return draw * (high - low) + low

    def sometimes(share: float) -> Tensor:
        return between(0, 1) < share

    photos = torch.where(sometimes(0.15), photos.roll(1, 1), photos)
    photos = torch.where(sometimes(0.15), photos.flip(1), photos)
    photos = torch.where(sometimes(invert), 1 - photos, photos)
    greyness = torch.where(sometimes(0.06), 1, between(-0.4, 0.5))
    photos = photos.lerp(photos.mean(1, keepdim=True), greyness)
    soft = functional.avg_pool2d(photos, 3, 1, 1, count_include_pad=False)
    photos = photos.lerp(soft, between(-0.8, 1) * sometimes(0.4))
    photos = photos.clamp(1e-3, 1) ** between(-0.4, 0.4).exp()
    photos = (photos - 0.5) * between(0.6, 1.2) + between(0.38, 0.58) + between(-0.04, 0.04, 3)
    noise = torch.randn(photos.shape, device=photos.device, generator=generator)
    return (photos + noise * between(0, 0.03) * sometimes(0.4)).clamp(0, 1)


def jitter_photos(photos: Pixels, generator: Generator, invert: float = 0.04) -> Pixels:
    """`jitter_colours` for B × H × W × 3 bytes."""
    batch = torch.tensor(photos).permute(0, 3, 1, 2).contiguous() / 255
    jittered = jitter_colours(batch, invert, generator)
    return (jittered * 255).round().byte().permute(0, 2, 3, 1).contiguous().numpy()
