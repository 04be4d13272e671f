"""Read the Parquet parts in a job's folder, and tell whether they are the whole job."""

import json
from collections.abc import Iterator
from contextlib import suppress

import pyarrow as pa
from pyarrow import parquet

from sightread.errors import SightreadError, first_line
from sightread.results.plan import LEDGER, PROGRESS, Plan, parsed, part_sizes, read_plan
from sightread.results.tables import conformed
from sightread.storage.files import Folder
from sightread.storage.manifests import MANIFEST


def read_part(folder: Folder, name: str, schema: pa.Schema | None = None) -> pa.Table:
    """All of a part or, given a `schema`, those columns in those types."""

    def parse(content: bytes) -> pa.Table:
        try:
            file = parquet.ParquetFile(pa.BufferReader(content))
            table = file.read(schema and schema.names, use_threads=False)
            return conformed(table, schema) if schema else table
        except OSError as error:  # of the content, and not of the storage
            raise pa.ArrowInvalid(str(error)) from error

    try:
        return parsed(folder / name, parse)
    except pa.ArrowException as error:
        raise damaged_part(folder, name, error) from error


def damaged_part(folder: Folder, name: str, error: Exception) -> SightreadError:
    return SightreadError(
        f"{folder.uri}/{name} is damaged ({first_line(error)[:100]}). "
        "Delete it and annotate again to redo its photos."
    )


def _is_job(folder: Folder) -> bool:
    return (folder / LEDGER).exists() or (folder / MANIFEST).exists()


def read_parts(folder: Folder) -> Iterator[pa.Table]:
    """A job's own parts, and no file that was saved beside them. Of any other folder, all."""
    if not _is_job(folder):
        names = [
            name
            for name in folder.files()
            if name.endswith(".parquet") and not name.startswith(("_", "."))
        ]
    else:
        sizes, shards = part_sizes(folder), read_plan(folder).shards
        names = [shard.part for shard in shards if shard.part in sizes] if shards else sorted(sizes)
    return (read_part(folder, name) for name in names)


def shortfall(folder: Folder) -> str | None:
    """What a job lacks, such as "4 of 7 photos are done". None if it is whole, or is no job."""
    if folder.is_file() or not _is_job(folder):
        return None
    if not (plan := read_plan(folder)).shards:
        return f"its {LEDGER} is missing"
    sizes, done, total = part_sizes(folder), 0, 0
    for shard in plan.shards:
        rows = expected = shard.done + shard.orphans
        if shard.part not in sizes:
            rows = 0
        elif sizes[shard.part] != shard.part_bytes:
            rows = len(read_part(folder, shard.part, pa.schema([("image", pa.string())])))
        done += max(shard.done - max(expected - rows, 0), 0)
        total += max((shard.photos or 0) - shard.gone, shard.done)
    if any(shard.photos is None for shard in plan.shards) or not _searched(folder, plan):
        return f"{done:,} photos are done, and not all of the source has been read"
    return f"{done:,} of {total:,} photos are done" if done < total else None


def _searched(folder: Folder, plan: Plan) -> bool:
    if plan.searched is None and all(shard.finished for shard in plan.shards):
        with suppress(FileNotFoundError, ValueError):  # format 1 says so only here
            return bool(json.loads((folder / PROGRESS).read_bytes())["state"] == "finished")
    return plan.searched is not False and not plan.uncounted
