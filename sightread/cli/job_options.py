"""The options of the commands that run as a job: `annotate` and `redact`."""

import re
from typing import Annotated

from typer import Argument, Option

from sightread.cli.options import Device
from sightread.errors import UsageError

SourceName = Annotated[
    str,
    Argument(
        help="A folder, a quoted pattern or one file, on disk or in a bucket: "
        "photos, tar shards, Parquet, or a list of paths."
    ),
]
IdColumn = Annotated[
    str | None, Option(metavar="NAME", help="The Parquet column that names each photo.")
]
ImageColumn = Annotated[
    str | None, Option(metavar="NAME", help="The Parquet column of image bytes or paths.")
]
RetryErrors = Annotated[bool, Option("--retry-errors", help="Redo the photos that failed.")]
Moved = Annotated[bool, Option("--moved", help="SOURCE is the job's source, in a new place.")]
SwitchModel = Annotated[
    bool,
    Option("--switch-model", help="Go on with other settings or weights. What is done stays."),
]
Limit = Annotated[
    int | None, Option(min=1, metavar="N", help="Do N photos, and project the cost of a million.")
]
Gpus = Annotated[
    str | None, Option(metavar="MIN:MAX", help="Grow and shrink between so many GPUs.")
]
Workers = Annotated[int | None, Option(min=1, help="Actors. Default: what the machines hold.")]
BatchSize = Annotated[int | None, Option(min=1, help="Photos that an actor takes at once.")]


def gpu_span(text: str | None, workers: int | None, device: Device) -> tuple[int, int] | None:
    """Parse --gpus. At least one actor always runs, so a MIN of 0 counts as 1."""
    if not text:
        return None
    if workers or device in (Device.cpu, Device.mps):
        raise UsageError(f"--gpus does not go with {'--workers' if workers else 'that --device'}.")
    found = re.fullmatch(r"\s*(?:(\d+)\s*:)?\s*(\d+)\s*", text)
    if not found or not 0 < max(int(found[1] or 1), 1) <= int(found[2]):
        raise UsageError(f"--gpus takes MIN:MAX, such as 2:16, or one number, and not {text!r}.")
    return max(int(found[1] or found[2]), 1), int(found[2])
