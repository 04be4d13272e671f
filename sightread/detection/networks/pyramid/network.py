"""MEVL-STP's own head: a three-scale pyramid over all encoders, a local branch, and a decoder."""

from collections.abc import Sequence
from itertools import pairwise

import torch
from timm.layers import LayerNorm2d, SqueezeExcite
from torch import Tensor, nn
from torch.nn import functional

from sightread.encoders.base import Level

UPSAMPLINGS = 4


def _normalised(convolution: nn.Conv2d | nn.ConvTranspose2d) -> nn.Sequential:
    """GroupNorm, so that neither the batch nor the number of workers changes a result."""
    channels = convolution.out_channels
    return nn.Sequential(convolution, nn.GroupNorm(max(channels // 16, 1), channels), nn.ReLU())


def _pooled(features: Tensor, side: int) -> Tensor:
    """Adaptive average pooling. Apple's GPUs have it only for sizes that `side` divides."""
    if not any(size % side for size in features.shape[2:]):
        return functional.adaptive_avg_pool2d(features, side)
    rows, columns = (
        functional.adaptive_avg_pool1d(torch.eye(size), side).to(features)
        for size in features.shape[2:]
    )
    return rows.T @ features @ columns


def _resized(features: Tensor, side: int) -> Tensor:
    if features.shape[2] > side:
        return _pooled(features, side)
    return functional.interpolate(features, (side, side), mode="bilinear")


class BlockAttention(nn.Module):
    """CBAM (Woo et al., 2018): weigh the channels, then the places."""

    def __init__(self, width: int) -> None:
        super().__init__()
        self.channels = nn.Sequential(
            nn.Conv2d(width, width // 16, 1), nn.ReLU(), nn.Conv2d(width // 16, width, 1)
        )
        self.places = nn.Conv2d(2, 1, 7, padding=3)

    def forward(self, features: Tensor) -> Tensor:
        mean, peak = features.mean((2, 3), keepdim=True), features.amax((2, 3), keepdim=True)
        features = features * torch.sigmoid(self.channels(mean) + self.channels(peak))
        summary = torch.stack([features.mean(1), features.amax(1)], 1)
        return features * torch.sigmoid(self.places(summary))


class Pyramid(nn.Module):
    def __init__(self, levels: Sequence[Level], width: int, kernels: int, output_size: int) -> None:
        super().__init__()
        finest = output_size >> UPSAMPLINGS
        self.sides = (finest // 4, finest // 2, finest)
        self.is_local = [level.local for level in levels]
        self.projections = nn.ModuleList(
            nn.Sequential(LayerNorm2d(level.channels), nn.Conv2d(level.channels, width, 1))
            for level in levels
            if not level.local
        )
        self.fusions = nn.ModuleList(
            nn.Sequential(
                _normalised(nn.Conv2d(len(self.projections) * width, width, 1)),
                BlockAttention(width),
            )
            for _ in self.sides
        )
        self.smooth = _normalised(nn.Conv2d(width, width, 3, padding=1))

        handcrafted = sum(level.channels for level in levels if level.local)
        steps = pairwise((handcrafted, width // 8, width // 4, width)) if handcrafted else ()
        self.local = nn.Sequential(*(_normalised(nn.Conv2d(a, b, 3, padding=1)) for a, b in steps))
        combined = 2 * width if handcrafted else width
        channels = [2 * width >> step for step in range(UPSAMPLINGS + 1)]
        self.decoder = nn.Sequential(
            SqueezeExcite(combined),
            _normalised(nn.Conv2d(combined, channels[0], 1)),
            *(
                _normalised(nn.ConvTranspose2d(a, b, 4, 2, padding=1))
                for a, b in pairwise(channels)
            ),
        )
        self.outlet = nn.Conv2d(channels[-1], kernels, 3, padding=1)
        assert self.outlet.bias is not None
        # Below the share of text in any photo. From above it, every weight after the last ReLU
        # turns negative in the first steps, and no pixel can rise over the bias again.
        nn.init.constant_(self.outlet.bias, -7)

    def forward(self, maps: Sequence[Tensor]) -> Tensor:
        """One map for each level, to B × kernels × output_size × output_size logits."""
        learnt = [
            features for features, local in zip(maps, self.is_local, strict=True) if not local
        ]
        handcrafted = [
            features for features, local in zip(maps, self.is_local, strict=True) if local
        ]
        projected = [
            project(features) for project, features in zip(self.projections, learnt, strict=True)
        ]
        fused = None
        for side, fuse in zip(self.sides, self.fusions, strict=True):
            scale = fuse(torch.cat([_resized(features, side) for features in projected], 1))
            fused = scale if fused is None else scale + _resized(fused, side)
        branches = [self.smooth(fused)]
        if handcrafted:
            branches.append(_resized(self.local(torch.cat(handcrafted, 1)), self.sides[-1]))
        logits: Tensor = self.outlet(self.decoder(torch.cat(branches, 1)))
        return logits
