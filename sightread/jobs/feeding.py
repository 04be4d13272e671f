"""Read a unit of work into rows of photos. The same unit always gives the same rows."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from functools import partial

import pyarrow as pa

from sightread.errors import UsageError
from sightread.imaging.limits import Limits
from sightread.jobs.archives import Member, members
from sightread.jobs.fetching import check_in_reach
from sightread.jobs.rounds import Round
from sightread.jobs.rows import KEPT, failed, pending_and_settled, rows_of, with_values
from sightread.jobs.shard_store import packed, unpacked
from sightread.jobs.source import Source
from sightread.jobs.tables import PhotoTable
from sightread.jobs.units import (
    USUAL_PHOTO_BYTES,
    Assignment,
    Request,
    Unit,
    assignment,
    read_together,
)
from sightread.results.plan import Shard

ROWS_AT_ONCE = 32  # that hold their photos' bytes
UNITS_IN_A_SAMPLE = 8
BYTES_AT_ONCE = 32 * 2**20
Work = tuple[Shard, Assignment]


def read_unit(unit: Unit, source: Source, round: Round, limits: Limits) -> Iterator[pa.Table]:
    """All of its tables have the same columns and types."""
    round.check_open()
    left = unit.limit
    for group in read_together(unit.requests):
        work = [(request.shard, _fixed_assignment(round, request)) for request in group]
        at_the_end = partial(round.save_contents, group[0].shard.number)
        for rows in read_shards(source, work, limits, at_the_end):
            for field in round.store.kept:
                name = KEPT + field.name
                values = rows[name] if name in rows.column_names else pa.nulls(len(rows))
                rows = rows.select([other for other in rows.column_names if other != name])
                rows = rows.append_column(name, values.cast(field.type))
            if left is not None and len(rows) > left:
                yield from [rows.slice(0, left)] if left else []
                return
            left = None if left is None else left - len(rows)
            yield rows


def bytes_per_row(units: Sequence[Unit], source: Source, round: Round, limits: Limits) -> float:
    """The mean of the first rows in these units' files, whether they are still to do or not."""
    rows = size = 0
    for shard in (unit.requests[0].shard for unit in units[:UNITS_IN_A_SAMPLE]):
        if shard.kind == "parquet":
            sample = _first_rows(source, shard)
        else:
            names = round.store.names(shard)[:ROWS_AT_ONCE] if shard.kind == "files" else []
            work = [(shard, Assignment(dict.fromkeys(names), settled={}))]
            sample = next(read_shards(source, work, limits), rows_of([]))
        pending, _ = pending_and_settled(sample)
        rows, size = rows + len(pending), size + pending.nbytes
        if rows >= ROWS_AT_ONCE:
            break
    return size / rows if rows else USUAL_PHOTO_BYTES


def _first_rows(source: Source, shard: Shard) -> pa.Table:
    with suppress(UsageError), PhotoTable.open(source, shard.file or "") as table:
        columns = [table.image, *table.keep]
        for _, ids, batch in table.batches(range(table.groups), columns, ROWS_AT_ONCE):
            return table.rows(ids, batch)
    return rows_of([])


def _fixed_assignment(round: Round, request: Request) -> Assignment:
    """It is stored, since Ray needs the same rows from a repeated task while the part grows."""
    file = round.folder / f"assignments/{request.shard.number}"
    if request.shard.part_bytes and file.exists():
        return Assignment(*unpacked(file.read_bytes()))
    work = assignment(round.store, request, round.model)
    if request.shard.part_bytes:
        file.write_bytes(packed([work.wanted, work.settled]))
    return work


def read_shards(
    source: Source,
    work: Sequence[Work],
    limits: Limits,
    at_the_end: Callable[[list[str]], None] = lambda names: None,
) -> Iterator[pa.Table]:
    """The wanted photos of one shard, or of several in one Parquet file.

    When a tar has been read, `at_the_end` gets the names of all its photos.
    """
    shard, first = work[0]
    if shard.kind == "parquet":
        yield from _from_table(source, work)
    elif shard.kind == "tar":
        assert shard.file
        names = list[str]()
        for batch in _batches(members(source, shard.file, first.wants, limits, names)):
            images, contents, errors, stamps = map(list, zip(*batch, strict=True))
            known = [first.wanted.get(image) for image in images]
            columns = {"content": contents, "error": errors, "stamp": stamps, "digest": known}
            yield rows_of(images, shard.number, **columns)
        at_the_end(names)
    elif names := list(first.wanted):
        yield rows_of(names, shard.number, location=names, digest=list(first.wanted.values()))


def _batches(found: Iterator[Member]) -> Iterator[list[Member]]:
    batch, held = [], 0
    for member in found:
        batch.append(member)
        held += len(member.content or b"")
        if len(batch) == ROWS_AT_ONCE or held > BYTES_AT_ONCE:
            yield batch
            batch, held = [], 0
    if batch:
        yield batch


def _from_table(source: Source, work: Sequence[Work]) -> Iterator[pa.Table]:
    shards = [shard for shard, _ in work]
    left = {name: (shard.number, old) for shard, one in work for name, old in one.wanted.items()}
    file, cause = shards[0].file or "", f"the row is no longer in {shards[0].file}"

    def placed(rows: pa.Table) -> pa.Table:
        numbers, digests = zip(*map(left.pop, rows["image"].to_pylist()), strict=True)
        return with_values(rows, shard=numbers, digest=digests)

    try:
        with PhotoTable.open(source, file) as table:
            size = 1024 if table.holds_paths else ROWS_AT_ONCE
            groups = _row_groups(table, shards, (source.root / file).size()) if left else []
            for _, ids, batch in table.batches(groups, [table.image, *table.keep], size):
                if chosen := {name: row for row, name in enumerate(ids) if name in left}:
                    yield placed(table.rows(list(chosen), batch.take(list(chosen.values()))))
                if not left:
                    return
    except UsageError as error:
        check_in_reach(source)
        cause = str(error)
    if left:
        yield placed(failed(rows_of(sorted(left)), cause))


def _row_groups(table: PhotoTable, shards: list[Shard], file_bytes: int) -> list[int]:
    """The planned ones first. If the file was rewritten, rows that have ids may be in any other."""
    spans = [shard.row_groups for shard in shards if shard.row_groups]
    planned = {group for first, last in spans for group in range(first, last + 1)}
    if not table.id and file_bytes != shards[0].file_bytes:
        return []
    return sorted(range(table.groups), key=lambda group: group not in planned)
