"""The training step of a vision-language reader: LoRA on the paper's crops."""

from collections.abc import Callable, Sequence
from functools import lru_cache
from typing import Any

import torch
from torch import Tensor

from sightread.config.schema import Config
from sightread.config.training import LoraSchedule
from sightread.core.arrays import Pixels, Points
from sightread.datasets.labelled import LabelledPhoto
from sightread.reading.vlm.canvas import canvas_for
from sightread.reading.vlm.settings import VlmSettings
from sightread.training.engines import DataParallel, Engine
from sightread.training.lora import Lora
from sightread.training.process_group import ProcessGroup
from sightread.training.tasks.base import Export, Task

MOST_VALIDATED = 1000
Crop = tuple[Tensor, str]


def picture_of(photo: Pixels, polygon: Points, settings: VlmSettings) -> Tensor:
    return torch.from_numpy(canvas_for(photo, polygon, settings)).permute(2, 0, 1)


@torch.no_grad()
def exact_share(lora: Lora, crop: Callable[[int], Crop], count: int, task: Task[Any]) -> float:
    """The share of `count` crops that greedy decoding would spell exactly, case included."""
    count, right = min(count, MOST_VALIDATED), 0
    lora.model.eval()
    for group in task.process_group.share(range(count), task.schedule.micro_batch):
        pictures, texts = zip(*map(crop, group or [0]), strict=True)
        with task.mixed_precision():
            right += int(lora.score(pictures, texts)[1][: len(group)].sum())
    lora.model.train()
    return float(task.process_group.total(torch.tensor(right))) / count


def _words(photos: Sequence[LabelledPhoto]) -> list[tuple[LabelledPhoto, int]]:
    return [
        (photo, index)
        for photo in photos
        for index, label in enumerate(photo.labels)
        if label.is_word
    ]


class VlmReaderTask(Task[Crop]):
    metric = "exact words"
    schedule: LoraSchedule

    def __init__(
        self,
        training: Sequence[LabelledPhoto],
        held_out: Sequence[LabelledPhoto],
        config: Config,
        process_group: ProcessGroup,
    ) -> None:
        super().__init__(config, config.training.reader, process_group)
        assert config.vlm
        self.words, self.held_out = _words(training), _words(held_out)
        by_name = {photo.name: photo for photo in (*training, *held_out)}
        self.scene = lru_cache(maxsize=16)(lambda name: by_name[name].load())
        torch.manual_seed(config.training.seed)
        self.lora = Lora(config.vlm, self.schedule, process_group.device)

    def engine(self) -> Engine:
        if not self.schedule.zero_stage:
            return DataParallel(
                [(self.lora.model, self.schedule.learning_rate)], self.schedule, self.process_group
            )

        from sightread.training.zero import Zero  # DeepSpeed is optional

        engine = Zero(self.lora.model, self.schedule, self.process_group)
        self.lora.forward = engine.model
        self.precision = "float32"  # no autocast: DeepSpeed sets the precision itself
        return engine

    def _crop(self, photo: LabelledPhoto, index: int) -> Crop:
        scene = self.scene(photo.name)
        return picture_of(
            scene.photo, scene.labels[index].polygon, self.lora.settings
        ), scene.labels[index].text or ""

    def sample(self, number: int) -> Crop:
        return self._crop(*self.words[self.shuffled(number, len(self.words))[0]])

    def loss(self, samples: Sequence[Crop]) -> Tensor:
        pictures, texts = zip(*samples, strict=True)
        with self.mixed_precision():
            return self.lora.score(pictures, texts)[0].sum()

    def validate(self) -> float:
        return exact_share(
            self.lora, lambda index: self._crop(*self.held_out[index]), len(self.held_out), self
        )

    def export(self) -> Export:
        return self.lora.export()
