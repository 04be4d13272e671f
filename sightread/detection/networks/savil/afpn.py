"""SAViL-Det's asymptotic feature pyramid."""

from collections.abc import Sequence
from itertools import pairwise

import torch
from timm.layers import LayerNorm2d
from torch import Tensor, nn
from torch.nn import functional

from sightread.detection.networks.fusion.network import Residual
from sightread.encoders.base import Level


class Afpn(nn.Module):
    """The finest level takes in each coarser one in turn, and every step gets a say in the end."""

    def __init__(self, levels: Sequence[Level], widths: Sequence[int]) -> None:
        """`widths` are for strides 4, 8 and 16. The level at 32 is brought up to 16."""
        super().__init__()
        steps, width = (*widths, widths[-1]), widths[-1]
        self.inlets = nn.ModuleList(
            nn.Sequential(
                LayerNorm2d(level.channels, affine=False), nn.Conv2d(level.channels, own, 1)
            )
            for level, own in zip(levels, steps, strict=True)
        )
        self.reductions = nn.ModuleList(nn.Conv2d(a, b, 3, 2, 1) for a, b in pairwise(widths))
        self.mixes = nn.ModuleList(Residual(own) for own in steps[1:])
        self.aligns = nn.ModuleList(nn.Conv2d(own, width, 1) for own in steps)
        self.votes = nn.Conv2d(len(steps) * width, len(steps), 1)

    def steps(self, maps: Sequence[Tensor]) -> list[Tensor]:
        """The fused maps, at strides 4, 8, 16 and 16."""
        first, *middle, last = (inlet(one) for inlet, one in zip(self.inlets, maps, strict=True))
        fused = [first]
        for level, reduce, mix in zip(middle, self.reductions, self.mixes, strict=False):
            fused.append(mix(reduce(fused[-1]) + level))
        return [*fused, self.mixes[-1](fused[-1] + functional.interpolate(last, scale_factor=2))]

    def aligned(self, steps: Sequence[Tensor]) -> list[Tensor]:
        columns = steps[-1].shape[3]
        return [
            align(functional.avg_pool2d(step, step.shape[3] // columns))
            for align, step in zip(self.aligns, steps, strict=True)
        ]

    def weights(self, aligned: Sequence[Tensor]) -> Tensor:
        """B × 4 × H/16 × W/16, summing to one at each pixel."""
        votes: Tensor = self.votes(torch.cat(list(aligned), 1))
        return votes.softmax(1)

    def forward(self, maps: Sequence[Tensor]) -> tuple[Tensor, list[Tensor]]:
        """The weighted sum at stride 16, and the steps at strides 4 and 8."""
        aligned = self.aligned(steps := self.steps(maps))
        weights = self.weights(aligned).split(1, 1)
        first, *others = (weight * one for weight, one in zip(weights, aligned, strict=True))
        return sum(others, first), steps[:2]
