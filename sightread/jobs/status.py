"""How far a job has come: `_progress.json`, and a line now and then for its log."""

import logging
import threading
import time
from collections import deque
from contextlib import suppress
from datetime import UTC, datetime
from typing import Literal

from pydantic import BaseModel, ValidationError

from sightread.core.progress import duration
from sightread.errors import SightreadError
from sightread.jobs.ledger import Ledger
from sightread.results.plan import PROGRESS

log = logging.getLogger(__name__)
SECONDS_BETWEEN_WRITES = 10
WRITES_BETWEEN_LINES = 3
WRITES_IN_THE_RATE = 30


class Progress(BaseModel):
    state: Literal["running", "finished", "stopped"]
    done: int  # rows that are saved, failed ones included
    failed: int
    total: int | None
    photos_per_second: float | None
    seconds_left: int | None
    gpu_hours: float  # over all runs
    updated: datetime

    def __str__(self) -> str:
        share = f" of {self.total:,} ({self.done / self.total:.1%})" if self.total else ""
        facts = [f"{self.done:,}{share} done", f"{self.failed:,} failed"]
        if self.photos_per_second is not None:
            facts.append(f"{self.photos_per_second:,.1f} a second")
        if self.seconds_left is not None:
            facts.append(f"{duration(self.seconds_left)} left")
        if self.gpu_hours:
            facts.append(f"{self.gpu_hours:,.2f} GPU-hours")
        return ", ".join(facts)


def total_photos(ledger: Ledger) -> int | None:
    """The photos in the source. Tars that have not been read are estimated from the others."""
    known = [shard for shard in ledger.shards if shard.photos is not None]
    total = sum((shard.photos or 0) - shard.gone for shard in known)
    if len(known) == len(ledger.shards):
        return total or None
    if not (read := sum(shard.file_bytes for shard in known)):
        return None
    density = sum(shard.photos or 0 for shard in known if shard.kind == "tar") / read
    unknown = (shard for shard in ledger.shards if shard.photos is None)
    return total + round(sum(max(density * shard.file_bytes, shard.done) for shard in unknown))


class Status:
    """Writes a job's progress from a thread of its own, which goes on while the job waits."""

    def __init__(self, ledger: Ledger, action: str, logged: bool) -> None:
        self.ledger, self.action, self.logged = ledger, action, logged
        self.new, self.gpu_seconds, self.finished = 0, 0.0, False
        self.marks = deque[tuple[float, int]](maxlen=WRITES_IN_THE_RATE)
        with suppress(FileNotFoundError, ValidationError):
            earlier = Progress.model_validate_json((ledger.folder / PROGRESS).read_bytes())
            self.gpu_seconds = 3600 * earlier.gpu_hours
        self.ended = threading.Event()
        self.reporter = threading.Thread(target=self._report, daemon=True)

    def __enter__(self) -> "Status":
        self._write()
        self.reporter.start()
        return self

    def __exit__(self, failure: type[BaseException] | None, *_: object) -> None:
        self.ended.set()
        self.reporter.join(1)
        with suppress(*(SightreadError, OSError) if failure else ()):
            self._write()

    def count(self, photos: int) -> None:
        self.new += photos
        if self.new and not self.marks:  # the rate leaves out the start of the actors
            self.marks.append((time.monotonic(), self.new))

    def progress(self) -> Progress:
        shards, total, rate = self.ledger.shards, total_photos(self.ledger), None
        done = sum(shard.done for shard in shards)
        if self.marks and self.new > self.marks[0][1]:
            rate = (self.new - self.marks[0][1]) / (time.monotonic() - self.marks[0][0])
        ending: Literal["finished", "stopped"] = "finished" if self.finished else "stopped"
        return Progress(
            state=ending if self.ended.is_set() else "running",
            done=done,
            failed=sum(shard.failed for shard in shards),
            total=total,
            photos_per_second=rate and round(rate, 2),
            seconds_left=round((total - done) / rate) if total and rate else None,
            gpu_hours=round(self.gpu_seconds / 3600, 5),
            updated=datetime.now(UTC).replace(microsecond=0),
        )

    def _write(self) -> None:
        self.ledger.write(PROGRESS, self.progress().model_dump_json(indent=2).encode())

    def _report(self) -> None:
        writes = 0
        while not self.ended.wait(SECONDS_BETWEEN_WRITES):
            writes += 1
            if self.marks:
                if self.logged and writes % WRITES_BETWEEN_LINES == 0:
                    log.info("%s: %s.", self.action, self.progress())
                self.marks.append((time.monotonic(), self.new))
            with suppress(SightreadError, OSError):  # the job meets it too, at its next save
                self._write()
