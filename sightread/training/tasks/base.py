"""What the training loop needs from a model that learns."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass
from typing import ClassVar, Generic

import torch
from torch import Tensor

from sightread.config.schema import Config
from sightread.config.training import Schedule
from sightread.datasets.labelled import word_count
from sightread.models.devices import has_bfloat16
from sightread.training.engines import Engine
from sightread.training.general import GeneralData
from sightread.training.process_group import ProcessGroup
from sightread.training.sources.base import Sample, Source, TrainingData


@dataclass(frozen=True)
class Export:
    """Files for the trained folder, and the settings that name them, by dotted key."""

    files: dict[str, bytes]
    settings: dict[str, object]


class Task(ABC, Generic[Sample]):
    """One thing that `train` can train: its samples, its loss and its held-out score."""

    metric: ClassVar[str]
    key: ClassVar[str]  # of its schedule, below `training.`
    reads_stores: ClassVar[bool] = False
    source: Source[Sample]

    def __init__(
        self, data: TrainingData, config: Config, steps: int, process_group: ProcessGroup
    ) -> None:
        self.data, self.config, self.steps, self.process_group = data, config, steps, process_group
        self.schedule = self.schedule_in(config)
        self.holds_out = data.views.holds_out
        self.general = GeneralData(config)
        self.precision = config.training.precision
        self.half = self.precision == "auto" and has_bfloat16(process_group.device)

    @classmethod
    def schedule_in(cls, config: Config) -> Schedule:
        schedule: Schedule = getattr(config.training, cls.key)
        return schedule

    @classmethod
    def epoch_size(cls, data: TrainingData) -> int:
        return word_count(data.live.training_photos)

    @classmethod
    @abstractmethod
    def check(cls, config: Config) -> None:
        """Refuse a config that this task cannot train, and fetch the models that it needs."""

    def mixed_precision(self) -> torch.autocast:
        return torch.autocast(self.process_group.device.type, torch.bfloat16, self.half)

    def sample(self, number: int) -> Sample:
        return self.source[number]

    @abstractmethod
    def engine(self) -> Engine: ...

    @abstractmethod
    def loss(self, samples: Sequence[Sample]) -> Tensor:
        """Summed over the samples."""

    @abstractmethod
    def validate(self) -> float:
        """The score on held-out data, which the workers share out. Higher is better."""

    @abstractmethod
    def general_score(self) -> float | None:
        """The same score on general data, where the task can take one."""

    def fitted(self) -> dict[str, tuple[float, float]]:
        """The settings that validation has moved, with their first and present values."""
        return {}

    @abstractmethod
    def export(self) -> Export: ...
