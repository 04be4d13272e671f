"""`sightread export`."""

import logging
from enum import StrEnum
from typing import Annotated

from typer import Argument, Option

log = logging.getLogger(__name__)


class Format(StrEnum):
    icdar2015 = "icdar2015"
    polygons = "polygons"
    coco = "coco"
    mmocr = "mmocr"
    paddleocr = "paddleocr"
    labelme = "labelme"
    labelstudio = "labelstudio"
    jsonl = "jsonl"
    csv = "csv"
    text = "text"
    hocr = "hocr"
    crops = "crops"


def export(
    results: Annotated[str, Argument(help="A job's folder, a Parquet file or JSON lines.")],
    out: Annotated[str, Argument(help="A new or empty folder, or its s3:// or gs:// address.")],
    form: Annotated[Format, Option("--format", case_sensitive=False, help="What to write.")],
    photos: Annotated[
        str | None, Option(metavar="DIR", help="Where the photos are. Default: the job's source.")
    ] = None,
    prefix: Annotated[
        str | None, Option(help="Goes before each photo's name: a folder or a URL, with its slash.")
    ] = None,
    assume_upright: Annotated[
        bool, Option("--assume-upright", help="Do not open the photos to see their EXIF rotation.")
    ] = False,
    only: Annotated[
        str | None,
        Option(metavar="LIST", help="A file that names a photo a line, as select prints."),
    ] = None,
    partial: Annotated[
        bool, Option("--partial", help="Export what there is of a job that is not whole.")
    ] = False,
    detection_only: Annotated[
        bool, Option("--detection-only", help="Write every polygon, read or not, with no text.")
    ] = False,
) -> None:
    """Write results in a format that another tool reads."""
    from sightread.exporting.export import export as write
    from sightread.storage.files import Folder

    count = write(
        results,
        out,
        form.value,
        photos,
        prefix,
        assume_upright,
        only=only,
        partial=partial,
        detection_only=detection_only,
    )
    log.info("Photos written to %s as %s: %d.", Folder.at(out).uri, form.value, count)
