"""After a search of the source, mark the planned photos that have changed or gone."""

import logging
from collections.abc import Sequence

from sightread.core.threads import ordered_map
from sightread.errors import PhotoError
from sightread.jobs.planner import Planner, has_changed
from sightread.jobs.shard_store import PhotoState, States
from sightread.jobs.source import Source
from sightread.results.plan import Plan, Shard
from sightread.storage.stamps import ABSENT, UNREACHABLE, size_in, stamp_of

log = logging.getLogger(__name__)
LOOKING_THREADS = 32


def mark_changes(planner: Planner, shards: Sequence[Shard]) -> None:
    """`shards` were planned before the search that `planner` has just finished."""
    ledger, plan, changed = planner.ledger, planner.ledger.plan, 0
    with ledger.editing_states() as replace:
        for shard in shards:
            if shard.kind == "tar" and not (_was_replaced(planner, shard) or shard.failed):
                continue
            before = ledger.store.states(shard)
            review = _reviewed_tar if shard.kind == "tar" else _reviewed
            if (states := review(planner, shard, before)) != before:
                replace(shard, states)
            changed += sum(state.status == "changed" for state in states.values())
        plan.stamps = dict.fromkeys(plan.stamps | plan.tables, ABSENT) | planner.stamps
        plan.moved = False
    if changed:
        log.info("%s photos may have changed. Those that have are done again.", f"{changed:,}")


def _was_replaced(planner: Planner, shard: Shard) -> bool:
    """Whether its tar or table has changed or gone since the last search."""
    if shard.file in planner.stamps:
        return shard.file in planner.changed
    return planner.ledger.plan.stamps.get(shard.file or "") != ABSENT


def _reviewed_tar(planner: Planner, shard: Shard, states: States) -> States:
    """Its photos are compared when it is read again."""
    assert shard.file
    was_unreadable = states.get(shard.file, PhotoState()).stamp == UNREACHABLE
    if shard.file not in planner.stamps:
        shard.photos = len(states)
        return {name: state._replace(status="gone") for name, state in states.items()}
    if not (was_unreadable or shard.file in planner.changed):
        return states
    shard.photos, shard.file_bytes = None, size_in(planner.stamps[shard.file])
    return {
        name: state if state.status == "gone" else state._replace(status="changed")
        for name, state in states.items()
    }


def _reviewed(planner: Planner, shard: Shard, before: States) -> States:
    """Compare loose photos, and those of a table, with what the search met."""
    states, known = dict(before), dict[str, str]()
    is_table = shard.kind == "parquet"
    if is_table and not _was_replaced(planner, shard):
        present = [name for name, state in states.items() if state.stamp is not None]
    else:
        present, shard.row_groups = [], None
        for name in planner.ledger.store.names(shard):
            was_met, note = planner.index.found(name)
            state = states.get(name, PhotoState(stamp=ABSENT))
            if is_table:  # its location may have changed with the table
                state = state._replace(stamp=None)
            if not was_met:
                states[name] = state._replace(status="gone")
            elif name in states and is_table and note == shard.file:
                states[name] = state._replace(status="changed")
            elif name in states and not is_table:
                present.append(name)
                known |= {name: note} if note else {}
    unknown = [name for name in present if name not in known]
    locations = [states[name].location or name for name in unknown]
    known |= zip(unknown, _stamps(planner.source, locations), strict=True)
    for name in present:
        states[name] = _compared(states[name], known[name], planner.ledger.plan)
    return states


def _stamps(source: Source, locations: list[str]) -> list[str]:
    def look(location: str) -> str:
        try:
            return stamp_of(source.locate(location))
        except PhotoError:
            return UNREACHABLE

    if source.root.is_local and not any("://" in location for location in locations):
        return list(map(look, locations))
    return list(ordered_map(look, locations, LOOKING_THREADS))


def _compared(state: PhotoState, stamp: str, plan: Plan) -> PhotoState:
    """The state of a photo that is still listed, and whose file now has this stamp."""
    if stamp == UNREACHABLE or (stamp == state.stamp and state.status == "current"):
        return state
    if stamp == ABSENT and state.stamp != ABSENT:
        return state._replace(status="gone")
    if has_changed(state.stamp, stamp, plan):
        return state._replace(status="changed")
    return state._replace(status="current", stamp=stamp)
