"""`sightread annotate`."""

import logging
from typing import Annotated

from typer import Argument, Option

from sightread.cli.options import (
    Address,
    Assignments,
    ConfigName,
    Device,
    DeviceChoice,
    Drawings,
    config_from,
)

log = logging.getLogger(__name__)


def annotate(
    source: Annotated[str, Argument(help="A folder of photos, or its s3:// or gs:// address.")],
    out: Annotated[str, Argument(help="The folder for the Parquet files.")],
    draw: Drawings = None,
    config: ConfigName = "default",
    assignments: Assignments = None,
    device: DeviceChoice = Device.auto,
    address: Address = None,
    workers: Annotated[
        int | None, Option(min=1, help="Actors. Default: what the machines hold.")
    ] = None,
    batch_size: Annotated[
        int | None, Option(min=1, help="Photos that an actor takes at once.")
    ] = None,
) -> None:
    """Annotate a folder with Ray Data, into Parquet. Run it again to resume."""
    from sightread.sources import Folder

    settings, photos, results = (
        config_from(config, assignments),
        Folder.open(source),
        Folder.at(out),
    )

    from sightread.pipelines import annotate as pipeline

    job = pipeline.Job(
        photos,
        results,
        settings,
        Folder.at(draw) if draw else None,
        device.value,
        workers,
        batch_size,
    )
    tally = pipeline.annotate(job, address)
    summary = f"{tally.earlier + tally.new} photos are in {results.uri}: {tally.new} new"
    summary += f", {tally.earlier} from an earlier run" if tally.earlier else ""
    log.info(
        "%s, %d unreadable%s.",
        summary,
        tally.unreadable,
        " (see the error column)" if tally.unreadable else "",
    )
    if draw and tally.earlier:
        log.info("Only new photos are drawn. `sightread spot --draw` draws any.")
