"""A job's records, each with the photo that it was made from, whatever the source."""

from collections.abc import Container, Iterator

import pyarrow as pa

from sightread.errors import PhotoError
from sightread.imaging.limits import Limits
from sightread.jobs.feeding import Work, read_shards
from sightread.jobs.fetching import FETCHING_THREADS, FetchPhotos
from sightread.jobs.ledger import Ledger
from sightread.jobs.rows import pending_and_settled
from sightread.jobs.source import Columns, Source
from sightread.jobs.units import Assignment, Request, read_together
from sightread.records import Result
from sightread.results.plan import Shard
from sightread.results.store import read_part
from sightread.results.tables import SCHEMA
from sightread.storage.files import Folder
from sightread.storage.manifests import read_manifest

Found = tuple[Result, bytes | PhotoError | None]  # an error record has no photo


def source_of(job: Folder, moved_to: str | None = None) -> Source:
    settings = (read_manifest(job) or {})["settings"]
    columns = Columns(settings["--id-column"], settings["--image-column"])
    return Source.open(moved_to or settings["source"], columns)


def originals(
    job: Folder, source: Source, limits: Limits, only: Container[str] | None = None
) -> Iterator[Found]:
    """All records, or `only` those of these images. Each shard and row group is read once."""
    fetch = FetchPhotos(source, limits)
    shards = [Request(shard=shard) for shard in Ledger.load(job).shards if shard.part_bytes]
    for group in read_together(shards):
        parts = [(one.shard, read_part(job, one.shard.part, SCHEMA)) for one in group]
        yield from _with_photos(parts, fetch, only)


def _with_photos(
    parts: list[tuple[Shard, pa.Table]], fetch: FetchPhotos, only: Container[str] | None
) -> Iterator[Found]:
    left, work = dict[str, tuple[pa.Table, int]](), list[Work]()

    def take(image: str) -> Result:
        part, row = left.pop(image)
        return Result.model_validate(part.slice(row, 1).to_pylist()[0])

    for shard, part in parts:
        work.append((shard, Assignment({})))
        facts = zip(part["image"].to_pylist(), part["error"].to_pylist(), strict=True)
        for row, (image, error) in enumerate(facts):
            if only is None or image in only:
                left[image] = part, row
                if error is None:
                    work[-1][1].wanted[image] = None
                else:
                    yield take(image), None
    for rows in read_shards(fetch.source, work, fetch.limits) if left else ():
        for batch in rows.to_batches(FETCHING_THREADS):
            found, lost = pending_and_settled(pa.table(batch))
            for photo in (*fetch(found).to_pylist(), *lost.to_pylist()):
                if photo["image"] in left:
                    error = photo["error"] and PhotoError(photo["error"])
                    yield take(photo["image"]), error or photo["content"]
    missing = PhotoError(f"it is not in {parts[0][0].file}")
    yield from ((take(image), missing) for image in list(left))
