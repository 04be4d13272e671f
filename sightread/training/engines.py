"""Engines apply optimiser steps on all workers, and save and restore their state."""

from collections.abc import Iterable, Sequence
from contextlib import AbstractContextManager, nullcontext
from io import BytesIO
from typing import Protocol

import torch
from torch import Tensor, nn

from sightread.config.training import Schedule
from sightread.training.muon import Muon, suits_muon
from sightread.training.process_group import ProcessGroup

LARGEST_GRADIENT = 2.0


class Engine(Protocol):
    def update(self, losses: Iterable[Tensor], rate: float) -> Tensor:
        """One step down the sum of all workers' losses, at `rate` of the full learning rate.

        Returns this worker's part of that sum.
        """
        ...

    def whole_weights(self) -> AbstractContextManager[object]:
        """Inside it, the trained weights are not sharded."""
        ...

    def state(self) -> bytes:
        """This worker's part of a checkpoint."""
        ...

    def restore(self, states: Sequence[bytes]) -> None: ...


class _Part:
    """One module's trained weights, with a learning rate of their own."""

    def __init__(self, module: nn.Module, learning_rate: float, schedule: Schedule) -> None:
        self.module, self.learning_rate = module, learning_rate
        self.weights = {
            name: weight for name, weight in module.named_parameters() if weight.requires_grad
        }
        muon = {
            name
            for name, weight in self.weights.items()
            if schedule.optimiser == "muon" and suits_muon(name, weight)
        }
        rest = [weight for name, weight in self.weights.items() if name not in muon]
        groups: list[dict[str, object]] = [
            {"params": [weight for weight in rest if weight.ndim > 1]},
            {"params": [weight for weight in rest if weight.ndim < 2], "weight_decay": 0},
        ]
        self.optimisers: list[torch.optim.Optimizer] = [
            torch.optim.AdamW(groups, weight_decay=schedule.weight_decay, fused=True)
        ]
        if muon:
            hidden = [weight for name, weight in self.weights.items() if name in muon]
            self.optimisers.append(Muon(hidden, learning_rate, schedule.weight_decay))

    def _share_gradients(self, process_group: ProcessGroup) -> None:
        weights = list(self.weights.values())
        gradients = [
            torch.zeros_like(weight) if weight.grad is None else weight.grad for weight in weights
        ]
        flat = torch.cat([gradient.flatten() for gradient in gradients])
        totals = process_group.total(flat).split([weight.numel() for weight in weights])
        for weight, gradient, total in zip(weights, gradients, totals, strict=True):
            weight.grad = gradient.copy_(total.view(weight.shape))

    def step(self, rate: float, process_group: ProcessGroup) -> None:
        used = any(weight.grad is not None for weight in self.weights.values())
        if not process_group.total(torch.tensor(int(used))):
            return  # as the reader is, on most steps of joint training
        if process_group.size > 1:
            self._share_gradients(process_group)
        nn.utils.clip_grad_norm_(self.weights.values(), LARGEST_GRADIENT)
        for optimiser in self.optimisers:
            for group in optimiser.param_groups:
                group["lr"] = self.learning_rate * rate
            optimiser.step()
            optimiser.zero_grad()

    def tensors(self) -> dict[str, Tensor]:
        """All that training changes: the frozen weights of a large model are left out."""
        statistics = {
            name: buffer for name, buffer in self.module.named_buffers() if "running_" in name
        }
        return {name: tensor.detach() for name, tensor in (self.weights | statistics).items()}


class DataParallel:
    """Every worker holds all the weights, and gradients are summed."""

    def __init__(
        self,
        parts: Sequence[tuple[nn.Module, float]],
        schedule: Schedule,
        process_group: ProcessGroup,
    ) -> None:
        self.parts = [_Part(module, learning_rate, schedule) for module, learning_rate in parts]
        self.process_group = process_group

    def update(self, losses: Iterable[Tensor], rate: float) -> Tensor:
        total = torch.zeros((), device=self.process_group.device)
        for loss in losses:
            loss.backward()
            total += loss.detach()
        for part in self.parts:
            part.step(rate, self.process_group)
        return total

    def whole_weights(self) -> AbstractContextManager[object]:
        return nullcontext()

    def state(self) -> bytes:
        file = BytesIO()
        if self.process_group.leads:
            torch.save(
                [
                    (part.tensors(), [one.state_dict() for one in part.optimisers])
                    for part in self.parts
                ],
                file,
            )
        return file.getvalue()

    def restore(self, states: Sequence[bytes]) -> None:
        saved = torch.load(BytesIO(states[0]), self.process_group.device, weights_only=True)
        for part, (tensors, optimisers) in zip(self.parts, saved, strict=True):
            for name, tensor in part.tensors().items():
                tensor.copy_(tensors[name])
            for optimiser, state in zip(part.optimisers, optimisers, strict=True):
                optimiser.load_state_dict(state)
