"""The actors of a job's pools, which Ray Data calls with a block of photos at a time."""

import time
from collections.abc import Callable
from typing import Any

import pyarrow as pa
import ray
from pyarrow import compute

from sightread.actors.encoding import FEATURES_OF
from sightread.actors.fault_isolation import Attempt, FaultIsolation
from sightread.jobs.rounds import Round, saving_interval
from sightread.jobs.rows import with_columns

LONGEST_UNSAVED = 20  # seconds
# Columns that add up over a block's rows, and so reach the driver with its receipt.
COST = "cost: "
PHOTOS, GPU_SECONDS, CRASHES = f"{COST}photos", f"{COST}GPU seconds", f"{COST}crashes"
BUSY = f"{COST}seconds of "  # and a pool's name
SPENT = ("content", "input", FEATURES_OF)  # columns that are not saved


class PassingWorker:
    """Takes a block through its steps, and passes the rows on to the next pool."""

    def __init__(self, isolation: FaultIsolation, round: Round, gpus: float = 0) -> None:
        self.isolation, self.round, self.gpus = isolation, round, gpus
        self.is_warm = False
        self.started = self.reported = time.monotonic()

    def __call__(self, block: pa.Table) -> pa.Table:
        name = self.isolation.name
        if not self.is_warm:  # not in __init__, where an error brings only restarts
            actor = ray.get_runtime_context().get_actor_id() if ray.is_initialized() else None
            self.isolation.start(Attempt.begin(self.round, name, actor))
            self.is_warm = True
        earlier = [column for column in block.column_names if column.startswith(COST)]
        costs = {column: compute.sum(block[column]).as_py() for column in earlier}
        began = time.monotonic()
        attempt = Attempt.begin(self.round, name, block["image"][0].as_py(), len(block))
        output = self._work(block.drop_columns(earlier), attempt)
        attempt.end()
        now, before = time.monotonic(), self.reported
        self.reported = now
        costs |= {
            PHOTOS: len(block),
            BUSY + name: now - began,
            GPU_SECONDS: costs.get(GPU_SECONDS, 0) + self.gpus * (now - before),
            CRASHES: costs.get(CRASHES, 0) + attempt.notes.crashes,
        }
        shares = {column: [cost / len(output)] * len(output) for column, cost in costs.items()}
        return with_columns(output, pa.table(shares))

    def _work(self, block: pa.Table, attempt: Attempt) -> pa.Table:
        return pa.concat_tables(self.isolation.batches(block, attempt), promote_options="default")


class SavingWorker(PassingWorker):
    """The last pool's. It saves the rows itself as it goes, and returns one row: a receipt."""

    def _work(self, block: pa.Table, attempt: Attempt) -> pa.Table:
        unsaved, left, saved_at = [], len(block) - attempt.notes.saved, time.monotonic()
        for rows in self.isolation.batches(block, attempt):
            spent = [column for column in rows.column_names if column.startswith(SPENT)]
            unsaved.append(rows.drop_columns(spent))
            left, now = left - len(rows), time.monotonic()
            if not left or now - saved_at > saving_interval(now - self.started, LONGEST_UNSAVED):
                self.round.save_rows(pa.concat_tables(unsaved, promote_options="default"))
                unsaved, saved_at = [], now
                if left:
                    attempt.note(saved=len(block) - left, at=None)
        return pa.table({PHOTOS: [len(block)]})


class Merger:
    """Runs the merges of pieces into parts. A task would start a new process for each."""

    def run(self, function: Callable[[Any], Any], item: object) -> Any:
        return function(item)
