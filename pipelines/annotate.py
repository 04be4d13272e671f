"""Run a job with Ray Data, and pick up where an earlier run stopped.

The driver plans and counts. Workers read the photos, and write and merge the results.
"""

import logging
import math
import sys
from collections.abc import Sequence
from contextlib import ExitStack, closing
from dataclasses import dataclass, field, replace

from sightread.actors.job_workers import CRASHES, GPU_SECONDS
from sightread.config.models import device_for, fetch_models, identity
from sightread.core.progress import progress_bar
from sightread.errors import SightreadError
from sightread.jobs.discovery import discover
from sightread.jobs.ledger import Ledger
from sightread.jobs.merging import Merged
from sightread.jobs.opening import open_ledger
from sightread.jobs.status import Progress, Status
from sightread.jobs.units import Request, chosen, unfinished, units_of
from sightread.pipelines.annotation_flow import Flow, Job
from sightread.pipelines.capacity import FEEDER
from sightread.pipelines.costs import Costs
from sightread.pipelines.merging import merged_round
from sightread.pipelines.pools import actor_bytes
from sightread.pipelines.ray_data import WorkerError
from sightread.pipelines.session import ray_session

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Outcome:
    progress: Progress
    new: int  # rows that this run wrote
    orphans: int  # rows of photos that have left the source
    projection: str | None


def annotate(job: Job, address: str | None = None) -> Outcome:
    """Planned shards come first, so that a resumed job works at once and searches afterwards."""
    job = replace(job, device=device_for(job.config, "cuda" if job.gpus else job.device))
    memory = actor_bytes(fetch_models(job.config))
    settings = job.source.identity() | dict(job.options) | identity(job.config)
    with (
        open_ledger(job.out, settings, job.kind, job.consent) as ledger,
        Status(ledger, job.action, logged=not sys.stderr.isatty()) as status,
        ExitStack() as session,
    ):
        run = _Run(job, address, memory, ledger, status, session)
        if job.redo is not None:
            run.finish(chosen(ledger, job.source, job.redo))
        else:
            run.finish(unfinished(ledger, job.retry_errors))
            if run.allowance:
                searched = discover(job.source, ledger, [job.out, *job.own], run.allowance)
                run.finish(unfinished(ledger))
                if searched and job.prune:
                    log.info("Removed %d rows of photos that have left the source.", ledger.prune())
        status.finished = ledger.plan.searched is not False and not unfinished(ledger)
    if run.declined:
        log.warning("%d photos failed this time, and keep their earlier rows.", run.declined)
    orphans = sum(shard.orphans for shard in ledger.shards)
    return Outcome(status.progress(), status.new, orphans, run.costs.of_a_million(ledger))


@dataclass
class _Run:
    job: Job
    address: str | None
    memory: float
    ledger: Ledger
    status: Status
    session: ExitStack
    costs: Costs = field(default_factory=Costs)
    declined: int = 0

    @property
    def allowance(self) -> float:
        return (self.job.limit or math.inf) - self.status.new

    def finish(self, requests: list[Request]) -> None:
        """Work in rounds. One that Ray cannot complete is begun again, as long as each gains."""
        while self.allowance > 0 and requests:
            self.session.enter_context(ray_session(self.address))
            photos = int(min(sum(request.photos for request in requests), self.allowance))
            flow, before = Flow(self.job, self.memory, photos), self._standing()
            now = flow.next_round(requests)
            try:
                self._work_through(flow, now, photos)
            except WorkerError as error:
                if self._standing() == before:
                    raise
                log.warning("%s. Starting the workers again.", str(error).rstrip("."))
                continue
            numbers = {request.shard.number for request in now}
            left = [one.shard for one in now if one.chosen is None and not one.shard.finished]
            if self.allowance > 0 and self._standing() == before:
                for shard in left:
                    self.ledger.recount(shard)
                if left and self._standing() == before:
                    raise SightreadError("Some photos never came back from Ray. Run this again.")
            requests = [Request(shard=shard) for shard in left if not shard.finished] + [
                request for request in requests if request.shard.number not in numbers
            ]

    def _standing(self) -> object:
        counts = [(shard.done, shard.failed, shard.photos) for shard in self.ledger.shards]
        return counts, self.job.redo and self.status.new

    def _work_through(self, flow: Flow, requests: Sequence[Request], photos: int) -> None:
        counted = self.job.limit or all(one.shard.photos is not None for one in requests)
        units = units_of(requests, int(self.allowance) if self.job.limit else None)
        with (
            flow.cluster.running([*flow.pools, FEEDER]) as started,
            progress_bar(self.job.action, photos if counted else None, logged=False) as advance,
        ):

            def report(merged: list[Merged]) -> None:
                started()
                self.status.count(new := sum(one.new for one in merged))
                self.declined += sum(one.declined for one in merged)
                advance(new)

            with (
                merged_round(self.ledger, report) as merging,
                closing(flow.receipts(units, merging.round)) as receipts,
            ):
                for receipt in receipts:
                    merging.check()
                    for costs in receipt.to_pylist():
                        self.costs.count(flow.pools, costs)
                        self.status.gpu_seconds += costs[GPU_SECONDS]
                        if costs[CRASHES]:
                            log.warning("A worker was lost. Its photos were done again.")
