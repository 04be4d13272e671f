"""SAViL-Det's asymptotic feature pyramid."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from itertools import pairwise

import torch
from timm.layers import LayerNorm2d
from torch import Tensor, nn
from torch.nn import functional

from sightread.detection.networks.fusion.network import Residual
from sightread.encoders.base import Level


class Afpn(nn.Module, ABC):
    """The finest level takes in each coarser one in turn, and all steps are summed by weight."""

    def __init__(self, levels: Sequence[Level], steps: Sequence[int], width: int) -> None:
        """`steps` are the channels of each fused map, and `width` those of their sum."""
        super().__init__()
        self.inlets = nn.ModuleList(
            nn.Sequential(
                LayerNorm2d(level.channels, affine=False), nn.Conv2d(level.channels, own, 1)
            )
            for level, own in zip(levels, steps, strict=True)
        )
        self.aligns = nn.ModuleList(nn.Conv2d(own, width, 1) for own in steps)
        self.votes = nn.Conv2d(len(steps) * width, len(steps), 1)

    def projected(self, maps: Sequence[Tensor]) -> list[Tensor]:
        return [inlet(one) for inlet, one in zip(self.inlets, maps, strict=True)]

    @abstractmethod
    def steps(self, maps: Sequence[Tensor]) -> list[Tensor]:
        """The four fused maps. The first is at stride 4."""

    def aligned(self, steps: Sequence[Tensor]) -> list[Tensor]:
        columns = steps[0].shape[3] // 4
        return [
            align(functional.avg_pool2d(step, step.shape[3] // columns))
            for align, step in zip(self.aligns, steps, strict=True)
        ]

    def weights(self, aligned: Sequence[Tensor]) -> Tensor:
        """B × 4 × H/16 × W/16, summing to one at each pixel."""
        votes: Tensor = self.votes(torch.cat(list(aligned), 1))
        return votes.softmax(1)

    def forward(self, maps: Sequence[Tensor]) -> tuple[Tensor, list[Tensor]]:
        """The weighted sum at stride 16, and the first two steps."""
        aligned = self.aligned(steps := self.steps(maps))
        weights = self.weights(aligned).split(1, 1)
        first, *others = (weight * one for weight, one in zip(weights, aligned, strict=True))
        return sum(others, first), steps[:2]


class AddingAfpn(Afpn):
    """Downsamples the fused map and adds the next level: steps at strides 4, 8, 16 and 16."""

    def __init__(self, levels: Sequence[Level], widths: Sequence[int]) -> None:
        super().__init__(levels, steps := (*widths, widths[-1]), widths[-1])
        self.reductions = nn.ModuleList(nn.Conv2d(a, b, 3, 2, 1) for a, b in pairwise(widths))
        self.mixes = nn.ModuleList(Residual(own) for own in steps[1:])

    def steps(self, maps: Sequence[Tensor]) -> list[Tensor]:
        first, *middle, last = self.projected(maps)
        fused = [first]
        for level, reduce, mix in zip(middle, self.reductions, self.mixes, strict=False):
            fused.append(mix(reduce(fused[-1]) + level))
        return [*fused, self.mixes[-1](fused[-1] + functional.interpolate(last, scale_factor=2))]


class ConcatenatingAfpn(Afpn):
    """The paper's equations 1 to 3: upsamples the next level and concatenates it, at stride 4."""

    def __init__(self, levels: Sequence[Level], widths: Sequence[int]) -> None:
        super().__init__(levels, [fine := widths[0]] * len(levels), widths[-1])
        self.mixes = nn.ModuleList(
            nn.Sequential(nn.Conv2d(2 * fine, fine, 3, padding=1), LayerNorm2d(fine), nn.GELU())
            for _ in levels[1:]
        )

    def steps(self, maps: Sequence[Tensor]) -> list[Tensor]:
        first, *coarser = self.projected(maps)
        fused = [first]
        for level, mix in zip(coarser, self.mixes, strict=True):
            level = functional.interpolate(level, first.shape[2:], mode="bilinear")
            fused.append(mix(torch.cat([fused[-1], level], 1)))
        return fused


PYRAMIDS: dict[str, type[AddingAfpn | ConcatenatingAfpn]] = {
    "add": AddingAfpn,
    "concatenate": ConcatenatingAfpn,
}
