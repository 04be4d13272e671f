"""Muon for the hidden weight matrices, which shortens a run severalfold, and AdamW for the rest."""

from collections import defaultdict

import torch
from torch import Tensor, nn

MOMENTUM = 0.95


def _orthogonalised(matrices: Tensor) -> Tensor:
    """Five Newton-Schulz steps (Jordan et al., 2024) on a stack of matrices."""
    tall = matrices.shape[1] > matrices.shape[2]
    x = (matrices.mT if tall else matrices).to(
        torch.bfloat16 if matrices.is_cuda else torch.float32
    )
    x = x / (x.norm(dim=(1, 2), keepdim=True) + 1e-7)
    for _ in range(5):
        gram = x @ x.mT
        x = torch.baddbmm(
            x, torch.baddbmm(gram, gram, gram, beta=-4.775, alpha=2.0315), x, beta=3.4445
        )
    return (x.mT if tall else x).float()


class Optimiser:
    """PyTorch's own Muon takes no convolutions, and launches its kernels one matrix at a time."""

    def __init__(self, network: nn.Module, weight_decay: float) -> None:
        self.weight_decay = weight_decay
        self.alike = defaultdict[torch.Size, list[Tensor]](list)
        others = []
        for name, weight in network.named_parameters():
            if weight.ndim > 1 and min(weight.shape[:2]) >= 32 and "outlet" not in name:
                self.alike[weight.shape].append(weight)
            else:
                others.append(weight)
        self.momenta = [
            torch.zeros_like(torch.stack(weights).flatten(2)) for weights in self.alike.values()
        ]
        self.adam = torch.optim.AdamW(others, betas=(0.9, 0.98), weight_decay=0, fused=True)

    @torch.no_grad()
    def step(self, learning_rate: float) -> None:
        self.adam.param_groups[0]["lr"] = learning_rate
        self.adam.step()
        for (shape, weights), momentum in zip(self.alike.items(), self.momenta, strict=True):
            gradients = torch.stack(
                [weight.grad for weight in weights if weight.grad is not None]
            ).flatten(2)
            momentum.lerp_(gradients, 1 - MOMENTUM)
            updates = _orthogonalised(gradients.lerp(momentum, MOMENTUM))
            size = (
                0.2 * max(updates.shape[1:]) ** 0.5
            )  # as large as AdamW's, so one rate serves both
            for weight, update in zip(weights, updates, strict=True):
                weight.mul_(1 - learning_rate * self.weight_decay)
                weight.add_(update.reshape(shape), alpha=-learning_rate * size)
