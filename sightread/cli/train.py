"""`sightread train`."""

import logging
from enum import StrEnum
from typing import Annotated

from typer import Argument, Option

from sightread.cli.options import (
    Address,
    Assignments,
    ConfigName,
    Device,
    DeviceChoice,
    config_from,
)

log = logging.getLogger(__name__)
FORGETTING = 0.05  # a smaller fall of the general score may be chance


class TaskName(StrEnum):
    detector = "detector"
    reader = "reader"
    joint = "joint"
    student = "student"
    inlets = "inlets"
    second_look = "second-look"


def train(
    task: Annotated[TaskName, Argument(help="What to train. The rest is kept from --config.")],
    data: Annotated[str, Argument(help="A folder of photos and label files, or a feature store.")],
    out: Annotated[str, Argument(help="The folder for the trained spotter.")],
    steps: Annotated[int | None, Option(min=1, help="In place of the config's epochs.")] = None,
    workers: Annotated[int | None, Option(min=1, help="Default: one on each GPU, or one.")] = None,
    config: ConfigName = "default",
    assignments: Assignments = None,
    device: DeviceChoice = Device.auto,
    address: Address = None,
) -> None:
    """Train on your own labels with Ray Train. Run it again to resume."""
    from sightread.storage.files import Folder

    settings, folder = config_from(config, assignments), Folder.at(out)
    Folder.at(data).must_exist()  # before the slow imports

    from sightread.pipelines import train as pipeline
    from sightread.training.plans import plan_training

    status = pipeline.train(
        plan_training(task.value, data, settings, steps), folder, workers, device.value, address
    )
    kept = status.best_step
    log.info("%s", status.before_and_after())
    log.info("%s holds step %d of %d. Use it with --config.", folder.uri, kept, status.steps)
    if status.scores[kept] < status.scores[0]:
        log.warning("That is worse than the start. Try more photos or a lower learning rate.")
    elif status.forgotten > FORGETTING:
        log.warning("It got worse on general photos. For those, try a lower learning rate.")
