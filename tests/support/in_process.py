"""Train without Ray."""

import torch
from tensorboard.backend.event_processing.event_accumulator import EventAccumulator

from sightread.storage.files import Folder
from sightread.training.loop import fit
from sightread.training.plans import plan_training
from sightread.training.process_group import ProcessGroup
from sightread.training.run import Run

ALONE = ProcessGroup(torch.device("cpu"))


def trained(task, data, out, config, steps):
    plan = plan_training(task, str(data), config, steps)
    with Run(Folder.at(out), config, plan.steps, ALONE) as run:
        fit(plan.task(ALONE), run)
    return run.status


def losses(folder):
    """By step. After a restart, the later value."""
    log = EventAccumulator(str(folder / "tensorboard"), purge_orphaned_data=False).Reload()
    return dict(sorted({event.step: event.value for event in log.Scalars("loss")}.items()))
