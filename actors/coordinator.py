"""What a job's workers must know of each other. It lives beside the driver and outlasts them."""

import asyncio
from collections import Counter
from collections.abc import Hashable, Iterator
from typing import Any

import pyarrow as pa
import ray

from sightread.actors.batches import RowBatch
from sightread.imaging.limits import Limits
from sightread.jobs.feeding import Assignment, read_shard
from sightread.jobs.rows import rows_of
from sightread.jobs.source import Source


class Coordinator:
    def __init__(self) -> None:
        self.assignments: dict[int, Assignment] = {}
        self.offered = set[int]()
        self.changed = asyncio.Condition()
        self.attempts = Counter[Hashable]()

    async def offer(self, position: int, work: Assignment, still_open: set[int]) -> None:
        """Ray may deliver offers out of order, so one speaks only for the shards before it."""
        async with self.changed:
            self.assignments = {
                at: old for at, old in self.assignments.items() if at > position or at in still_open
            } | {position: work}
            self.offered.add(position)
            self.changed.notify_all()

    async def assignment(self, position: int) -> Assignment:
        """Waits until the driver has opened that shard."""
        async with self.changed:
            await self.changed.wait_for(lambda: position in self.offered)
            return self.assignments[position]

    async def begin(self, task: Hashable) -> int:
        """How often this task was begun before and never ended."""
        self.attempts[task] += 1
        return self.attempts[task] - 1

    async def end(self, task: Hashable) -> None:
        self.attempts.pop(task, None)


def read_shards(
    block: pa.Table, coordinator: Any, source: Source, size: int, limits: Limits
) -> Iterator[pa.Table]:
    for position in block["id"].to_pylist():
        work, sent = ray.get(coordinator.assignment.remote(position)), 0
        for rows in read_shard(source, work, size, limits):
            sent += len(rows)
            yield RowBatch(position, rows).packed()
        yield RowBatch(position, rows_of([]), expected=sent).packed()
