"""Keep a job's parts up to date while its workers save pieces."""

import math
import threading
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from typing import Any

import ray

from sightread.actors.job_workers import Merger
from sightread.jobs.ledger import Ledger
from sightread.jobs.merging import Merged, begin_round, close_round, save_pieces
from sightread.jobs.rounds import Round, saving_interval
from sightread.pipelines.ray_data import cause_of

LONGEST_UNMERGED = 10  # seconds
SHARDS_PER_MERGER = 16


class Merging:
    """Has actors merge a round's pieces every few seconds, from a thread of the driver."""

    def __init__(
        self, ledger: Ledger, round: Round, report: Callable[[list[Merged]], None]
    ) -> None:
        self.ledger, self.round, self.report = ledger, round, report
        self.actors: list[Any] = []
        self.failure: Exception | None = None
        self.ended, self.changing_actors = threading.Event(), threading.Lock()
        self.thread = threading.Thread(target=self._run, daemon=True)

    def check(self) -> None:
        """Raise what stopped the thread, such as a full disk."""
        if isinstance(self.failure, ray.exceptions.RayError):
            raise cause_of(self.failure) from self.failure
        if self.failure:
            raise self.failure

    def stop(self) -> None:
        with self.changing_actors:
            self.ended.set()
            for actor in self.actors:
                ray.kill(actor)
        self.thread.join()

    def _run(self) -> None:
        started = time.monotonic()
        try:
            while not self.ended.wait(
                saving_interval(time.monotonic() - started, LONGEST_UNMERGED)
            ):
                save_pieces(self.ledger, self.round, self.report, self._spread)
        except Exception as error:
            self.failure = None if self.ended.is_set() else error

    def _spread(self, function: Callable[[Any], Any], items: Sequence[Any]) -> list[Any]:
        wanted = math.ceil(len(items) / SHARDS_PER_MERGER)
        with self.changing_actors:
            if self.ended.is_set():
                raise InterruptedError
            self.actors += [_merger() for _ in range(len(self.actors), wanted)]
        return ray.get(
            [self.actors[at % wanted].run.remote(function, item) for at, item in enumerate(items)]
        )


def _merger() -> Any:
    """It claims no core, which it might wait for, and stays off nodes that take no work."""
    idle = [node["NodeID"] for node in ray.nodes() if not node["Resources"].get("CPU")]
    away = {"ray.io/node-id": f"!in({','.join(idle)})"} if idle else {}
    options = {"max_restarts": -1, "max_task_retries": -1, "scheduling_strategy": "SPREAD"}
    return ray.remote(Merger).options(num_cpus=0, label_selector=away, **options).remote()


@contextmanager
def merged_round(ledger: Ledger, report: Callable[[list[Merged]], None]) -> Iterator[Merging]:
    """A new round. However it ends, every piece that was saved by then goes into the parts."""
    merging = Merging(ledger, begin_round(ledger), report)
    merging.thread.start()
    try:
        yield merging
    finally:
        merging.stop()
        close_round(ledger, report)
