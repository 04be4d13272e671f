"""A detector that needs no encoder: plain convolutions, which run well in 8-bit integers.

The backbone has the shape of ResNet-18's early stages, so that it can start from their weights.
"""

from collections.abc import Sequence
from copy import deepcopy
from itertools import pairwise

from torch import Tensor, nn
from torch.nn import functional
from torch.nn.utils import fuse_conv_bn_eval

from sightread.detection.networks.fusion.network import subpixel_outlet

# Weight files name the layers `summit` (the level at stride 32), `rises` (the top-down path),
# `side` (a lateral connection) and `outlet` (the output layer).
BACKBONE = (64, 128, 256)  # channels at strides 4, 8 and 16


class Convolution(nn.Sequential):
    """A batch norm may follow it while it is pretrained, to be `folded` in afterwards."""

    def __init__(self, given: int, made: int, size: int = 3, stride: int = 1) -> None:
        super().__init__(nn.Conv2d(given, made, size, stride, size // 2))


class Block(nn.Module):
    def __init__(self, given: int, made: int) -> None:
        super().__init__()
        stride = 1 if given == made else 2
        self.first, self.second = Convolution(given, made, 3, stride), Convolution(made, made)
        self.shortcut = nn.Identity() if stride == 1 else Convolution(given, made, 1, stride)

    def forward(self, features: Tensor) -> Tensor:
        summed: Tensor = self.second(self.first(features).relu()) + self.shortcut(features)
        return summed.relu()


class TopDown(nn.Module):
    """One step of an FPN's top-down path: a lateral connection, plus the upsampled level above."""

    def __init__(self, backbone: int, fine: int, coarse: int) -> None:
        super().__init__()
        self.side, self.narrow = Convolution(backbone, fine, 1), Convolution(coarse, fine, 1)
        self.mix = Convolution(fine, fine)

    def forward(self, backbone: Tensor, coarse: Tensor) -> Tensor:
        summed = self.side(backbone) + functional.interpolate(self.narrow(coarse), scale_factor=2)
        mixed: Tensor = self.mix(summed.relu())
        return mixed.relu()


class Student(nn.Module):
    def __init__(
        self, widths: Sequence[int], kernels: int, backbone: Sequence[int] = BACKBONE
    ) -> None:
        """`widths` are the channels of the top-down path, at strides 4, 8, 16 and 32."""
        super().__init__()
        small, middle, large = backbone
        self.stem = Convolution(3, small, 7, 2)
        self.stages = nn.ModuleList(
            [
                nn.Sequential(Block(small, small)),
                nn.Sequential(Block(small, middle)),
                nn.Sequential(Block(middle, large), Block(large, large)),
            ]
        )
        self.summit = nn.Sequential(Block(large, widths[3]), Block(widths[3], widths[3]))
        self.rises = nn.ModuleList(
            TopDown(width, *pair) for width, pair in zip(backbone, pairwise(widths), strict=True)
        )
        self.outlet = nn.Sequential(*subpixel_outlet(widths[0], kernels))

    def forward(self, maps: Sequence[Tensor]) -> Tensor:
        """From the photos, as one B × 3 × H × W map from 0 to 1, to logits at stride 2."""
        levels = [functional.max_pool2d(self.stem(maps[0]).relu(), 3, 2, 1)]
        for stage in self.stages:
            levels.append(stage(levels[-1]))
        fused = self.summit(levels[-1])
        for step in list(self.rises)[::-1]:
            fused = step(levels.pop(), fused)
        logits: Tensor = self.outlet(fused)
        return logits


def folded(student: nn.Module) -> nn.Module:
    """A copy on the CPU, with any batch norms folded into their convolutions."""
    student = deepcopy(student).cpu().eval()
    for layer in list(student.modules()):
        if isinstance(layer, Convolution) and len(layer) > 1:
            convolution, norm = layer[0], layer.pop(1)
            assert isinstance(convolution, nn.Conv2d)
            assert isinstance(norm, nn.BatchNorm2d)
            layer[0] = fuse_conv_bn_eval(convolution, norm)
    return student
