"""Annotate a source with Ray Data, and pick up where an earlier run stopped."""

import logging
import math
import sys
from collections.abc import Sequence
from contextlib import ExitStack, closing
from dataclasses import dataclass, replace

from sightread.config.models import device_for, fetch_models, identity
from sightread.core.progress import progress_bar
from sightread.errors import SightreadError
from sightread.jobs.discovery import discover
from sightread.jobs.ledger import Ledger, Shard, open_ledger
from sightread.jobs.shard_writer import ShardWriter, photos_left
from sightread.jobs.status import Progress, Status
from sightread.pipelines.annotation_flow import Flow, Job
from sightread.pipelines.costs import Costs
from sightread.pipelines.pools import actor_bytes
from sightread.pipelines.ray_data import WorkerError
from sightread.pipelines.session import ray_session

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Outcome:
    progress: Progress
    new: int  # rows that this run wrote
    projection: str | None


def annotate(job: Job, address: str | None = None) -> Outcome:
    """Planned shards come first, so that a resumed job works at once and searches afterwards."""
    if job.gpus:
        device_for(job.config, "cuda")
    job = replace(job, device=device_for(job.config, job.device))
    memory = actor_bytes(fetch_models(job.config))
    with (
        open_ledger(job.out, job.source.identity() | identity(job.config)) as ledger,
        Status(ledger, logged=not sys.stderr.isatty()) as status,
        ExitStack() as session,
    ):
        run = _Run(job, address, memory, ledger, status, session)
        run.finish(job.retry_errors)
        if run.allowance:
            own = [folder for folder in (job.out, job.drawings) if folder]
            searched = discover(job.source, ledger, own, run.allowance)
            run.finish(redo_errors=False)
            status.finished = searched and all(shard.finished for shard in ledger.shards)
    projection = run.costs.of_a_million(ledger) if run.costs else None
    return Outcome(status.progress(), status.new, projection)


@dataclass
class _Run:
    job: Job
    address: str | None
    memory: float
    ledger: Ledger
    status: Status
    session: ExitStack
    costs: Costs | None = None

    @property
    def allowance(self) -> float:
        return (self.job.limit or math.inf) - self.status.new

    def finish(self, redo_errors: bool) -> None:
        """What Ray cannot mend, a fresh start does, as long as each one gains photos."""
        while self.allowance and (
            shards := [
                shard
                for shard in self.ledger.shards
                if not shard.finished or (redo_errors and shard.failed)
            ]
        ):
            before = self._standing()
            try:
                self._work_through(shards, redo_errors)
                redo_errors = False
            except WorkerError as error:
                if self._standing() == before:
                    raise
                log.warning("%s. Starting the workers again.", str(error).rstrip("."))
                continue
            if self._standing() == before and not all(shard.finished for shard in shards):
                raise SightreadError("Some photos never came back from Ray. Run this again.")

    def _standing(self) -> list[tuple[int, int, int | None]]:
        return [(shard.done, shard.failed, shard.photos) for shard in self.ledger.shards]

    def _work_through(self, shards: Sequence[Shard], redo_errors: bool) -> None:
        photos = int(min(sum(photos_left(shard, redo_errors) for shard in shards), self.allowance))
        counted = self.job.limit or all(shard.photos is not None for shard in shards)
        self.session.enter_context(ray_session(self.address))
        with (
            closing(Flow(self.job, self.memory, photos if counted else sys.maxsize)) as flow,
            progress_bar("Annotating", photos if counted else None, logged=False) as advance,
            ShardWriter(self.ledger, shards, redo_errors) as writer,
        ):
            self.costs = self.costs or Costs(flow.steps)
            for batch in flow.batches(writer):
                rows = batch.rows.slice(0, int(min(len(batch.rows), self.allowance)))
                new = writer.add(batch.position, rows, batch.expected)
                self.status.count(new, batch.gpu_seconds)
                self.costs.count(batch)
                advance(new)
                if batch.repeated:
                    log.warning("A worker was lost. Its photos were done again.")
                if not self.allowance:
                    return
