"""The training step of a vision-language reader: LoRA on the paper's crops."""

from collections.abc import Callable, Sequence
from importlib.util import find_spec
from typing import TYPE_CHECKING, Any

import torch
from torch import Tensor

from sightread.config.models import fetch_reader
from sightread.config.schema import Config
from sightread.config.training import LoraSchedule
from sightread.errors import UsageError
from sightread.reading.vlm.settings import VlmSettings
from sightread.training.engines import DataParallel, Engine
from sightread.training.process_group import ProcessGroup
from sightread.training.sources.base import Source, TrainingData
from sightread.training.sources.canvases import Crop, LabelledWords, picture_of
from sightread.training.tasks.base import Export, Task

if TYPE_CHECKING:
    from sightread.training.lora import Lora

MOST_VALIDATED = 1000


@torch.no_grad()
def exact_share(lora: "Lora", crop: Callable[[int], Crop], count: int, task: Task[Any]) -> float:
    """The share of `count` crops that greedy decoding would spell exactly, case included."""
    count, right = min(count, MOST_VALIDATED), 0
    lora.model.eval()
    for group in task.process_group.share(range(count), task.schedule.micro_batch):
        pictures, texts = zip(*map(crop, group or [0]), strict=True)
        with task.mixed_precision():
            right += int(lora.score(pictures, texts)[1][: len(group)].sum())
    lora.model.train()
    return float(task.process_group.total(torch.tensor(right))) / count


def general_share(lora: "Lora", task: Task[Any]) -> float:
    """`exact_share` on general words. They are few, since a VLM is slow."""

    def crop(index: int) -> Crop:
        scene = task.general.word(index)
        (label,) = scene.labels
        return picture_of(scene.photo, label.polygon, lora.settings), label.text or ""

    return exact_share(lora, crop, 2 * task.general.photos, task)


def load_lora(settings: VlmSettings, schedule: LoraSchedule, device: torch.device) -> "Lora":
    from sightread.training.lora import Lora  # peft and transformers take seconds to import

    return Lora(settings, schedule, device)


class VlmReaderTask(Task[Crop]):
    metric = "exact words"
    key = "reader"
    schedule: LoraSchedule

    @classmethod
    def check(cls, config: Config) -> None:
        if cls.schedule_in(config).is_sharded and not find_spec("deepspeed"):
            raise UsageError(
                "ZeRO needs DeepSpeed. Install sightread's deepspeed extra, "
                f"or --set training.{cls.key}.zero_stage=0."
            )
        fetch_reader(config)

    def __init__(
        self, data: TrainingData, config: Config, steps: int, process_group: ProcessGroup
    ) -> None:
        super().__init__(data, config, steps, process_group)
        assert config.vlm
        torch.manual_seed(config.training.seed)
        self.lora = load_lora(config.vlm, self.schedule, process_group.device)
        self.source = self.training_source()
        self.held_out = LabelledWords(data.live.held_out_photos, config.vlm, config.training.seed)

    def training_source(self) -> Source[Crop]:
        photos = self.data.live.training_photos
        return LabelledWords(photos, self.lora.settings, self.config.training.seed)

    def engine(self) -> Engine:
        if not self.schedule.zero_stage:
            return DataParallel(
                [(self.lora.model, self.schedule.learning_rate)], self.schedule, self.process_group
            )

        from sightread.training.zero import Zero  # DeepSpeed is optional

        engine = Zero(self.lora.model, self.schedule, self.process_group)
        self.lora.forward = engine.model
        self.half = False  # no autocast: DeepSpeed sets the precision itself
        return engine

    def loss(self, samples: Sequence[Crop]) -> Tensor:
        pictures, texts = zip(*samples, strict=True)
        with self.mixed_precision():
            return self.lora.score(pictures, texts)[0].sum()

    def validate(self) -> float:
        return exact_share(self.lora, self.held_out.crop, len(self.held_out.words), self)

    def general_score(self) -> float:
        return general_share(self.lora, self)

    def export(self) -> Export:
        return self.lora.export()
