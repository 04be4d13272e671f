"""Lists of photos, one a line: what `select` prints and `export --only` reads."""

import logging
import os
from collections.abc import Callable
from pathlib import Path

from sightread.errors import UsageError
from sightread.jobs.lists import read_list
from sightread.jobs.originals import source_of
from sightread.results.plan import LEDGER, read_plan
from sightread.results.reading import read_tables
from sightread.storage.files import Folder

log = logging.getLogger(__name__)


def locator(results: str | Path) -> Callable[[str], str]:
    """Maps a record's `image` to its full path or URI, in a job of files. Other names stay."""
    job = Folder.at(results)
    if job.is_file() or not (job / LEDGER).exists():
        return str
    if any(shard.kind != "files" for shard in read_plan(job).shards):
        return str
    try:
        root = source_of(job).root.uri
    except (UsageError, OSError):
        log.warning("The source of %s is out of reach, so photos are named as in it.", results)
        return str
    return lambda image: image if "://" in image or os.path.isabs(image) else f"{root}/{image}"  # noqa: PTH117


def as_line(name: str) -> str:
    """The line from which `names_in` gives this name back."""
    if "\n" in name or "\r" in name:
        raise UsageError(f"A list cannot hold the name {name!r}. Rename the photo, or use --json.")
    return f'"{name}"' if name != name.strip() or name.startswith('"') else name


def images_listed(list_file: str | Path, results: str | Path) -> set[str]:
    """The `image` of each record that a list names, by that or by its full path."""
    listed, locate = dict.fromkeys(read_list(str(list_file))), locator(results)
    found = {
        name: image
        for table in read_tables(results)
        for image in table["image"].to_pylist()
        for name in (image, locate(image))
        if name in listed
    }
    unknown = [name for name in listed if name not in found]
    if not found:
        example = f", such as {unknown[0]}" if unknown else ""
        raise UsageError(f"{results} has none of the photos in {list_file}{example}.")
    if unknown:
        log.warning("Listed photos with no record: %d, such as %s.", len(unknown), unknown[0])
    return set(found.values())
