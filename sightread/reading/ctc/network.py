"""The compact reader's network: convolutions over a strip, then attention along it."""

from pathlib import Path

import torch
from timm.layers import ConvNormAct
from timm.models.vision_transformer import Block
from torch import Tensor, nn

from sightread.core.arrays import Array, Pixels
from sightread.models.tensors import load_into
from sightread.reading.ctc.spec import ReaderSpec


class Residual(nn.Sequential):
    def __init__(self, channels: int) -> None:
        super().__init__(
            ConvNormAct(channels, channels, 3), ConvNormAct(channels, channels, 3, apply_act=False)
        )

    def forward(self, features: Tensor) -> Tensor:
        change: Tensor = super().forward(features)
        return (features + change).relu()


class Context(nn.Module):
    """A transformer block that takes its sense of position from a convolution, for any length."""

    def __init__(self, width: int) -> None:
        super().__init__()
        self.position = nn.Conv1d(width, width, 7, padding=3, groups=width)
        self.block = Block(width, max(width // 32, 1), mlp_ratio=3, qkv_bias=True)

    def forward(self, columns: Tensor) -> Tensor:
        # On a CPU the fused kernel's backward pass takes a fifth of a training step.
        self.block.attn.fused_attn = not (columns.is_cpu and columns.requires_grad)
        mixed: Tensor = self.block(columns + self.position(columns.mT).mT)
        return mixed


class ReaderNetwork(nn.Module):
    def __init__(self, spec: ReaderSpec) -> None:
        super().__init__()
        small, middle, large = spec.channels
        self.strokes = nn.Sequential(  # the backbone, by its name in weight files
            ConvNormAct(3, small, 5, stride=2),
            Residual(small),
            ConvNormAct(small, middle, 3, stride=2),
            Residual(middle),
            Residual(middle),
            nn.Conv2d(middle, large, 3, (2, 1), padding=1, bias=False),
            nn.BatchNorm2d(large),
            nn.ReLU(),
            Residual(large),
        )
        self.collapse = nn.Linear(large * spec.strip_height // 8, spec.width)
        self.context = nn.Sequential(*(Context(spec.width) for _ in range(spec.layers)))
        self.outlet = nn.Sequential(
            nn.LayerNorm(spec.width), nn.Linear(spec.width, len(spec.alphabet) + 1)
        )

    def forward(self, strips: Tensor) -> Tensor:
        """B × 3 × H × W from 0 to 1, to B × W/4 × classes log probabilities."""
        centred = strips - strips.mean((2, 3), keepdim=True)
        spread = centred.square().mean((1, 2, 3), keepdim=True).sqrt()
        columns = self.strokes(centred / (spread + 0.02)).permute(0, 3, 2, 1).flatten(2)
        logits: Tensor = self.outlet(self.context(self.collapse(columns)))
        return logits.float().log_softmax(-1)

    @torch.inference_mode()
    def predict(self, strips: Pixels) -> Array:
        batch = torch.from_numpy(strips).to(self.collapse.weight.device)
        predicted: Array = self(batch.permute(0, 3, 1, 2) / 255).cpu().numpy()
        return predicted


def load_network(path: Path) -> ReaderNetwork:
    network = ReaderNetwork(ReaderSpec.stored_in(path))
    load_into(network, path)
    return network.eval()
