"""The workers of one run. Outside torch.distributed there is just one."""

from dataclasses import dataclass

import torch
from torch import Tensor, distributed


@dataclass(frozen=True)
class ProcessGroup:
    device: torch.device
    rank: int = 0
    size: int = 1

    @classmethod
    def current(cls, device: torch.device) -> "ProcessGroup":
        if not distributed.is_initialized():
            return cls(device)
        return cls(device, distributed.get_rank(), distributed.get_world_size())

    @property
    def leads(self) -> bool:
        return self.rank == 0

    def total(self, values: Tensor) -> Tensor:
        """The sum over workers, on every worker."""
        if self.size > 1:
            values = values.to(self.device)
            distributed.all_reduce(values)
        return values

    def share(self, numbers: range, most: int) -> list[list[int]]:
        """This worker's part of `numbers`, in groups of at most `most`.

        Every worker gets as many groups, empty ones if need be, since ZeRO 3 runs them in lockstep.
        """
        groups = -(-len(numbers) // (self.size * most))
        own = numbers[self.rank :: self.size]
        return [list(own[start::groups]) for start in range(groups)]
