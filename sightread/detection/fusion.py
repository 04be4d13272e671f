"""The trained head: frozen feature maps in, kernel logits out.

Features climb from stride 4 to the coarsest level, taking in each frozen map on the way, and come
back down with channel attention at every merge. Norms are per pixel, so no photo affects another.
"""

from collections.abc import Sequence
from itertools import pairwise

from timm.layers import LayerNorm2d, SqueezeExcite
from torch import Tensor, nn
from torch.nn import functional

from sightread.encoders.base import Level

FINEST_STRIDE = 4
OUTPUT_STRIDE = 2  # each cell predicts 2 × 2 values: a small word's kernel is thinner than a cell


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
        self.depths = [(level.stride // FINEST_STRIDE).bit_length() - 1 for level in levels]
        self.inlets = nn.ModuleList(
            nn.Sequential(LayerNorm2d(level.channels), nn.Conv2d(level.channels, widths[depth], 1))
            for level, depth in zip(levels, self.depths, strict=True)
        )
        self.reductions = nn.ModuleList(
            nn.Conv2d(a, b, 3, 2, padding=1) for a, b in pairwise(widths)
        )
        self.blocks = nn.ModuleList(Residual(width) for width in widths[1:])
        self.merges = nn.ModuleList(Merge(a, b) for a, b in pairwise(widths))
        repeat = FINEST_STRIDE // OUTPUT_STRIDE
        last = nn.Conv2d(widths[0], kernels * repeat**2, 3, padding=1)
        assert last.bias is not None
        nn.init.constant_(last.bias, -3)  # text is rare
        self.outlet = nn.Sequential(
            LayerNorm2d(widths[0]), nn.GELU(), last, nn.PixelShuffle(repeat)
        )

    def forward(self, maps: Sequence[Tensor]) -> Tensor:
        """One map for each level, to B × kernels × H/2 × W/2 logits, smallest kernel first."""
        taken = [inlet(features) for inlet, features in zip(self.inlets, maps, strict=True)]

        def frozen(depth: int) -> list[Tensor]:
            return [
                features for features, at in zip(taken, self.depths, strict=True) if at == depth
            ]

        first, *others = frozen(0)
        pyramid = [sum(others, first)]
        for depth, (reduce, block) in enumerate(zip(self.reductions, self.blocks, strict=True), 1):
            pyramid.append(block(sum(frozen(depth), reduce(pyramid[-1]))))
        fused = pyramid.pop()
        for merge in list(self.merges)[::-1]:
            fused = merge(pyramid.pop(), fused)
        logits: Tensor = self.outlet(fused)
        return logits
