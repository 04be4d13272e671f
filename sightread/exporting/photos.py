"""The photos that results were made from."""

import posixpath
from collections.abc import Container, Iterator
from dataclasses import dataclass
from pathlib import Path

from sightread.core.threads import ordered_map
from sightread.errors import PhotoError, UsageError
from sightread.imaging.limits import DEFAULT_LIMITS, Limits
from sightread.imaging.loading import read_file
from sightread.jobs.originals import Found, originals, source_of
from sightread.jobs.source import Source
from sightread.records import Result
from sightread.results.plan import LEDGER, read_plan
from sightread.results.reading import read_results
from sightread.storage.files import Folder, StoredFile

PHOTOS_AT_ONCE = 16


def records(results: str | Path, only: Container[str] | None) -> Iterator[Result]:
    return (one for one in read_results(results) if only is None or one.image in only)


@dataclass(frozen=True)
class PhotoFinder:
    folder: Folder | None  # without one, a name is a path on this machine, as `spot` prints it
    limits: Limits = DEFAULT_LIMITS
    source: Source | None = None  # of a job, whose shards say where in it each photo is

    @classmethod
    def of(cls, results: str | Path, given: str | Path | None, limits: Limits) -> "PhotoFinder":
        job = Folder.at(results)
        if job.is_file() or not (job / LEDGER).exists():
            return cls(Folder.open(given) if given else None, limits)
        try:
            source = source_of(job, str(given) if given else None)
        except UsageError:
            if given:
                raise
            return cls(None, limits)
        by_name = given and all(shard.kind == "files" for shard in read_plan(job).shards)
        return cls(source.root, limits, None if by_name else source)

    def file(self, name: str) -> StoredFile:
        """The file of a record's `image`. If there is a folder, the file is inside it."""
        if "\0" in name or (self.folder is None and not Path(name).is_file()):
            raise PhotoError("there is no such file")
        if self.folder is None:
            return Folder.at(Path(name).absolute().parent) / Path(name).name
        parts = [part for part in posixpath.normpath(name).split("/") if part not in ("", "..")]
        own, is_rooted = posixpath.basename(self.folder.path), name.startswith("/") or "://" in name
        for start in range(len(parts)):
            # A name may begin with the way to the folder, or to where the photos once were.
            file = self.folder / "/".join(parts[start:])
            if (is_rooted or not start or parts[start - 1] == own) and file.exists():
                return file
        raise PhotoError(f"it is not in {self.folder.uri}")

    def with_content(self, results: str | Path, only: Container[str] | None) -> Iterator[Found]:
        """Each record, or `only` some, with its photo's bytes."""
        if self.source:
            return originals(Folder.at(results), self.source, self.limits, only)
        return ordered_map(
            lambda result: (result, self._content(result)), records(results, only), PHOTOS_AT_ONCE
        )

    def _content(self, result: Result) -> bytes | PhotoError | None:
        try:
            return None if result.error else read_file(self.file(result.image), self.limits)
        except PhotoError as error:
            return error
        except OSError as error:
            return PhotoError(f"its name cannot be looked up: {error}")
