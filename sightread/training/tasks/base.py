"""What the training loop needs from a model that learns."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass
from functools import lru_cache
from typing import Generic, TypeVar

import numpy as np
import torch
from torch import Tensor

from sightread.config.schema import Config
from sightread.config.training import Schedule
from sightread.core.arrays import Array
from sightread.models.devices import has_bfloat16
from sightread.training.engines import Engine
from sightread.training.process_group import ProcessGroup

Sample = TypeVar("Sample")


@dataclass(frozen=True)
class Export:
    """Files for the trained folder, and the settings that name them, by dotted key."""

    files: dict[str, bytes]
    settings: dict[str, object]


@lru_cache(maxsize=4)
def _order(seed: int, epoch: int, count: int) -> Array:
    return np.random.default_rng([abs(seed), epoch]).permutation(count)


class Task(ABC, Generic[Sample]):
    """A sample depends on its number alone, so a run is the same on any number of workers."""

    metric: str

    def __init__(self, config: Config, schedule: Schedule, process_group: ProcessGroup) -> None:
        self.config, self.schedule, self.process_group = config, schedule, process_group
        self.precision = config.training.precision
        self.half = self.precision == "auto" and has_bfloat16(process_group.device)

    def mixed_precision(self) -> torch.autocast:
        return torch.autocast(self.process_group.device.type, torch.bfloat16, self.half)

    def shuffled(self, number: int, count: int) -> tuple[int, int]:
        """Which of `count` items the run's sample `number` is, and its epoch."""
        epoch, place = divmod(number, count)
        return int(_order(self.config.training.seed, epoch, count)[place]), epoch

    @abstractmethod
    def engine(self) -> Engine: ...

    @abstractmethod
    def sample(self, number: int) -> Sample: ...

    @abstractmethod
    def loss(self, samples: Sequence[Sample]) -> Tensor:
        """Summed over the samples."""

    @abstractmethod
    def validate(self) -> float:
        """On held-out data, shared among the workers. Higher is better."""

    @abstractmethod
    def export(self) -> Export: ...
