"""Run steps so that one photo can neither stop the job nor crash its workers for ever.

Ray repeats a block whose process died. The second time its photos go one by one, and a photo that
then kills the process twice becomes an error row. A lost node costs one repeat and no row. What a
repeat must know is kept in the round's scratch folder, which outlasts the workers.
"""

import hashlib
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from typing import Protocol

import pyarrow as pa
from pydantic import BaseModel

from sightread.errors import SightreadError, first_line
from sightread.jobs.rounds import Round, delete
from sightread.jobs.rows import failed, pending_and_settled
from sightread.stages.base import isolating_faults
from sightread.storage.files import StoredFile

CRASHES_ALONE = 2
CRASHES_AT_THE_START = 3
CRASHED = "the photo crashed the worker process, or used up its memory"


class Step(Protocol):
    def __call__(self, rows: pa.Table, /) -> pa.Table:
        """The same rows with more columns. None of them has an `error` yet."""

    def warm_up(self) -> None:
        """Load the models and run them on a sample: what fails here is no photo's fault."""


class Notes(BaseModel):
    crashes: int = 0
    saved: int = 0  # rows from the start of the block, which a repeat leaves out
    at: str | None = None  # the photo that is being done alone
    blamed: list[str] = []  # once for each crash while it was done alone


@dataclass
class Attempt:
    """One try at a task. Its file stays if the process dies."""

    file: StoredFile
    notes: Notes

    @classmethod
    def begin(cls, round: Round, *task: object) -> "Attempt":
        round.check_open()
        file = round.folder / f"attempts/{hashlib.sha256(repr(task).encode()).hexdigest()[:24]}"
        notes = Notes()
        with suppress(FileNotFoundError):
            notes = Notes.model_validate_json(file.read_bytes())
            notes.crashes += 1
            notes.blamed += [notes.at] if notes.at is not None else []
        attempt = cls(file, notes)
        attempt.note(at=None)
        return attempt

    def note(self, **facts: object) -> None:
        self.notes = self.notes.model_copy(update=facts)
        self.file.write_bytes(self.notes.model_dump_json().encode())

    def end(self) -> None:
        delete(self.file)


@dataclass
class FaultIsolation:
    name: str
    steps: Sequence[Step]
    batch_size: int

    def start(self, attempt: Attempt) -> None:
        if attempt.notes.crashes >= CRASHES_AT_THE_START:
            raise SightreadError(
                f"The process for {self.name} died {attempt.notes.crashes} times while loading "
                "its models. Give it more memory, or use fewer workers."
            )
        self._warm_up()
        attempt.end()

    def batches(self, block: pa.Table, attempt: Attempt) -> Iterator[pa.Table]:
        """Take the unsaved rows through the steps, a batch at a time and in order."""
        size = 1 if attempt.notes.crashes else self.batch_size
        for start in range(attempt.notes.saved, len(block), size):
            rows = block.slice(start, size)
            if not attempt.notes.crashes:
                yield self._isolated(rows)
            elif attempt.notes.blamed.count(image := rows["image"][0].as_py()) >= CRASHES_ALONE:
                attempt.note(at=None)
                yield failed(rows, CRASHED)
            else:
                attempt.note(at=image)
                yield self._isolated(rows)

    def _isolated(self, rows: pa.Table) -> pa.Table:
        def work(some: Sequence[int]) -> list[pa.Table]:
            return self._through_steps(rows.slice(some[0], len(some)))

        def failure(row: int, error: Exception) -> pa.Table:
            self._warm_up()  # raises if the fault is the model's, and not this photo's
            cause = f"{self.name} failed: {type(error).__name__}: {first_line(error)}"
            return failed(rows.slice(row, 1), cause)

        done = isolating_faults(work, range(len(rows)), failure, fatal=(SightreadError, OSError))
        return pa.concat_tables(done, promote_options="default")

    def _through_steps(self, rows: pa.Table) -> list[pa.Table]:
        """A row that has an error, or is unchanged, passes the remaining steps by."""
        settled = []
        for step in self.steps:
            rows, others = pending_and_settled(rows)
            settled += [others] if len(others) else []
            if not len(rows):
                return settled
            rows = step(rows)
        return [rows, *settled]

    def _warm_up(self) -> None:
        for step in self.steps:
            step.warm_up()
