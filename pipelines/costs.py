"""What a trial says about the cost of a large job."""

from collections.abc import Sequence

from rich.filesize import decimal

from sightread.actors.batches import RowBatch
from sightread.core.progress import duration
from sightread.jobs.ledger import Ledger
from sightread.pipelines.capacity import Pool

MILLION = 1_000_000


class Costs:
    """The time that each step was busy, which leaves out the start of the actors."""

    def __init__(self, steps: Sequence[Pool]) -> None:
        self.steps, self.photos, self.busy = steps, 0, [0.0] * len(steps)

    def count(self, batch: RowBatch) -> None:
        self.photos += len(batch.rows)
        self.busy = [sum(pair) for pair in zip(self.busy, batch.busy, strict=True)]

    def of_a_million(self, ledger: Ledger) -> str | None:
        if not self.photos:
            return None
        seconds = {
            pool: MILLION * busy / self.photos
            for pool, busy in zip(self.steps, self.busy, strict=True)
        }
        if gpu_seconds := sum(pool.gpus * busy for pool, busy in seconds.items()):
            work = f"{gpu_seconds / 3600:,.1f} GPU-hours"
            gpus = sum(pool.gpus * pool.largest for pool in seconds)
            wait = max(busy / pool.largest for pool, busy in seconds.items() if pool.gpus)
            machines = f"{gpus:.3g} GPU"
        else:
            ((pool, busy),) = seconds.items()
            work = f"{pool.threads * busy / 3600:,.1f} core-hours"
            wait, machines = busy / pool.size, f"{pool.size * pool.threads} cores"
        stored, rows = (
            sum(getattr(shard, count) for shard in ledger.shards)
            for count in ("part_bytes", "done")
        )
        return (
            f"A million photos like these need about {work}, which is {duration(wait)} on "
            f"{machines}, and at most {decimal(round(MILLION * stored / rows))} of Parquet."
        )
