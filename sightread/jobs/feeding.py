"""Read what is left of a shard, in batches. The same assignment always gives the same batches."""

from collections.abc import Iterator
from dataclasses import dataclass

import pyarrow as pa

from sightread.errors import UsageError
from sightread.imaging.limits import Limits
from sightread.jobs.archives import Member, members
from sightread.jobs.ledger import Shard
from sightread.jobs.rows import check_in_reach, failed, rows_of
from sightread.jobs.source import Source
from sightread.jobs.tables import PhotoTable

BATCH_BYTES = 64 * 2**20


@dataclass(frozen=True)
class Assignment:
    shard: Shard
    names: list[str]  # to do; or, in a tar, to pass over


def read_shard(source: Source, work: Assignment, size: int, limits: Limits) -> Iterator[pa.Table]:
    shard, names = work.shard, work.names
    if shard.file is None:
        for at in range(0, len(names), size):
            yield rows_of(names[at : at + size], location=names[at : at + size])
    elif shard.kind == "tar":
        yield from _gathered(members(source, shard.file, set(names), limits), size)
    else:
        yield from _from_table(source, shard, set(names), size)


def _gathered(found: Iterator[Member], size: int) -> Iterator[pa.Table]:
    while True:
        batch, held = [], 0
        for member in found:
            batch.append(member)
            held += len(member[1] or b"")
            if len(batch) == size or held > BATCH_BYTES:
                break
        if not batch:
            return
        images, contents, errors = map(list, zip(*batch, strict=True))
        yield rows_of(images, content=contents, error=errors)


def _from_table(source: Source, shard: Shard, left: set[str], size: int) -> Iterator[pa.Table]:
    assert shard.file and shard.row_groups  # noqa: PT018
    cause, groups = f"the row is no longer in {shard.file}", range(0)
    try:
        with PhotoTable.open(source, shard.file) as table:
            if (source.root / shard.file).size() == shard.file_bytes:
                groups = range(shard.row_groups[0], shard.row_groups[1] + 1)
            elif table.id:  # it was rewritten, and the rows may be anywhere
                groups = range(table.groups)
            for _, ids, batch in table.batches(groups, [table.image, *table.keep], size):
                if chosen := {name: row for row, name in enumerate(ids) if name in left}:
                    left -= chosen.keys()
                    yield table.rows(list(chosen), batch.take(list(chosen.values())))
                if not left:
                    return
    except UsageError as error:
        check_in_reach(source)
        cause = str(error)
    yield failed(rows_of(sorted(left)), cause)
