"""Fetch the photos of a batch, and tell a missing photo from a source that is out of reach."""

import errno
import hashlib
import os
from dataclasses import dataclass, field
from typing import NamedTuple

import pyarrow as pa

from sightread.core.threads import ordered_map
from sightread.errors import OutageError, PhotoError, first_line
from sightread.imaging.limits import Limits
from sightread.imaging.loading import read_file
from sightread.jobs.rows import with_values
from sightread.jobs.source import Source
from sightread.storage.files import StoredFile
from sightread.storage.stamps import ABSENT, UNREACHABLE, size_in, stamp_of

FETCHING_THREADS = 16
MOST_WITNESSES = 64
MOUNT_ERRORS = (errno.ENOTCONN, errno.ESTALE, errno.EHOSTDOWN, errno.ENODEV, errno.ETIMEDOUT)


def _outage(place: str, cause: str) -> OutageError:
    return OutageError(
        f"Cannot reach {place} ({cause}). Every node needs it. Mend that and run this again."
    )


def check_in_reach(source: Source) -> None:
    """Stop the job if the source is missing, or is as empty as a mount point without its disk."""
    root = source.root
    try:
        top = root / source.file if source.file else StoredFile(root.filesystem, root.path)
        cause = "" if top.exists() else "not found"
        if root.is_local and not cause:
            with os.scandir(root.path) as entries:
                cause = "" if any(entries) else "it is empty"
    except OSError as error:
        cause = first_line(error)
    if cause:
        raise _outage(source.uri, cause)


class _Fetched(NamedTuple):
    content: bytes | None
    stamp: str | None = None
    file: StoredFile | None = None
    error: PhotoError | None = None


@dataclass
class FetchPhotos:
    """The step that gives each row its `content`, `stamp` and `digest`, or an `error`."""

    source: Source
    limits: Limits
    # A file that was read, from each of the last folders. If it has gone too, so has its disk.
    witnesses: dict[str, StoredFile] = field(default_factory=dict)

    def warm_up(self) -> None:
        """It has no models."""

    def __call__(self, rows: pa.Table) -> pa.Table:
        given = list(zip(rows["content"].to_pylist(), rows["location"].to_pylist(), strict=True))
        far = [at for _, at in given if at and ("://" in at or not self.source.root.is_local)]
        found = list(
            ordered_map(self._fetch, given, FETCHING_THREADS) if far else map(self._fetch, given)
        )
        for one in found:
            self._watch(one)
        digests = [
            None if one.content is None else hashlib.sha256(one.content).hexdigest()[:16]
            for one in found
        ]
        pairs = zip(digests, rows["digest"].to_pylist(), strict=True)
        return with_values(
            rows,
            content=[one.content for one in found],
            stamp=[one.stamp for one in found],
            error=[one.error and str(one.error) for one in found],
            digest=digests,
            unchanged=[now is not None and now == before for now, before in pairs],
        )

    def _fetch(self, given: tuple[bytes | None, str | None]) -> _Fetched:
        (content, location), file, stamp = given, None, UNREACHABLE
        if location is None:
            return _Fetched(content)
        try:
            file = self.source.locate(location)
            stamp = stamp_of(file)
            return _Fetched(read_file(file, self.limits, size_in(stamp)), stamp, file)
        except PhotoError as error:
            return _Fetched(None, stamp, file, error)

    def _watch(self, fetched: _Fetched) -> None:
        """Remember a file that could be read, and stop the job if one fails with its whole disk."""
        if (file := fetched.file) is None:
            return
        if fetched.error is None:
            self.witnesses[file.path.rpartition("/")[0]] = file
            if len(self.witnesses) > MOST_WITNESSES:
                del self.witnesses[next(iter(self.witnesses))]
        elif isinstance(cause := fetched.error.__cause__, OSError):
            if cause.errno in MOUNT_ERRORS:
                raise _outage(file.path, os.strerror(cause.errno))
            nearest = max(
                self.witnesses.values(),
                key=lambda one: len(os.path.commonprefix([one.path, file.path])),  # noqa: RUF071
                default=None,
            )
            if nearest is None:
                check_in_reach(self.source)
            elif stamp_of(nearest) in (ABSENT, UNREACHABLE):
                raise _outage(nearest.path, "it was read a moment ago, and has gone with others")
