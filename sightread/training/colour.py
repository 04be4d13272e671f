"""Colour augmentation, on whole batches and on the training device."""

import torch
from torch import Tensor
from torch.nn import functional


def jitter_colours(photos: Tensor, invert: float) -> Tensor:
    """B × 3 × H × W from 0 to 1. A share `invert` of them become negatives."""

    def between(low: float, high: float, channels: int = 1) -> Tensor:
        return torch.rand(len(photos), channels, 1, 1, device=photos.device) * (high - low) + low

    def sometimes(share: float) -> Tensor:
        return between(0, 1) < share

    photos = torch.where(sometimes(0.15), photos.roll(1, 1), photos)
    photos = torch.where(sometimes(0.15), photos.flip(1), photos)
    photos = torch.where(sometimes(invert), 1 - photos, photos)
    photos = photos.lerp(
        photos.mean(1, keepdim=True), torch.where(sometimes(0.06), 1, between(-0.4, 0.5))
    )
    soft = functional.avg_pool2d(photos, 3, 1, 1, count_include_pad=False)
    photos = photos.lerp(soft, between(-0.8, 1) * sometimes(0.4))
    photos = photos.clamp(1e-3, 1) ** between(-0.4, 0.4).exp()
    photos = (photos - 0.5) * between(0.6, 1.2) + between(0.38, 0.58) + between(-0.04, 0.04, 3)
    return (photos + torch.randn_like(photos) * between(0, 0.03) * sometimes(0.4)).clamp(0, 1)
