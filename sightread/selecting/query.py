"""Run a query over results, a batch at a time."""

import heapq
import logging
import re
import unicodedata
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from operator import attrgetter
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from sightread.core.arrays import Array
from sightread.errors import UsageError
from sightread.results.reading import read_tables
from sightread.results.store import shortfall
from sightread.selecting.matching import fitting_patterns, holding_words, in_scripts
from sightread.selecting.measures import DECIMALS, RecordBatch
from sightread.storage.files import Folder
from sightread.text.writing_systems import SCRIPTS

log = logging.getLogger(__name__)
KNOWN_SCRIPTS = (*SCRIPTS, "Mixed")


@dataclass(frozen=True)
class Query:
    """A photo needs any of `words` or `patterns`, any of `scripts`, and an area in range."""

    words: Sequence[str] = ()
    edits: int = 0
    patterns: Sequence[str] = ()
    scripts: Sequence[str] = ()
    min_area: float = 0
    max_area: float = 1
    doubtful: int | None = None  # of the photos that pass, only so many, the most doubtful first

    def __post_init__(self) -> None:
        if self.edits and not self.words:
            raise UsageError("--edits applies to --word. Give a word.")
        for word in self.words:
            if len(word.strip()) <= self.edits:
                raise UsageError(f"--word {word!r} must be longer than --edits, {self.edits}.")
        for script in self.scripts:
            if script.capitalize() not in KNOWN_SCRIPTS:
                known = ", ".join(KNOWN_SCRIPTS)
                raise UsageError(f"There is no script {script!r}. Choose from {known}.")
        if not 0 <= self.min_area <= self.max_area <= 1:
            raise UsageError("Areas are shares from 0 to 1, with --min-area up to --max-area.")
        self.compiled_patterns()

    def compiled_patterns(self) -> list[re.Pattern[str]]:
        try:
            return [re.compile(unicodedata.normalize("NFC", one)) for one in self.patterns]
        except re.error as error:
            raise UsageError(f"{error.pattern!r} is no regular expression: {error}.") from error

    def masks(self, batch: RecordBatch) -> list[Array]:
        """For each condition on instances, those that meet it."""
        texts = [holding_words(batch, self.words, self.edits)] if self.words else []
        texts += [fitting_patterns(batch, self.compiled_patterns())] if self.patterns else []
        masks = [np.any(texts, axis=0)] if texts else []
        scripts = {script.capitalize() for script in self.scripts}
        return masks + ([in_scripts(batch, scripts)] if scripts else [])

    def in_area(self, batch: RecordBatch) -> Array:
        if (self.min_area, self.max_area) == (0, 1):
            return np.ones(len(batch.table), bool)
        if (unknown := np.isnan(batch.areas)).any():
            image = batch.table["image"][int(unknown.argmax())]
            raise UsageError(f"The record of {image} has no width and height, so it has no area.")
        return (batch.areas >= self.min_area) & (batch.areas <= self.max_area)


class Selected(NamedTuple):
    image: str
    doubt: float
    area: float | None = None  # this and `matches` come only with `details`
    matches: Sequence[dict[str, Any]] = ()  # the instances that met a condition


def select(results: str | Path, query: Query, details: bool = False) -> Iterator[Selected]:
    """The photos that meet the query, in the results' order or by falling doubt."""
    found = _passing(results, query, details)
    if query.doubtful is None:
        return found
    return iter(heapq.nlargest(query.doubtful, found, key=attrgetter("doubt")))


def _passing(results: str | Path, query: Query, details: bool) -> Iterator[Selected]:
    tables, count, failed = read_tables(results), 0, 0
    if lacking := shortfall(Folder.at(results)):
        log.warning("%s is an unfinished job: %s.", results, lacking)
    for table in filter(len, tables):
        batch, sound = RecordBatch(table), table["error"].is_null().to_numpy()
        count, failed, masks = count + len(table), failed + (~sound).sum(), query.masks(batch)
        met = [sound, query.in_area(batch), *(batch.per_photo(mask) > 0 for mask in masks)]
        rows = np.flatnonzero(np.all(met, axis=0))
        columns = [table["image"].take(rows).to_pylist(), batch.doubts[rows].tolist()]
        yield from map(Selected, *columns, *(_details(batch, rows, masks) if details else ()))
    if not count:
        raise UsageError(f"{results} holds no results. Name a job's folder or JSON lines.")
    if failed:
        log.warning("Error records, which are never selected: %d.", failed)


def _details(batch: RecordBatch, rows: Array, masks: list[Array]) -> list[list[Any]]:
    """The areas and the matching instances of some rows."""
    areas = [
        None if np.isnan(area) else area for area in batch.areas[rows].round(DECIMALS).tolist()
    ]
    matches: dict[int, list[Any]] = {row: [] for row in rows.tolist()}
    chosen = np.flatnonzero(np.any(masks, axis=0) & np.isin(batch.rows, rows))
    for row, instance in zip(
        batch.rows[chosen], batch.instances.take(chosen).to_pylist(), strict=True
    ):
        matches[row].append(instance)
    return [areas, list(matches.values())]
