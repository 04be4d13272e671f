"""The driver's record of a job: its plan, kept in step with the parts."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass

import pyarrow as pa
from pyarrow import compute

from sightread.core.threads import ordered_map
from sightread.errors import SightreadError
from sightread.jobs.column_types import storable_schema
from sightread.jobs.shard_store import (
    ShardStore,
    States,
    count,
    names_file,
    packed,
    part_content,
    states_file,
)
from sightread.results.plan import LEDGER, Plan, Shard, part_sizes, read_plan
from sightread.storage.files import Folder

__all__ = ["LEDGER", "SHARD_PHOTOS", "Ledger"]

SHARD_PHOTOS = 10_000
REWRITING_THREADS = 4


@dataclass
class Ledger:
    folder: Folder
    plan: Plan
    verify: Callable[[], None]  # that this is still the only writer
    model: str = ""  # the id of the settings that this run's rows are made with

    @classmethod
    def load(cls, folder: Folder, verify: Callable[[], None] = lambda: None) -> "Ledger":
        """The parts are the truth: a shard is counted again if its part is not as it was."""
        ledger, sizes = cls(folder, read_plan(folder), verify), part_sizes(folder)
        for shard in ledger.shards:
            size = sizes.pop(shard.part, 0)
            if size != shard.part_bytes or ledger.plan.uncounted:
                shard.part_bytes = size
                ledger.recount(shard)
        ledger.plan.uncounted = False
        if sizes:
            raise SightreadError(
                f"{folder.uri}/{LEDGER} does not know {min(sizes)}. "
                "Restore that file, or move the part away."
            )
        return ledger

    @property
    def shards(self) -> list[Shard]:
        return self.plan.shards

    @property
    def kept(self) -> pa.Schema:
        return storable_schema(pa.ipc.read_schema(pa.py_buffer(self.plan.kept)))

    @property
    def store(self) -> ShardStore:
        return ShardStore(self.folder, self.kept, self.plan.first_model)

    def write(self, name: str, content: bytes) -> None:
        self.verify()
        (self.folder / name).write_bytes(content)

    def save(self) -> None:
        self.write(LEDGER, self.plan.model_dump_json().encode())

    def add(self, names: Sequence[str] | None = None, **fields: object) -> None:
        """Plan a new shard, which counts once the ledger is saved."""
        number, photos = len(self.shards), None if names is None else len(names)
        if names is not None:
            self.write(names_file(number), packed(names))
        self.shards.append(Shard.model_validate({"number": number, "photos": photos, **fields}))

    def recount(self, shard: Shard) -> None:
        rows = self.store.errors(shard)
        count(shard, rows, self.store.states(shard, rows))

    @contextmanager
    def editing_states(self) -> Iterator[Callable[[Shard, States], None]]:
        """Yields a function that replaces a shard's states. A kill leaves no wrong count."""

        def replace(shard: Shard, states: States) -> None:
            if not self.plan.uncounted:
                self.plan.uncounted = True
                self.save()
            self.write(states_file(shard), packed(states))
            count(shard, self.store.errors(shard), states)

        yield replace
        self.plan.uncounted = False
        self.save()

    def prune(self) -> int:
        """Remove the rows of photos that have left the source, and return their number."""
        orphans = sum(shard.orphans for shard in self.shards)
        self._rewrite([shard for shard in self.shards if shard.orphans], without_orphans=True)
        return orphans

    def trace(self, first_model: str) -> None:
        """Give every part the column that names each row's model, so that they read as one."""
        if not self.plan.traced:
            self.plan.first_model = first_model
            self.save()
            self._rewrite([shard for shard in self.shards if shard.part_bytes])
            self.plan.traced = True
            self.save()

    def _rewrite(self, shards: list[Shard], without_orphans: bool = False) -> None:
        def rewrite(shard: Shard) -> None:
            rows = self.store.rows(shard)
            if without_orphans:
                states = self.store.states(shard, rows).items()
                gone = pa.array([name for name, state in states if state.status == "gone"], "str")
                rows = rows.filter(compute.invert(compute.is_in(rows["image"], gone)))
            self.write(shard.part, content := part_content(rows))
            shard.part_bytes = len(content)
            shard.orphans *= not without_orphans

        list(ordered_map(rewrite, shards, REWRITING_THREADS))
        self.save()
