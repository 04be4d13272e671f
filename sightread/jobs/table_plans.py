"""Plan the rows of Parquet files, and refuse ids and types that would spoil the result."""

import logging

import pyarrow as pa

from sightread.errors import UsageError, first_line
from sightread.jobs.index import Met
from sightread.jobs.ledger import SHARD_PHOTOS
from sightread.jobs.lists import check_reachable
from sightread.jobs.planner import Planner
from sightread.jobs.tables import PhotoTable

log = logging.getLogger(__name__)


def plan_tables(planner: Planner, names: list[str]) -> None:
    plan, started = planner.ledger.plan, any(shard.part_bytes for shard in planner.ledger.shards)
    for name, size in planner.compare(names, plan.tables):
        if planner.has_enough:
            break
        with PhotoTable.open(planner.source, name) as table:
            if plan.tables.get(name, size) != size and not table.id:
                raise UsageError(
                    f"{name} has changed, and without --id-column its rows are known only by "
                    "their place. Restore it, and put new photos in a new file."
                )
            _settle_types(planner, table, started)
            _plan_table(planner, table, size)
        plan.tables[name] = size
    if planner.repeated:
        log.info("%d rows have an id that an earlier run took.", planner.repeated)


def _settle_types(planner: Planner, table: PhotoTable, started: bool) -> None:
    before = planner.ledger.kept if planner.ledger.plan.tables else table.kept
    try:
        kept = pa.unify_schemas([before, table.kept], promote_options="permissive")
    except pa.ArrowException as error:
        raise UsageError(
            f"{table.name} differs from the other files: {first_line(error)}."
        ) from error
    if started and kept != before:
        new = next(new for new, old in zip(kept, before, strict=True) if new != old)
        raise UsageError(
            f"'{new.name}' is {new.type} in {table.name}, and {before.field(new.name).type} "
            "in the results so far. Cast it, or use a new folder."
        )
    planner.ledger.plan.kept = kept.serialize().to_pybytes()


def _plan_table(planner: Planner, table: PhotoTable, size: int) -> None:
    """A shard is whole row groups or a part of one, so that each group needs only one reader."""
    names, first, last, is_split = list[str](), 0, 0, False
    place = {"kind": "parquet", "file": table.name, "file_bytes": size}
    paths = [table.image] if table.holds_paths and not planner.ledger.shards else []
    for group, ids, batch in table.batches(range(table.groups), paths, SHARD_PHOTOS):
        if paths and not (names or planner.new) and (path := batch[table.image][0].as_py()):
            check_reachable(planner.source, path, table.name)
        if group != last:
            if is_split or len(names) + table.rows_in(group) > SHARD_PHOTOS:
                planner.add(names, **place, row_groups=(first, last))
                names = []
            last = group
        is_split = table.rows_in(group) > SHARD_PHOTOS
        for name in ids:
            if name is None or (met := planner.index.meet(name, table.name)) is Met.TWICE:
                fault = "empty" if name is None else f"{name!r} again"
                raise UsageError(
                    f"'{table.id}' is {fault} in a row "
                    f"of {table.name}. Name a column of unique ids with --id-column."
                )
            planner.repeated += met is Met.PLANNED
            if met is Met.NEW:
                first = first if names else group
                names.append(name)
                names = planner.gather(names, **place, row_groups=(first, group))
    planner.add(names, **place, row_groups=(first, last))
