"""Search a source for photos that the job has not planned yet, and cut them into shards."""

import logging
import math
import time
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from dataclasses import dataclass, field
from functools import cached_property

import pyarrow as pa

from sightread.errors import UsageError, first_line
from sightread.jobs.archives import is_archive
from sightread.jobs.index import Index, Met
from sightread.jobs.ledger import SHARD_PHOTOS, Ledger
from sightread.jobs.lists import check_reachable, listed_photos
from sightread.jobs.source import Source
from sightread.jobs.tables import PhotoTable
from sightread.sources import (
    PHOTO_SUFFIXES,
    Folder,
    announce_others,
    is_hidden,
    other_kind,
    suffix_of,
)

log = logging.getLogger(__name__)
SECONDS_BETWEEN_LINES = 30
STRAY_FILES = 10  # with no known extension, that a folder of Parquet files may hold


def discover(
    source: Source, ledger: Ledger, own: Sequence[Folder] = (), enough: float = math.inf
) -> bool:
    """Whether all of the source was searched: it may stop at `enough` new photos.

    The job's `own` folders are no part of the source. After an error, nothing new is planned.
    """
    draft = Ledger(ledger.folder, ledger.plan.model_copy(deep=True), ledger.verify)
    with closing(_Search(source, draft, enough)) as search:
        search.run([folder.uri + "/" for folder in own])
    if not draft.shards:
        raise UsageError(f"{source.uri} holds no photos. Check the path.")
    if draft.plan != ledger.plan:
        draft.save()
        ledger.plan = draft.plan
    return search.new < enough


@dataclass
class _Search:
    source: Source
    ledger: Ledger
    enough: float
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

    def run(self, own: list[str]) -> None:
        source, file = self.source, self.source.file
        if file and not (is_archive(file) or suffix_of(file) in {".parquet", *PHOTO_SUFFIXES}):
            self._no_columns()
            self._plan_files(listed_photos(source), listed=True)
            if self.repeated:
                log.info("%d lines of %s repeat an earlier one.", self.repeated, source.uri)
            return

        archives, tables, others = list[str](), list[str](), Counter[str]()
        earlier, loose, sure = len(self.ledger.shards), 0, False
        tabular = bool(source.columns or self.ledger.plan.tables)

        def photos() -> Iterator[str]:
            nonlocal loose, sure
            inner = tuple(uri.removeprefix(source.root.uri + "/") for uri in own)
            for name in source.files():
                if name.startswith(inner):
                    continue
                kind = other_kind(name)
                if kind == ".parquet" and "/_" not in f"/{name}":
                    tables.append(name)
                elif is_archive(name) and not is_hidden(name) and not tabular:
                    archives.append(name)
                elif kind or tabular:
                    others[kind or suffix_of(name) or "without an extension"] += 1
                else:
                    loose, sure = loose + 1, sure or suffix_of(name) in PHOTO_SUFFIXES
                    yield name

        self._plan_files(photos())
        if tables and not (sure or archives or loose > STRAY_FILES):
            del self.ledger.shards[earlier:]  # a README or the like, beside the tables
            self.new = 0
            others += Counter({"without a known extension": loose})
            self._plan_tables(sorted(tables))
        else:
            self._no_columns()
            others += Counter({".parquet": len(tables)})
            self._plan_archives(sorted(archives))
        announce_others(source.uri, others)

    def _no_columns(self) -> None:
        if self.source.columns:
            raise UsageError(
                f"{self.source.uri} holds no .parquet file, "
                "and --id-column, --image-column and --keep are for those."
            )

    def _add(self, names: list[str], **fields: object) -> None:
        self.ledger.add(names, **fields)
        self.new += len(names)
        if time.monotonic() - self.logged > SECONDS_BETWEEN_LINES:
            log.info("Searching %s: %s new photos so far.", self.source.uri, f"{self.new:,}")
            self.logged = time.monotonic()

    def _plan_files(self, found: Iterable[str], listed: bool = False) -> None:
        names = list[str]()
        for name in found:
            if (met := self.index.meet(name)) is Met.NEW:
                if listed and not names and not self.ledger.shards:
                    check_reachable(self.source, name, self.source.uri)
                names.append(name)
            self.repeated += met is Met.TWICE
            if len(names) == SHARD_PHOTOS:
                self._add(sorted(names), kind="files")
                names = []
                if self.new >= self.enough:
                    return
        if names:
            self._add(sorted(names), kind="files")

    def _sizes(self, names: list[str]) -> Iterable[tuple[str, int]]:
        with ThreadPoolExecutor(32) as threads:
            sizes = list(threads.map(lambda name: (self.source.root / name).size(), names))
        return zip(names, sizes, strict=True)

    def _plan_archives(self, names: list[str]) -> None:
        known = {shard.file: shard for shard in self.ledger.shards}
        for name, size in self._sizes(names):
            if name not in known:
                self.ledger.add(kind="tar", file=name, file_bytes=size)
            elif known[name].file_bytes != size:  # it is read again, for the keys that are new
                known[name].file_bytes, known[name].photos = size, None

    def _plan_tables(self, names: list[str]) -> None:
        plan, started = self.ledger.plan, any(shard.done for shard in self.ledger.shards)
        for name, size in self._sizes(names):
            if plan.tables.get(name) == size or self.new >= self.enough:
                continue
            with PhotoTable.open(self.source, name) as table:
                if name in plan.tables and not table.id:
                    raise UsageError(
                        f"{name} has changed, and without --id-column its rows are known only by "
                        "their place. Restore it, and put new photos in a new file."
                    )
                self._settle_types(table, started)
                self._plan_table(table, size)
            plan.tables[name] = size
        if self.repeated:
            log.info("%d rows have an id that an earlier run took.", self.repeated)

    def _settle_types(self, table: PhotoTable, started: bool) -> None:
        before = self.ledger.kept if self.ledger.plan.tables else table.kept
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
        self.ledger.plan.kept = kept.serialize().to_pybytes()

    def _plan_table(self, table: PhotoTable, size: int) -> None:
        names, first, group = list[str](), 0, 0
        place = {"kind": "parquet", "file": table.name, "file_bytes": size}
        paths = [table.image] if table.holds_paths and not self.ledger.shards else []
        for group, ids, batch in table.batches(range(table.groups), paths, SHARD_PHOTOS):
            if paths and not names and (path := batch[table.image][0].as_py()):
                check_reachable(self.source, path, table.name)
            for name in ids:
                if name is None or (met := self.index.meet(name)) is Met.TWICE:
                    fault = "empty" if name is None else f"{name!r} again"
                    raise UsageError(
                        f"'{table.id}' is {fault} in a row "
                        f"of {table.name}. Name a column of unique ids with --id-column."
                    )
                self.repeated += met is Met.PLANNED
                if met is Met.NEW:
                    first = first if names else group
                    names.append(name)
                if len(names) == SHARD_PHOTOS:
                    self._add(names, **place, row_groups=(first, group))
                    names = []
        if names:
            self._add(names, **place, row_groups=(first, group))
