"""`sightread select`."""

import json
import logging
import sys
from typing import Annotated

from typer import Argument, Option

from sightread.cli.terminal import printable

log = logging.getLogger(__name__)


def select(
    results: Annotated[str, Argument(help="A job's folder, a Parquet file or JSON lines.")],
    words: Annotated[
        list[str] | None, Option("--word", help="A word or phrase, in any case. May be repeated.")
    ] = None,
    edits: Annotated[int, Option(min=0, help="Letters by which a --word may be misread.")] = 0,
    patterns: Annotated[
        list[str] | None,
        Option("--regex", help="A regular expression to find in a word. May be repeated."),
    ] = None,
    scripts: Annotated[
        list[str] | None, Option("--script", help="A script, such as Arabic. May be repeated.")
    ] = None,
    min_area: Annotated[float, Option(help="The least share of the photo that text covers.")] = 0,
    max_area: Annotated[float, Option(help="The most. 0 selects photos with no text.")] = 1,
    doubtful: Annotated[
        int | None, Option(min=1, metavar="N", help="Only the N photos that most need a human.")
    ] = None,
    as_json: Annotated[
        bool, Option("--json", help="Print a JSON line a photo, with the words that matched.")
    ] = False,
) -> None:
    """List the photos of a job that hold some text, or that most need checking."""
    from sightread.selecting.lists import as_line, locator
    from sightread.selecting.query import Query
    from sightread.selecting.query import select as run

    query = Query(words or (), edits, patterns or (), scripts or (), min_area, max_area, doubtful)
    locate, shown, count = locator(results), printable if sys.stdout.isatty() else str, 0
    for photo in run(results, query, details=as_json):
        location, count = locate(photo.image), count + 1
        if as_json:
            print(json.dumps({"image": photo.image, "location": location} | photo._asdict()))
        else:
            print(shown(as_line(location)))
    log.info("Photos selected: %d.", count)
