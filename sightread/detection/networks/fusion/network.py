"""The trained head: frozen feature maps in, kernel logits out.

A bottom-up path runs from stride 4 to the coarsest level, adding each frozen map through its own
projection, an inlet. An FPN's top-down path follows, with channel attention at every merge. Norms
are per pixel, so no photo affects another.
"""

import math
from collections.abc import Sequence
from itertools import pairwise

from timm.layers import LayerNorm2d, SqueezeExcite
from torch import Tensor, nn
from torch.nn import functional

from sightread.detection.settings import OUTPUT_STRIDE
from sightread.encoders.base import Level

FINEST_STRIDE = 4
# Each cell predicts 2 × 2 values, since a small word's kernel is thinner than a cell.
SUBPIXELS = FINEST_STRIDE // OUTPUT_STRIDE
RARE = -3  # the logit of text, before training


def _depth(level: Level, count: int) -> int:
    """The pyramid level nearest to its stride. Handcrafted features go in the middle."""
    stride = 16 if level.local else level.stride
    return min(max(round(math.log2(stride / FINEST_STRIDE)), 0), count - 1)


def subpixel_outlet(width: int, kernels: int) -> tuple[nn.Module, nn.Module]:
    last = nn.Conv2d(width, kernels * SUBPIXELS**2, 3, padding=1)
    assert last.bias is not None
    nn.init.constant_(last.bias, RARE)
    return last, nn.PixelShuffle(SUBPIXELS)


class Residual(nn.Sequential):
    def __init__(self, width: int) -> None:
        super().__init__(
            LayerNorm2d(width),
            nn.Conv2d(width, width, 3, padding=1),
            nn.GELU(),
            nn.Conv2d(width, width, 3, padding=1),
        )

    def forward(self, features: Tensor) -> Tensor:
        change: Tensor = super().forward(features)
        return features + change


class Merge(nn.Module):
    def __init__(self, fine: int, coarse: int) -> None:
        super().__init__()
        self.narrow = nn.Conv2d(coarse, fine, 1)
        self.attention = SqueezeExcite(fine, rd_ratio=1 / 8)
        self.mix = Residual(fine)

    def forward(self, fine: Tensor, coarse: Tensor) -> Tensor:
        coarse = functional.interpolate(self.narrow(coarse), size=fine.shape[2:])
        merged: Tensor = self.mix(2 * self.attention(fine + coarse))
        return merged


class Fusion(nn.Module):
    def __init__(self, levels: Sequence[Level], widths: Sequence[int], kernels: int) -> None:
        super().__init__()
        self.depths = [_depth(level, len(widths)) for level in levels]
        self.inlets = nn.ModuleList(
            nn.Sequential(LayerNorm2d(level.channels), nn.Conv2d(level.channels, widths[depth], 1))
            for level, depth in zip(levels, self.depths, strict=True)
        )
        self.reductions = nn.ModuleList(
            nn.Conv2d(a, b, 3, 2, padding=1) for a, b in pairwise(widths)
        )
        self.blocks = nn.ModuleList(Residual(width) for width in widths[1:])
        self.merges = nn.ModuleList(Merge(a, b) for a, b in pairwise(widths))
        self.outlet = nn.Sequential(
            LayerNorm2d(widths[0]), nn.GELU(), *subpixel_outlet(widths[0], kernels)
        )

    def forward(self, maps: Sequence[Tensor]) -> Tensor:
        """One map for each level, to B × kernels × H/2 × W/2 logits, smallest kernel first."""
        taken = [inlet(features) for inlet, features in zip(self.inlets, maps, strict=True)]

        def joined(features: Tensor, depth: int) -> Tensor:
            for other, at in zip(taken, self.depths, strict=True):
                if at == depth and other is not features:
                    if other.shape != features.shape:  # from an encoder with a size of its own
                        other = functional.interpolate(other, features.shape[2:], mode="bilinear")
                    features = features + other
            return features

        pyramid = [joined(taken[self.depths.index(0)], 0)]
        for depth, (reduce, block) in enumerate(zip(self.reductions, self.blocks, strict=True), 1):
            pyramid.append(block(joined(reduce(pyramid[-1]), depth)))
        fused = pyramid.pop()
        for merge in list(self.merges)[::-1]:
            fused = merge(pyramid.pop(), fused)
        logits: Tensor = self.outlet(fused)
        return logits
