"""`sightread redact`."""

import logging
import re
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
    config_from,
)
from sightread.errors import UsageError

if TYPE_CHECKING:
    from sightread.pipelines.annotate import Outcome
    from sightread.redacting.writer import Redactor

log = logging.getLogger(__name__)


def redact(
    source: SourceName,
    out: Annotated[str, Argument(help="A new folder for the copies.")],
    pattern: Annotated[
        list[str] | None,
        Option(
            metavar="REGEX",
            help="Cover only text that matches, in any case, and text that was not surely read. "
            "May be repeated.",
        ),
    ] = None,
    leave_unread: Annotated[
        bool, Option("--leave-unread", help="With --pattern, cover nothing but the matches.")
    ] = False,
    padding: Annotated[
        float | None, Option(min=0, max=10, help="The margin around text, in text heights.")
    ] = None,
    masks: Annotated[
        bool, Option("--masks", help="Write a PNG mask, white on text, in place of each photo.")
    ] = False,
    id_column: IdColumn = None,
    image_column: ImageColumn = None,
    retry_errors: RetryErrors = False,
    switch_model: SwitchModel = False,
    moved: Moved = False,
    limit: Limit = None,
    config: ConfigName = "default",
    assignments: Assignments = None,
    device: DeviceChoice = Device.auto,
    address: Address = None,
    gpus: Gpus = None,
    workers: Workers = None,
    batch_size: BatchSize = None,
) -> None:
    """Copy photos with their text covered, with Ray Data. Run it again to resume."""
    from sightread.config.loading import parse_overrides
    from sightread.jobs.source import Columns, Source
    from sightread.redacting.covering import Cover, for_redacting
    from sightread.redacting.writer import Redactor
    from sightread.storage.files import Folder

    if leave_unread and not pattern:
        raise UsageError("--leave-unread goes with --pattern. Without one, all text is covered.")
    patterns = [_compiled(text) for text in pattern or ()]
    span, settings = gpu_span(gpus, workers, device), config_from(config, assignments)
    if patterns and not (settings.reader or settings.script_readers):
        raise UsageError("--pattern needs a reader, and this config has none.")
    settings = for_redacting(settings, bool(patterns), parse_overrides(assignments or []))
    photos = Source.open(source, Columns(id_column, image_column))
    cover = Cover(patterns, not leave_unread, padding)
    redactor = Redactor(Folder.at(out), cover, settings.limits, masks, bool(id_column))
    redactor.check_place(photos.root)

    from sightread.jobs.opening import Consent
    from sightread.pipelines.annotate import annotate
    from sightread.pipelines.annotation_flow import Job
    from sightread.redacting.scales import UnmergedDetector

    job = Job(
        photos,
        redactor.job_folder,
        settings,
        writer=redactor,
        detector=None if patterns else UnmergedDetector,
        device=device.value,
        workers=workers,
        gpus=span,
        batch_size=batch_size,
        limit=limit,
        retry_errors=retry_errors,
        consent=Consent(moved, "from now on" if switch_model else "no"),
        kind="redacted photos",
        action="Redacting",
        options=redactor.options(),
        own=[redactor.out],
    )
    _report(annotate(job, address), redactor, bool(limit))


def _compiled(pattern: str) -> re.Pattern[str]:
    try:
        return re.compile(pattern, re.IGNORECASE)
    except re.error as error:
        raise UsageError(f"--pattern {pattern!r} is no regular expression: {error}.") from error


def _report(outcome: "Outcome", redactor: "Redactor", is_trial: bool) -> None:
    progress, what = outcome.progress, "masks" if redactor.masks else "redacted photos"
    log.info(f"{progress.done - progress.failed:,} {what} are in %s.", redactor.out.uri)
    if progress.failed:
        log.warning(
            f"{progress.failed:,} photos failed and were not copied. "
            "See the error column of the Parquet files in %s, and --retry-errors.",
            redactor.job_folder.uri,
        )
    if outcome.orphans:
        log.warning(f"{outcome.orphans:,} photos have left the source. Their copies stay.")
    if is_trial and outcome.projection:
        log.info(outcome.projection)
    if progress.state != "finished":
        log.info("Run it without --limit to do the rest.")
