"""Merge the pieces that workers saved into the shards' parts."""

import json
import uuid
from collections.abc import Callable, Iterable, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from functools import partial
from typing import Any

import pyarrow as pa
from pyarrow import compute

from sightread.core.threads import ordered_map
from sightread.jobs.ledger import Ledger
from sightread.jobs.rounds import OPEN, SCRATCH, Round, delete
from sightread.jobs.rows import KEPT, with_columns
from sightread.jobs.shard_store import (
    PhotoState,
    States,
    count,
    packed,
    part_content,
    states_file,
    stored_name,
)
from sightread.results.plan import Shard
from sightread.storage.files import Folder, StoredFile
from sightread.storage.retries import with_retries

# Calls a function on each item, wherever it likes, and gives the outcomes.
Map = Callable[[Callable[[Any], Any], Sequence[Any]], Iterable[Any]]
in_this_process: Map = partial(ordered_map, threads=2)
PLACING_THREADS = 16


@dataclass
class Merged:
    """A shard's next counts, and its next files in the scratch folder."""

    shard: Shard
    new: int = 0  # rows
    declined: int = 0  # error rows that would have replaced good ones
    staged: dict[str, str] = field(default_factory=dict)  # by the name that each is to have


Report = Callable[[list[Merged]], None]  # is told of what has been saved


def begin_round(ledger: Ledger) -> Round:
    round = Round(ledger.store, uuid.uuid4().hex[:8], ledger.model)
    ledger.plan.round = round.name
    ledger.save()
    (round.folder / OPEN).write_bytes(b"")
    return round


def close_round(ledger: Ledger, report: Report = lambda merged: None) -> None:
    """Save what is left of the last round, also after a kill, and delete all scratch files."""
    name, scratch = ledger.plan.round, ledger.folder.child(SCRATCH)
    if name:
        round = Round(ledger.store, name, ledger.model)
        delete(round.folder / OPEN)
        save_pieces(ledger, round, report)
    ledger.plan.round = None
    ledger.save()
    with suppress(OSError):
        scratch.filesystem.delete_dir(scratch.path)


def save_pieces(
    ledger: Ledger, round: Round, report: Report, spread: Map = in_this_process
) -> None:
    """Bring the parts up to date. A piece goes only when the ledger counts its rows."""
    if not (pieces := round.pieces()):
        return
    work = [(ledger.shards[number].model_copy(), names) for number, names in pieces.items()]
    merged: list[Merged] = list(spread(partial(merge, round), work))
    ledger.verify()
    for one in ordered_map(partial(_put_in_place, round), merged, PLACING_THREADS):
        vars(ledger.shards[one.shard.number]).update(one.shard)
    report(merged)
    ledger.save()
    spent = [[*pieces[one.shard.number], *one.staged.values()] for one in merged]
    list(spread(round.discard, spent))


def _put_in_place(round: Round, merged: Merged) -> Merged:
    for name, staged in merged.staged.items():
        _move(round.folder / staged, round.store.folder, name)
    return merged


def _move(file: StoredFile, folder: Folder, name: str) -> None:
    """A bucket copies within itself, so no row passes through this process."""
    filesystem, target = folder.filesystem, (folder / name).path
    if folder.is_local:
        filesystem.create_dir(target.rpartition("/")[0])
    move = filesystem.move if folder.is_local else filesystem.copy_file
    with_retries(lambda: move(file.path, target), target)


def merge(round: Round, work: tuple[Shard, list[str]]) -> Merged:
    """Stage a shard's part with these pieces in it. Merging a piece twice changes nothing."""
    (shard, pieces), store = work, round.store
    merged, rows = Merged(shard), store.rows(shard)
    states, contents = store.states(shard, rows), None
    arrived = []
    for name in pieces:
        with suppress(FileNotFoundError):  # it was merged already
            content = (round.folder / name).read_bytes()
            if name.endswith(".json"):
                contents = json.loads(content)
            else:
                arrived.append(pa.ipc.open_stream(content).read_all())
    if arrived:
        rows = _with_new_rows(round, rows, pa.concat_tables(arrived), states, merged)
    if contents is not None:
        rows = _with_tar_contents(shard, rows, states, set(contents))
    part = part_content(rows)
    shard.part_bytes = len(part)
    count(shard, rows, states)
    for name, content in ((shard.part, part), (states_file(shard), packed(states))):
        merged.staged[name] = f"staged/{uuid.uuid4().hex}"
        (round.folder / merged.staged[name]).write_bytes(content)
    return merged


def _with_new_rows(
    round: Round, old: pa.Table, new: pa.Table, states: States, merged: Merged
) -> pa.Table:
    """Add or replace rows, and update their `states`. Ray may send a row twice."""
    sound = set(old["image"].filter(old["error"].is_null()).to_pylist())
    fresh, confirmed = list[int](), list[int]()
    facts = new.select(["image", "error", "unchanged", "stamp", "digest", "location"]).to_pydict()
    for row, (image, error, unchanged, stamp, digest, location) in enumerate(
        zip(*facts.values(), strict=True)
    ):
        before = states.get(image, PhotoState())
        if before.round == round.name or (unchanged and image not in sound):
            continue
        if error and image in sound and before.status == "current":
            states[image] = before._replace(round=round.name)
            merged.declined += 1
            continue
        (confirmed if unchanged else fresh).append(row)
        location = None if location == image else location
        states[image] = PhotoState("current", stamp, digest, location, round.name)
    merged.new = len(fresh)

    own = [stored_name(field.name) for field in round.store.kept]
    names = {KEPT + field.name: name for field, name in zip(round.store.kept, own, strict=True)}
    new = new.select([*old.column_names[: old.num_columns - len(own)], *names])
    new = new.rename_columns(old.column_names).cast(old.schema).unify_dictionaries()
    added, same = (new.take(pa.array(rows, pa.int64())) for rows in (fresh, confirmed))
    # A photo whose bytes are the same keeps its record, and takes the source's current columns.
    earlier = old.take(compute.index_in(same["image"], old["image"]))
    changed = pa.concat_tables([added, with_columns(earlier, same.select(own))])
    rest = old.filter(compute.invert(compute.is_in(old["image"], changed["image"])))
    return pa.concat_tables([rest, changed])


def _with_tar_contents(shard: Shard, rows: pa.Table, states: States, names: set[str]) -> pa.Table:
    """Now the tar's photos can be counted. A damaged one says nothing of those that it hides."""
    is_damaged = shard.file in names
    if not is_damaged:
        states.pop(shard.file or "", None)
        rows = rows.filter(compute.field("image") != shard.file)
    present = set(rows["image"].to_pylist())
    for name in states.keys() - names:
        stays = is_damaged and name in present and states[name].status != "gone"
        states[name] = states[name]._replace(status="current" if stays else "gone")
    shard.photos = len(names | states.keys())
    return rows
