"""Train without Ray."""

import shutil
from pathlib import Path

import torch
from tensorboard.backend.event_processing.event_accumulator import EventAccumulator

from sightread.storage.files import Folder
from sightread.training.loop import fit
from sightread.training.plans import plan_training
from sightread.training.process_group import ProcessGroup
from sightread.training.run import Run
from sightread.training.status import OLD_CHECKPOINT

ALONE = ProcessGroup(torch.device("cpu"))


class LocalCheckpoints:
    """Keeps a checkpoint where `train` looks for one that Ray did not store."""

    def __init__(self, out):
        self.folder = Path(out, OLD_CHECKPOINT)

    def latest_checkpoint(self):
        return Folder.at(self.folder)

    def report(self, status, checkpoint):
        if checkpoint:
            shutil.rmtree(self.folder, ignore_errors=True)
            shutil.copytree(checkpoint, self.folder)


def trained(task, data, out, config, steps, checkpoints=LocalCheckpoints):
    plan = plan_training(task, str(data), config, steps)
    with Run(Folder.at(out), config, plan.steps, ALONE, checkpoints(out)) as run:
        fit(plan.task(ALONE), run)
    return run.status


def losses(folder):
    """By step. After a restart, the later value."""
    log = EventAccumulator(str(folder / "tensorboard"), purge_orphaned_data=False).Reload()
    return dict(sorted({event.step: event.value for event in log.Scalars("loss")}.items()))
