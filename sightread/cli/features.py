"""`sightread features`."""

import logging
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


def features(
    dataset: Annotated[str, Argument(help="A folder of photos and their label files.")],
    store: Annotated[str, Argument(help="The folder for the features.")],
    config: ConfigName = "default",
    assignments: Assignments = None,
    device: DeviceChoice = Device.auto,
    address: Address = None,
    workers: Annotated[
        int | None, Option(min=1, help="Actors on CPUs. On GPUs, set placement.")
    ] = None,
) -> None:
    """Store the frozen encoders' features of a dataset, for training."""
    from sightread.storage.files import Folder

    settings = config_from(config, assignments)
    Folder.at(dataset).must_exist()  # before the slow imports

    from sightread.pipelines.features import compute_features

    filled = compute_features(dataset, Folder.at(store), settings, device.value, workers, address)
    log.info(
        "%s holds %d views with the features of %s.",
        filled.folder.uri,
        filled.rows,
        ", ".join(filled.encoders),
    )
