"""Train without Ray."""

import torch

from sightread.storage.files import Folder
from sightread.training.loop import fit
from sightread.training.plans import plan_training
from sightread.training.process_group import ProcessGroup
from sightread.training.run import Run

ALONE = ProcessGroup(torch.device("cpu"))


def trained(stage, data, out, config, steps):
    plan = plan_training(stage, str(data), config, steps)
    with Run(Folder.at(out), config, plan.steps, ALONE) as run:
        fit(plan.task(ALONE), run)
    return run.status
