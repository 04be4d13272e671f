"""Search a source for the photos that a job has to do."""

import logging
import math
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from contextlib import closing
from dataclasses import dataclass, field, replace

from sightread.errors import UsageError
from sightread.jobs.archives import is_archive
from sightread.jobs.changes import mark_changes
from sightread.jobs.fetching import check_in_reach
from sightread.jobs.ledger import Ledger
from sightread.jobs.lists import listed_photos
from sightread.jobs.planner import Planner
from sightread.jobs.source import Source
from sightread.jobs.table_plans import plan_tables
from sightread.storage.file_kinds import (
    PHOTO_SUFFIXES,
    announce_others,
    is_hidden,
    other_kind,
    suffix_of,
)
from sightread.storage.files import Folder
from sightread.storage.listing import Listed

log = logging.getLogger(__name__)
STRAY_FILES = 10  # with no known extension, that a folder of Parquet files may hold


def discover(
    source: Source, ledger: Ledger, own: Sequence[Folder] = (), enough: float = math.inf
) -> bool:
    """Plan new photos, up to about `enough`, and mark those that have changed or gone.

    Returns whether all of the source was searched. The job's `own` folders are no part of it.
    After an error, nothing new is planned.
    """
    if earlier := len(ledger.shards):
        check_in_reach(source)
    draft = replace(ledger, plan=ledger.plan.model_copy(deep=True))
    with closing(Planner(source, draft, enough)) as planner:
        file = source.file
        if file and not (is_archive(file) or suffix_of(file) in {".parquet", *PHOTO_SUFFIXES}):
            _plan_list(planner)
        else:
            root = f"{source.root.uri}/"
            inside = tuple(f"{one.uri}/".removeprefix(root) or "/" for one in own)
            _plan_folder(planner, (one for one in source.files() if not one[0].startswith(inside)))
        if not draft.shards:
            raise UsageError(f"{source.uri} holds no photos. Check the path.")
        ledger.plan = draft.plan
        ledger.plan.searched = not planner.has_enough
        if ledger.plan.searched:
            mark_changes(planner, ledger.shards[:earlier])
        else:
            ledger.save()
    return ledger.plan.searched


def _refuse_columns(source: Source) -> None:
    if source.columns:
        raise UsageError(
            f"{source.uri} holds no .parquet file, "
            "and --id-column, --image-column and --keep are for those."
        )


def _plan_list(planner: Planner) -> None:
    _refuse_columns(planner.source)
    planner.plan_files((name, None) for name in listed_photos(planner.source))
    if planner.repeated:
        log.info("%d lines of %s repeat an earlier one.", planner.repeated, planner.source.uri)


def _plan_folder(planner: Planner, files: Iterable[Listed]) -> None:
    source, ledger = planner.source, planner.ledger
    earlier, found = len(ledger.shards), _Found(bool(source.columns or ledger.plan.tables))
    planner.plan_files(found.photos_among(files))
    if found.tables and not (found.photos or found.archives or found.unknown > STRAY_FILES):
        del ledger.shards[earlier:]  # a README or the like, beside the tables
        planner.new = 0
        plan_tables(planner, found.tables)
        found.others["without a known extension"] = found.unknown
    else:
        _refuse_columns(source)
        planner.plan_archives(found.archives)
        found.others[".parquet"] += len(found.tables)
    announce_others(source.uri, +found.others)


@dataclass
class _Found:
    """The files of a folder, by kind. Photos stream through, and only the rest is held."""

    only_tables: bool
    photos: int = 0
    unknown: int = 0  # tried as photos too
    archives: list[str] = field(default_factory=list)
    tables: list[str] = field(default_factory=list)
    others: Counter[str] = field(default_factory=Counter)

    def photos_among(self, files: Iterable[Listed]) -> Iterator[Listed]:
        for name, stamp in files:
            kind, suffix = other_kind(name), suffix_of(name)
            if kind == ".parquet" and "/_" not in f"/{name}":
                self.tables.append(name)
            elif is_archive(name) and not is_hidden(name) and not self.only_tables:
                self.archives.append(name)
            elif kind or self.only_tables:
                self.others[kind or suffix or "without an extension"] += 1
            else:
                self.photos += suffix in PHOTO_SUFFIXES
                self.unknown += suffix not in PHOTO_SUFFIXES
                yield name, stamp
