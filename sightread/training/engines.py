"""Engines apply optimiser steps on all workers, and save and restore their state."""

from collections import defaultdict
from collections.abc import Callable, Sequence
from contextlib import AbstractContextManager, nullcontext
from io import BytesIO
from typing import Any, Protocol

import torch
from timm.optim import Muon
from torch import Tensor, nn
from torch.nn.parallel import DistributedDataParallel

from sightread.config.training import Schedule
from sightread.training.process_group import ProcessGroup

LARGEST_GRADIENT = 2.0
Losses = Sequence[Callable[[], Tensor]]  # a forward pass for each of a step's micro-batches


class Engine(Protocol):
    def update(self, losses: Losses, rate: float) -> Tensor:
        """Take one step on the sum of all workers' losses, at `rate` of the full learning rate.

        Returns this worker's part of that sum.
        """
        ...

    def whole_weights(self) -> AbstractContextManager[object]:
        """A context in which the trained weights are not sharded."""
        ...

    def state(self) -> bytes:
        """This worker's part of a checkpoint."""
        ...

    def restore(self, states: Sequence[bytes]) -> None: ...


def adam_for(schedule: Schedule) -> type[torch.optim.Adam]:
    return torch.optim.Adam if schedule.optimiser == "adam" else torch.optim.AdamW


def _suits_muon(name: str, weight: Tensor) -> bool:
    """Muon is for hidden weight matrices. From scratch it far outruns AdamW."""
    return weight.ndim > 1 and min(weight.shape[:2]) >= 32 and "outlet" not in name


def _migrated(state: dict[str, Any], optimiser: torch.optim.Optimizer) -> dict[str, Any]:
    """Earlier releases stored Muon's momenta as one stack for each shape of weight."""
    if not isinstance(optimiser, Muon) or "ns_steps" in state["param_groups"][0]:
        return state
    weights, alike = optimiser.param_groups[0]["params"], defaultdict(list)
    for index, weight in enumerate(weights):
        alike[weight.shape].append(index)
    momenta = {
        index: {"momentum_buffer": momentum.reshape(shape)}
        for (shape, indices), group in zip(alike.items(), state["param_groups"], strict=True)
        for index, momentum in zip(
            indices, state["state"][group["params"][0]]["momentum"], strict=True
        )
    }
    return optimiser.state_dict() | {"state": momenta}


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
            if schedule.optimiser == "muon" and _suits_muon(name, weight)
        }
        rest = [weight for name, weight in self.weights.items() if name not in muon]
        groups: list[dict[str, object]] = [
            {"params": [weight for weight in rest if weight.ndim > 1]},
            {"params": [weight for weight in rest if weight.ndim < 2], "weight_decay": 0},
        ]
        self.optimisers: list[torch.optim.Optimizer] = [
            adam_for(schedule)(groups, weight_decay=schedule.weight_decay, fused=True)
        ]
        if muon:
            hidden = [weight for name, weight in self.weights.items() if name in muon]
            self.optimisers.append(
                Muon(
                    [{"params": hidden, "use_muon": True}],
                    weight_decay=schedule.weight_decay,
                    nesterov=True,
                    ns_coefficients="original",
                )
            )

    def step(self, rate: float) -> None:
        if all(weight.grad is None for weight in self.weights.values()):
            return  # as the reader's are, on most steps of joint training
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


class _Trained(nn.ModuleList):
    """A task's trained modules as one, whose forward pass computes a loss."""

    def forward(self, loss: Callable[[], Tensor]) -> Tensor:
        return loss()


class DataParallel:
    """Every worker holds all the weights, under DistributedDataParallel if there are several."""

    def __init__(
        self,
        parts: Sequence[tuple[nn.Module, float]],
        schedule: Schedule,
        process_group: ProcessGroup,
    ) -> None:
        self.parts = [_Part(module, learning_rate, schedule) for module, learning_rate in parts]
        self.process_group = process_group
        self.model: nn.Module = _Trained(module for module, _ in parts)
        if process_group.size > 1:
            # Workers start from equal weights, so the gigabytes of a frozen VLM need no broadcast.
            self.model = DistributedDataParallel(
                self.model, init_sync=False, forward_sync_buffers=False, find_unused_parameters=True
            )

    def update(self, losses: Losses, rate: float) -> Tensor:
        total = torch.zeros((), device=self.process_group.device)
        accumulating = getattr(self.model, "no_sync", nullcontext)
        for forward in losses:
            with nullcontext() if forward is losses[-1] else accumulating():
                loss = self.model(forward)
                (loss * self.process_group.size).backward()  # DistributedDataParallel averages
            total += loss.detach()
        for part in self.parts:
            part.step(rate)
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
                optimiser.load_state_dict(_migrated(state, optimiser))
