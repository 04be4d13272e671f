"""Cut the photos that a job has not met before into shards."""

import logging
import time
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from functools import cached_property

from sightread.core.threads import ordered_map
from sightread.jobs.index import Index, Met
from sightread.jobs.ledger import SHARD_PHOTOS, Ledger
from sightread.jobs.source import Source
from sightread.results.plan import Plan
from sightread.storage.listing import Listed
from sightread.storage.stamps import modified_in, size_in, stamp_of

log = logging.getLogger(__name__)
SECONDS_BETWEEN_LINES = 30


@dataclass
class Planner:
    source: Source
    ledger: Ledger
    enough: float  # new photos, at which it may stop
    new: int = 0
    repeated: int = 0
    stamps: dict[str, str] = field(default_factory=dict)  # of the tars and tables that it met
    changed: set[str] = field(default_factory=set)  # those that differ from the last search's
    logged: float = field(default_factory=time.monotonic)

    @cached_property
    def index(self) -> Index:
        """Built only when needed: unchanged tar and Parquet files are known by their stamps."""
        named = [shard for shard in self.ledger.shards if shard.kind != "tar"]
        return Index(name for shard in named for name in self.ledger.store.names(shard))

    def close(self) -> None:
        if "index" in vars(self):
            self.index.close()

    @property
    def has_enough(self) -> bool:
        return self.new >= self.enough

    def gather(self, names: list[str], **place: object) -> list[str]:
        """Make a shard of `names` if they fill one. Returns those that still wait."""
        if len(names) < SHARD_PHOTOS:
            return names
        self.add(names, **place)
        return []

    def add(self, names: list[str], **place: object) -> None:
        if names:
            self.ledger.add(sorted(names), **place)
        self.new += len(names)
        if time.monotonic() - self.logged > SECONDS_BETWEEN_LINES:
            log.info("Searching %s: %s new photos so far.", self.source.uri, f"{self.new:,}")
            self.logged = time.monotonic()

    def plan_files(self, found: Iterable[Listed]) -> None:
        names = list[str]()
        for name, stamp in found:
            if (met := self.index.meet(name, stamp)) is Met.NEW:
                names.append(name)
                names = self.gather(names, kind="files")
            self.repeated += met is Met.TWICE
            if self.has_enough:
                break
        self.add(names, kind="files")

    def compare(self, names: list[str], sizes: Mapping[str, int]) -> list[tuple[str, int]]:
        """Note the stamps of tars or tables, and which of those with known `sizes` have changed.

        Returns the new and the changed ones, with their sizes.
        """
        plan, names = self.ledger.plan, sorted(names)
        stamps = ordered_map(lambda name: stamp_of(self.source.root / name), names, 32)
        self.stamps |= zip(names, stamps, strict=True)
        for name in names:
            stamp = self.stamps[name]
            if name not in sizes:
                plan.stamps[name] = stamp
            elif sizes[name] != size_in(stamp) or has_changed(plan.stamps.get(name), stamp, plan):
                self.changed.add(name)
        return [
            (name, size_in(self.stamps[name]))
            for name in names
            if name not in sizes or name in self.changed
        ]

    def plan_archives(self, names: list[str]) -> None:
        known = {shard.file: shard.file_bytes for shard in self.ledger.shards if shard.file}
        for name, size in self.compare(names, known):
            if name not in known:
                self.ledger.add(kind="tar", file=name, file_bytes=size)


def has_changed(before: str | None, now: str, plan: Plan) -> bool:
    """Whether a file may differ from the one that had the stamp `before`."""
    if before is None:  # format 1 kept no stamps
        return not plan.moved and modified_in(now) > plan.unstamped_at
    return size_in(before) != size_in(now) if plan.moved else before != now
