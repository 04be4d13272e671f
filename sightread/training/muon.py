"""Muon (Jordan et al., 2024) for hidden weight matrices. From scratch it far outruns AdamW."""

from collections import defaultdict
from collections.abc import Sequence

import torch
from torch import Tensor

from sightread.models.devices import has_bfloat16

MOMENTUM = 0.95


def suits_muon(name: str, weight: Tensor) -> bool:
    return weight.ndim > 1 and min(weight.shape[:2]) >= 32 and "outlet" not in name


def _orthogonalised(matrices: Tensor) -> Tensor:
    """Five Newton-Schulz steps on a stack of matrices."""
    tall = matrices.shape[1] > matrices.shape[2]
    x = (matrices.mT if tall else matrices).to(
        torch.bfloat16 if has_bfloat16(matrices.device) else torch.float32
    )
    x = x / (x.norm(dim=(1, 2), keepdim=True) + 1e-7)
    for _ in range(5):
        gram = x @ x.mT
        x = torch.baddbmm(
            x, torch.baddbmm(gram, gram, gram, beta=-4.775, alpha=2.0315), x, beta=3.4445
        )
    return (x.mT if tall else x).float()


class Muon(torch.optim.Optimizer):
    """PyTorch's own takes no convolutions, and launches its kernels one matrix at a time."""

    def __init__(self, weights: Sequence[Tensor], lr: float, weight_decay: float) -> None:
        alike = defaultdict(list)
        for weight in weights:
            alike[weight.shape].append(weight)
        super().__init__(
            [{"params": group} for group in alike.values()],
            {"lr": lr, "weight_decay": weight_decay},
        )

    @torch.no_grad()
    def step(self) -> None:  # type: ignore[override]
        for group in self.param_groups:
            weights = group["params"]
            gradients = torch.stack([weight.grad for weight in weights]).flatten(2)
            momentum = self.state[weights[0]].setdefault("momentum", torch.zeros_like(gradients))
            momentum.lerp_(gradients, 1 - MOMENTUM)
            updates = _orthogonalised(gradients.lerp(momentum, MOMENTUM))
            size = (
                0.2 * max(updates.shape[1:]) ** 0.5
            )  # as large as AdamW's, so one rate serves both
            for weight, update in zip(weights, updates, strict=True):
                weight.mul_(1 - group["lr"] * group["weight_decay"])
                weight.add_(update.reshape(weight.shape), alpha=-group["lr"] * size)
