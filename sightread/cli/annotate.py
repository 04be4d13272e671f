"""`sightread annotate`."""

import logging
from typing import TYPE_CHECKING, Annotated

from typer import Argument, Option

from sightread.cli.job_options import (
    BatchSize,
    Gpus,
    IdColumn,
    ImageColumn,
    Limit,
    Moved,
    RetryErrors,
    SourceName,
    SwitchModel,
    Workers,
    gpu_span,
)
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
    source: SourceName,
    out: Annotated[str, Argument(help="The folder for the Parquet files.")],
    id_column: IdColumn = None,
    image_column: ImageColumn = None,
    keep: Annotated[
        list[str] | None, Option(metavar="NAME,...", help="Parquet columns to carry through.")
    ] = None,
    retry_errors: RetryErrors = False,
    redo: Annotated[
        str | None,
        Option(metavar="LIST", help="Do only these photos again, with this run's --config."),
    ] = None,
    switch_model: SwitchModel = False,
    moved: Moved = False,
    prune: Annotated[
        bool, Option("--prune", help="Remove the rows of photos that have left SOURCE.")
    ] = False,
    limit: Limit = None,
    draw: Drawings = None,
    config: ConfigName = "default",
    assignments: Assignments = None,
    device: DeviceChoice = Device.auto,
    address: Address = None,
    gpus: Gpus = None,
    workers: Workers = None,
    batch_size: BatchSize = None,
) -> None:
    """Annotate photos with Ray Data, into Parquet. Run it again to resume."""
    from sightread.jobs.lists import read_list
    from sightread.jobs.source import Columns, Source
    from sightread.storage.files import Folder

    if redo and (retry_errors or prune):
        raise UsageError(
            "--redo does only its list. Give --retry-errors or --prune in another run."
        )
    kept = {name.strip() for names in keep or () for name in names.split(",")} - {""}
    span, settings = gpu_span(gpus, workers, device), config_from(config, assignments)
    photos = Source.open(source, Columns(id_column, image_column, tuple(sorted(kept))))
    chosen = read_list(redo) if redo else None

    from sightread.actors.spotting import SaveDrawing
    from sightread.jobs.opening import Consent
    from sightread.pipelines import annotate as pipeline
    from sightread.pipelines.annotation_flow import Job

    job = Job(
        photos,
        Folder.at(out),
        settings,
        writer=SaveDrawing(Folder.at(draw), settings.limits) if draw else None,
        device=device.value,
        workers=workers,
        gpus=span,
        batch_size=batch_size,
        limit=limit,
        retry_errors=retry_errors,
        redo=chosen,
        prune=prune,
        consent=Consent(moved, "from now on" if switch_model else "this run" if redo else "no"),
    )
    outcome = pipeline.annotate(job, address)
    log.info(_summary(outcome, job.out.uri))
    if outcome.orphans:
        log.warning(
            "%s more rows are of photos that have left the source. --prune removes them.",
            f"{outcome.orphans:,}",
        )
    if limit and outcome.projection:
        log.info(outcome.projection)
    if redo and not outcome.new:
        log.info("A row is only redone with another model than the one that made it.")
    if outcome.progress.state != "finished":
        log.info("Run it without %s to do the rest.", "--redo" if redo else "--limit")
    if draw and outcome.new < outcome.progress.done:
        log.info("Only new photos are drawn. `sightread spot --draw` draws any.")


def _summary(outcome: "Outcome", out: str) -> str:
    progress = outcome.progress
    facts = [f"{outcome.new:,} new"]
    if (earlier := progress.done - outcome.new) > 0:
        facts.append(f"{earlier:,} from an earlier run")
    hint = " (see the error column, and --retry-errors)" if progress.failed else ""
    facts.append(f"{progress.failed:,} unreadable{hint}")
    if progress.gpu_hours:
        facts.append(f"{progress.gpu_hours:,.2f} GPU-hours")
    return f"{progress.done:,} photos are in {out}: {', '.join(facts)}."
