"""A job's records, each with the photo that it was made from, whatever the source."""

from collections.abc import Iterator

import pyarrow as pa

from sightread.errors import PhotoError
from sightread.imaging.limits import Limits
from sightread.jobs.feeding import Assignment, read_shard
from sightread.jobs.ledger import Ledger, Shard
from sightread.jobs.rows import FETCHING_THREADS, by_error, fetched
from sightread.jobs.source import Columns, Source
from sightread.records import Result
from sightread.results.store import read_part
from sightread.results.tables import SCHEMA
from sightread.storage.files import Folder
from sightread.storage.manifests import read_manifest

Found = tuple[Result, bytes | PhotoError | None]  # an error record has no photo


def source_of(job: Folder, moved_to: str | None = None) -> Source:
    settings = (read_manifest(job) or {})["settings"]
    columns = Columns(settings["--id-column"], settings["--image-column"])
    return Source.open(moved_to or settings["source"], columns)


def originals(job: Folder, source: Source, limits: Limits) -> Iterator[Found]:
    """Each shard is read once, in its own order."""
    for shard in Ledger.load(job).shards:
        if shard.done:
            yield from _of_shard(read_part(job, shard.part, SCHEMA), shard, source, limits)


def _of_shard(part: pa.Table, shard: Shard, source: Source, limits: Limits) -> Iterator[Found]:
    sound, flawed = by_error(part)
    yield from ((Result.model_validate(row), None) for row in flawed.to_pylist())
    left = {image: row for row, image in enumerate(sound["image"].to_pylist())}

    def take(image: str) -> Result:
        return Result.model_validate(sound.slice(left.pop(image), 1).to_pylist()[0])

    work = Assignment(shard, [] if shard.kind == "tar" else list(left))
    for batch in read_shard(source, work, FETCHING_THREADS, limits):
        found, lost = by_error(batch)
        for photo in (*fetched(found, source, limits).to_pylist(), *lost.to_pylist()):
            if photo["image"] in left:
                error = photo["error"] and PhotoError(photo["error"])
                yield take(photo["image"]), error or photo["content"]
    yield from ((take(image), PhotoError(f"it is not in {shard.file}")) for image in list(left))
