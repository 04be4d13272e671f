"""A checked plan for one training run, from which each worker builds its task."""

import math
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from importlib.util import find_spec
from pathlib import Path
from typing import Any, Literal

from pyarrow.fs import FileType

from sightread.config.models import fetch_encoders, fetch_reader, identity
from sightread.config.schema import Config
from sightread.config.training import Schedule
from sightread.datasets.labelled import LabelledPhoto, digest, open_dataset, word_count
from sightread.errors import UsageError
from sightread.models.weight_files import is_onnx, locate
from sightread.reading.ctc.settings import CompactReaderSettings
from sightread.reading.vlm.settings import VlmReaderSettings
from sightread.storage.files import Folder
from sightread.synth.materials import Materials
from sightread.training.features.store import Store, is_store
from sightread.training.process_group import ProcessGroup
from sightread.training.strips import Word, real_words
from sightread.training.tasks.base import Task
from sightread.training.tasks.compact_reader import CompactReaderTask, with_characters
from sightread.training.tasks.detector import DetectorTask
from sightread.training.views import LiveViews, checked_views

Stage = Literal["detector", "reader", "joint", "student"]


def _words(photos: Sequence[LabelledPhoto]) -> list[Word]:
    with ThreadPoolExecutor(4) as threads:
        return [
            word
            for words in threads.map(lambda photo: real_words(photo.load()), photos)
            for word in words
        ]


@dataclass(frozen=True)
class Plan:
    stage: Stage
    config: Config
    views: LiveViews | Store
    data_identity: object
    given_steps: int | None

    @property
    def schedule(self) -> Schedule:
        if self.stage == "reader" and isinstance(self.config.reader, CompactReaderSettings):
            return self.config.training.compact_reader
        schedule: Schedule = getattr(self.config.training, self.stage)
        return schedule

    @property
    def is_sharded(self) -> bool:
        return self.schedule is self.config.training.reader and bool(
            self.config.training.reader.zero_stage
        )

    @property
    def steps(self) -> int:
        samples = self.views.training_count
        if self.stage == "reader" and isinstance(self.views, LiveViews):
            samples = word_count(self.views.training_photos)
        return (
            self.given_steps
            or self.schedule.steps
            or math.ceil(self.schedule.epochs * samples / self.schedule.batch)
        )

    @property
    def identity(self) -> dict[str, Any]:
        """All that must stay the same for a run to resume."""
        training = self.config.training
        schedule = self.schedule.model_dump(
            mode="json", exclude={"micro_batch", "epochs", "steps", "validations"}
        )
        shared = training.model_dump(include={"seed", "held_out", "crop"})
        return {
            "stage": self.stage,
            "data": self.data_identity,
            "steps": self.steps,
            **identity(self.config),
            **shared,
            **schedule,
        }

    def task(self, process_group: ProcessGroup) -> Task[Any]:
        """peft and transformers take seconds to import, so only the stages that use them do."""
        config, views = self.config, self.views
        if self.stage == "detector":
            return DetectorTask(views, config, config.training.detector, process_group)
        if self.stage == "joint":
            from sightread.training.tasks.joint import JointTask

            return JointTask(views, config, self.steps, process_group)
        assert isinstance(views, LiveViews)
        if self.stage == "student":
            from sightread.training.tasks.student import StudentTask

            return StudentTask(views, config, process_group)
        if isinstance(config.reader, CompactReaderSettings):
            words, held_out = _words(views.training_photos), _words(views.held_out_photos)
            reader = with_characters(locate(config.reader.weights), words + held_out)
            fonts = config.training.compact_reader.fonts
            return CompactReaderTask(
                reader,
                (words, held_out),
                Materials.load(Path(fonts) if fonts else None),
                config,
                process_group,
            )

        from sightread.training.tasks.vlm_reader import VlmReaderTask

        return VlmReaderTask(views.training_photos, views.held_out_photos, config, process_group)


def _check_models(stage: Stage, config: Config) -> None:
    reader = config.reader
    if stage != "reader" and not config.detector.needs_torch:
        raise UsageError(
            "A student learns from a teacher. Run `train student` with --config default, "
            "or with a folder that `train detector` wrote."
        )
    if stage == "reader" and isinstance(reader, CompactReaderSettings) and is_onnx(reader.weights):
        raise UsageError(
            "An ONNX reader cannot be trained. Train with --config default; "
            "`train student` then converts the reader too."
        )
    if stage == "student":
        config.detector.weight_files()
    if stage == "reader" and reader is None:
        raise UsageError("This config has no reader to train. Leave out reader=null.")
    if stage == "joint" and not (
        isinstance(reader, VlmReaderSettings) and reader.crop == "polygon"
    ):
        raise UsageError(
            "Joint training needs a VLM reader on polygon crops, as in --config mevl-stp-small."
        )
    if (
        stage == "reader"
        and isinstance(reader, VlmReaderSettings)
        and config.training.reader.zero_stage
        and not find_spec("deepspeed")
    ):
        raise UsageError(
            "ZeRO needs DeepSpeed. Install sightread's deepspeed extra, "
            "or --set training.reader.zero_stage=0."
        )
    if stage != "reader":
        fetch_encoders(config)
    if stage != "detector":
        fetch_reader(config)


def plan_training(stage: Stage, data: str, config: Config, steps: int | None = None) -> Plan:
    """Everything that can be found wrong before a worker starts is found here."""
    folder = Folder.at(data)
    if folder.must_exist() == FileType.Directory and is_store(folder):
        if stage in ("reader", "student"):
            raise UsageError(
                f"{folder.uri} is a feature store. The {stage} trains on the labelled photos."
            )
        store = Store.open(folder, config)
        _check_models(stage, config)
        return Plan(stage, config, store, store.settings, steps)
    photos = open_dataset(data, config.limits)
    _check_models(stage, config)
    views = checked_views(photos, config)
    return Plan(stage, config, views, digest(photos), steps)
