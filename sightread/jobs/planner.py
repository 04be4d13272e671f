"""Cut the photos that a job has not met before into shards."""

import logging
import time
from collections.abc import Iterable
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field
from functools import cached_property

from sightread.jobs.index import Index, Met
from sightread.jobs.ledger import SHARD_PHOTOS, Ledger
from sightread.jobs.source import Source

log = logging.getLogger(__name__)
SECONDS_BETWEEN_LINES = 30


@dataclass
class Planner:
    source: Source
    ledger: Ledger
    enough: float  # new photos, at which it may stop
    new: int = 0
    repeated: int = 0
    logged: float = field(default_factory=time.monotonic)

    @cached_property
    def index(self) -> Index:
        """Built only when needed: unchanged tar and Parquet files are known by their sizes."""
        named = [shard for shard in self.ledger.shards if shard.kind != "tar"]
        return Index(name for shard in named for name in self.ledger.names(shard))

    def close(self) -> None:
        if "index" in vars(self):
            self.index.close()

    @property
    def has_enough(self) -> bool:
        return self.new >= self.enough

    def gather(self, names: list[str], **place: object) -> list[str]:
        """Makes a shard of `names` once they fill one. Returns those that still wait."""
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

    def plan_files(self, found: Iterable[str]) -> None:
        names = list[str]()
        for name in found:
            if (met := self.index.meet(name)) is Met.NEW:
                names.append(name)
                names = self.gather(names, kind="files")
            self.repeated += met is Met.TWICE
            if self.has_enough:
                break
        self.add(names, kind="files")

    def sizes(self, names: list[str]) -> Iterable[tuple[str, int]]:
        with ThreadPoolExecutor(32) as threads:
            sizes = list(threads.map(lambda name: (self.source.root / name).size(), names))
        return sorted(zip(names, sizes, strict=True))

    def plan_archives(self, names: list[str]) -> None:
        known = {shard.file: shard for shard in self.ledger.shards}
        for name, size in self.sizes(names):
            if name not in known:
                self.ledger.add(kind="tar", file=name, file_bytes=size)
            elif known[name].file_bytes != size:  # it is read again, for the keys that are new
                known[name].file_bytes, known[name].photos = size, None
