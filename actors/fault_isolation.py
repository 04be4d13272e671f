"""Run a step so that one photo can neither stop the job nor crash its workers for ever.

Ray repeats a batch whose process died. The second time, its photos go one by one, and a photo
that then kills the process twice becomes an error row. A lost node costs one repeat and no row.
"""

import time
from collections.abc import Hashable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from typing import Any, Protocol

import pyarrow as pa
import ray

from sightread.actors.batches import RowBatch
from sightread.errors import SightreadError, first_line
from sightread.jobs.rows import by_error, failed
from sightread.stages.base import isolating_faults

CRASHES_ALONE = 2
CRASHES_AT_THE_START = 3
CRASHED = "the photo crashed the worker process, or used up its memory"


class Step(Protocol):
    def __call__(self, rows: pa.Table, /) -> pa.Table:
        """The same rows with more columns. None has an `error` yet."""

    def warm_up(self) -> None:
        """Load the models and run them on a sample: what fails here is no photo's fault."""


class FaultIsolation:
    def __init__(self, step: Step, name: str, coordinator: Any, gpus: float = 0) -> None:
        self.step, self.name, self.coordinator, self.gpus = step, name, coordinator, gpus
        self.ready, self.reported = False, time.monotonic()

    def __call__(self, block: pa.Table) -> pa.Table:
        batch = RowBatch.unpacked(block)
        work, *results = by_error(batch.rows)
        if len(work) and not self.ready:  # not in __init__, where an error brings only restarts
            self._start()
        began, crashes = time.monotonic(), 0
        if len(work):
            with self._attempt("from", work["image"][0].as_py()) as crashes:
                results = [*self._done(work, together=not crashes), *filter(len, results)]
        now, before = time.monotonic(), self.reported
        self.reported = now
        return replace(
            batch,
            rows=pa.concat_tables(results, promote_options="default"),
            busy=(*batch.busy, now - began),
            gpu_seconds=batch.gpu_seconds + self.gpus * (now - before),
            repeated=batch.repeated or bool(crashes),
        ).packed()

    @contextmanager
    def _attempt(self, *task: Hashable) -> Iterator[int]:
        """Yields how many processes have died at this task."""
        yield ray.get(self.coordinator.begin.remote((self.name, *task)))
        self.coordinator.end.remote((self.name, *task))

    def _start(self) -> None:
        context = ray.get_runtime_context()
        with self._attempt(context.get_actor_id() or context.get_task_id()) as crashes:
            if crashes >= CRASHES_AT_THE_START:
                raise SightreadError(
                    f"The process for {self.name} died {crashes} times while loading its models. "
                    "Give it more memory, or use fewer workers."
                )
            self.step.warm_up()
        self.ready = True

    def _done(self, rows: pa.Table, together: bool) -> list[pa.Table]:
        singles = [rows.slice(row, 1) for row in range(len(rows))]
        return self._isolated(singles) if together else [self._alone(row) for row in singles]

    def _alone(self, row: pa.Table) -> pa.Table:
        task = (self.name, "alone", row["image"][0].as_py())
        if ray.get(self.coordinator.begin.remote(task)) >= CRASHES_ALONE:
            return failed(row, CRASHED)  # never ended, in case another photo repeats the batch
        (done,) = self._isolated([row])
        self.coordinator.end.remote(task)
        return done

    def _isolated(self, singles: list[pa.Table]) -> list[pa.Table]:
        def work(some: Sequence[pa.Table]) -> list[pa.Table]:
            return [self.step(pa.concat_tables(some))]

        return isolating_faults(work, singles, self._failure, fatal=(SightreadError, OSError))

    def _failure(self, row: pa.Table, error: Exception) -> pa.Table:
        self.step.warm_up()  # raises if the fault is the model's, and not this photo's
        return failed(row, f"{self.name} failed: {type(error).__name__}: {first_line(error)}")
