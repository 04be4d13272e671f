"""`sightread annotate`."""

import logging
import re
from typing import TYPE_CHECKING, Annotated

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
from sightread.errors import UsageError

if TYPE_CHECKING:
    from sightread.pipelines.annotate import Outcome

log = logging.getLogger(__name__)


def annotate(
    source: Annotated[
        str,
        Argument(
            help="A folder, a quoted pattern or one file, on disk or in a bucket: "
            "photos, tar shards, Parquet, or a list of paths."
        ),
    ],
    out: Annotated[str, Argument(help="The folder for the Parquet files.")],
    id_column: Annotated[
        str | None, Option(metavar="NAME", help="The Parquet column that names each photo.")
    ] = None,
    image_column: Annotated[
        str | None, Option(metavar="NAME", help="The Parquet column of image bytes or paths.")
    ] = None,
    keep: Annotated[
        list[str] | None, Option(metavar="NAME,...", help="Parquet columns to carry through.")
    ] = None,
    retry_errors: Annotated[
        bool, Option("--retry-errors", help="Redo the photos that failed.")
    ] = False,
    limit: Annotated[
        int | None,
        Option(min=1, metavar="N", help="Do N photos, and project the cost of a million."),
    ] = None,
    draw: Drawings = None,
    config: ConfigName = "default",
    assignments: Assignments = None,
    device: DeviceChoice = Device.auto,
    address: Address = None,
    gpus: Annotated[
        str | None, Option(metavar="MIN:MAX", help="Grow and shrink between so many GPUs.")
    ] = None,
    workers: Annotated[
        int | None, Option(min=1, help="Actors. Default: what the machines hold.")
    ] = None,
    batch_size: Annotated[
        int | None, Option(min=1, help="Photos that an actor takes at once.")
    ] = None,
) -> None:
    """Annotate photos with Ray Data, into Parquet. Run it again to resume."""
    from sightread.jobs.source import Columns, Source
    from sightread.storage.files import Folder

    if gpus and (workers or device in (Device.cpu, Device.mps)):
        raise UsageError(f"--gpus does not go with {'--workers' if workers else 'that --device'}.")
    kept = {name.strip() for names in keep or () for name in names.split(",")} - {""}
    span, settings = _span(gpus) if gpus else None, config_from(config, assignments)
    photos = Source.open(source, Columns(id_column, image_column, tuple(sorted(kept))))

    from sightread.pipelines import annotate as pipeline
    from sightread.pipelines.annotation_flow import Job

    job = Job(
        photos,
        Folder.at(out),
        settings,
        drawings=Folder.at(draw) if draw else None,
        device=device.value,
        workers=workers,
        gpus=span,
        batch_size=batch_size,
        limit=limit,
        retry_errors=retry_errors,
    )
    outcome = pipeline.annotate(job, address)
    log.info(_summary(outcome, job.out.uri))
    if limit and outcome.projection:
        log.info(outcome.projection)
    if outcome.progress.state != "finished":
        log.info("Run it without --limit to do the rest.")
    if draw and outcome.new < outcome.progress.done:
        log.info("Only new photos are drawn. `sightread spot --draw` draws any.")


def _span(text: str) -> tuple[int, int]:
    """At least one actor always runs, so a MIN of 0 counts as 1."""
    found = re.fullmatch(r"\s*(?:(\d+)\s*:)?\s*(\d+)\s*", text)
    if not found or not 0 < max(int(found[1] or 1), 1) <= int(found[2]):
        raise UsageError(f"--gpus takes MIN:MAX, such as 2:16, or one number, and not {text!r}.")
    return max(int(found[1] or found[2]), 1), int(found[2])


def _summary(outcome: "Outcome", out: str) -> str:
    progress = outcome.progress
    facts = [f"{outcome.new:,} new"]
    if earlier := progress.done - outcome.new:
        facts.append(f"{earlier:,} from an earlier run")
    hint = " (see the error column, and --retry-errors)" if progress.failed else ""
    facts.append(f"{progress.failed:,} unreadable{hint}")
    if progress.gpu_hours:
        facts.append(f"{progress.gpu_hours:,.2f} GPU-hours")
    return f"{progress.done:,} photos are in {out}: {', '.join(facts)}."
