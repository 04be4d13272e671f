"""The driver's side of a run: open shards a little ahead of the work, and store what comes back."""

import time
from collections.abc import Iterator, Sequence

import pyarrow as pa

from sightread.jobs.feeding import Assignment
from sightread.jobs.ledger import SHARD_PHOTOS, Ledger, Shard
from sightread.jobs.parts import Part

# Parts are saved when the unsaved work is a twentieth of the run so far, within these bounds.
SHORTEST_WAIT, LONGEST_WAIT = 1, 30  # seconds
USUAL_PHOTO_BYTES = 100_000


def photos_left(shard: Shard, redo_errors: bool) -> int:
    """A guess for a tar that has not been read."""
    if shard.photos is None:
        return max(shard.file_bytes // USUAL_PHOTO_BYTES - shard.done, 1)
    return shard.photos - shard.done + shard.failed * redo_errors


class ShardWriter:
    """Shards are known by their position in `shards`. What is held is saved even on a failure."""

    def __init__(self, ledger: Ledger, shards: Sequence[Shard], redo_errors: bool) -> None:
        self.ledger, self.shards, self.redo_errors = ledger, shards, redo_errors
        self.parts: dict[int, Part] = {}
        self.opened = 0
        self.reached = 0  # the positions before it have begun to come back
        self.started = self.saved = time.monotonic()

    def __enter__(self) -> "ShardWriter":
        return self

    def __exit__(self, *_: object) -> None:
        self.save()

    def open_ahead(self, readers: int) -> Iterator[tuple[int, Assignment]]:
        """Enough to keep every reader and actor busy, and so little that memory stays flat."""
        while self.opened < len(self.shards) and (
            len(ahead := self.shards[self.reached : self.opened]) < readers
            or sum(photos_left(shard, self.redo_errors) for shard in ahead) < SHARD_PHOTOS / 4
        ):
            part = Part(self.ledger, self.shards[self.opened], self.redo_errors)
            self.parts[self.opened] = part
            self.opened += 1
            yield self.opened - 1, part.assignment()

    def add(self, position: int, rows: pa.Table, expected: int | None) -> int:
        """Returns the number of new rows. A shard's last batch tells how many are `expected`."""
        self.reached = max(self.reached, position + 1)
        if (part := self.parts.get(position)) is None:
            return 0
        new = len(part.add(rows))
        if expected is not None:
            part.expected = expected
        if part.complete:
            part.save()
            del self.parts[position]
        now = time.monotonic()
        if now - self.saved > min(max((now - self.started) / 20, SHORTEST_WAIT), LONGEST_WAIT):
            self.save()
        return new

    def save(self) -> None:
        for part in self.parts.values():
            part.save()
        self.ledger.save()
        self.saved = time.monotonic()
