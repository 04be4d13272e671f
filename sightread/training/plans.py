"""A checked plan for one training run, from which each worker builds its task."""

import math
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from pyarrow.fs import FileType

from sightread.config.models import identity
from sightread.config.schema import Config
from sightread.config.training import Schedule
from sightread.datasets.labelled import digest, open_dataset
from sightread.errors import UsageError
from sightread.storage.files import Folder
from sightread.training.features.store import Store, is_store
from sightread.training.process_group import ProcessGroup
from sightread.training.sources.base import TrainingData
from sightread.training.splits import checked_training_photos
from sightread.training.tasks.base import Task
from sightread.training.tasks.compact_reader import CompactReaderTask
from sightread.training.tasks.detector import DetectorTask
from sightread.training.tasks.inlets import InletsTask
from sightread.training.tasks.joint import JointTask
from sightread.training.tasks.second_look import SecondLookTask
from sightread.training.tasks.student import StudentTask
from sightread.training.tasks.vlm_reader import VlmReaderTask
from sightread.training.views import Views, checked_views

# By the name on the command line, and the kind of reader where that matters.
TASKS: dict[tuple[str, str | None], type[Task[Any]]] = {
    ("detector", None): DetectorTask,
    ("inlets", None): InletsTask,
    ("student", None): StudentTask,
    ("joint", None): JointTask,
    ("second-look", None): SecondLookTask,
    ("reader", None): CompactReaderTask,
    ("reader", "vlm"): VlmReaderTask,
}
# These may change when a run resumes. `data` and `steps` stand for the datasets and the epochs.
FREE_SETTINGS = {"micro_batch", "epochs", "steps", "validations", "checkpoint_every", "datasets"}


@dataclass(frozen=True)
class Plan:
    name: str
    task_class: type[Task[Any]]
    config: Config
    data: TrainingData
    data_identity: object
    given_steps: int | None

    @property
    def views(self) -> Views:
        return self.data.views

    @property
    def schedule(self) -> Schedule:
        return self.task_class.schedule_in(self.config)

    @property
    def steps(self) -> int:
        schedule, samples = self.schedule, self.task_class.epoch_size(self.data)
        by_epochs = math.ceil(schedule.epochs * samples / schedule.batch)
        return self.given_steps or schedule.steps or by_epochs

    @property
    def identity(self) -> dict[str, Any]:
        """All that must stay the same for a run to resume."""
        shared = {"seed", "held_out", "held_out_modulus", "validate_on", "crop", "scripts"}
        materials = self.config.training.materials
        return {
            "stage": self.name,
            "data": self.data_identity,
            "datasets": [[digest(photos), share] for photos, share in self.data.others],
            "materials": materials and Path(materials).name,
            "steps": self.steps,
            **identity(self.config),
            **self.config.training.model_dump(include=shared),
            **self.schedule.model_dump(mode="json", exclude=FREE_SETTINGS),
        }

    def task(self, process_group: ProcessGroup) -> Task[Any]:
        return self.task_class(self.data, self.config, self.steps, process_group)


def _with_absolute_materials(config: Config) -> Config:
    """Workers may start in another folder."""
    if not config.training.materials:
        return config
    if not (folder := Path(config.training.materials).expanduser().absolute()).is_dir():
        raise UsageError(f"training.materials: there is no folder {folder}.")
    return config.replace(training=config.training.replace(materials=str(folder)))


def plan_training(name: str, data: str, config: Config, steps: int | None = None) -> Plan:
    """Check everything that can be found wrong before a worker starts."""
    task = TASKS.get((name, config.reader.kind if config.reader else None)) or TASKS[name, None]
    folder, config = Folder.at(data), _with_absolute_materials(config)
    schedule = task.schedule_in(config)
    if folder.must_exist() == FileType.Directory and is_store(folder):
        if not task.reads_stores:
            raise UsageError(
                f"{folder.uri} is a feature store. The {name} trains on the labelled photos."
            )
        if schedule.draws_samples:
            raise UsageError(
                f"{folder.uri} is a feature store, which holds fixed views. Train on the photos, "
                "or leave out synthetic_share, datasets and augmentation."
            )
        store = Store.open(folder, config)
        task.check(config)
        return Plan(name, task, config, TrainingData(store), store.settings, steps)
    photos = open_dataset(data, config.limits)
    task.check(config)
    others = [
        (checked_training_photos(location, config), share)
        for location, share in sorted(schedule.other_datasets.items())
    ]
    mixed = TrainingData(checked_views(photos, config), others)
    return Plan(name, task, config, mixed, digest(photos), steps)
