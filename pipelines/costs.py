"""Project the cost of a large job from a trial."""

from collections import defaultdict
from collections.abc import Mapping, Sequence

from rich.filesize import decimal

from sightread.actors.job_workers import BUSY, PHOTOS
from sightread.core.progress import duration
from sightread.jobs.ledger import Ledger
from sightread.pipelines.capacity import Pool

MILLION = 1_000_000


class Costs:
    """Adds up the time that each pool was busy, which leaves out the start of the actors."""

    def __init__(self) -> None:
        self.pools: Sequence[Pool] = ()
        self.totals = defaultdict[str, float](float)

    def count(self, pools: Sequence[Pool], receipt: Mapping[str, float]) -> None:
        self.pools = pools
        for key, cost in receipt.items():
            self.totals[key] += cost

    def of_a_million(self, ledger: Ledger) -> str | None:
        rows = sum(shard.done + shard.orphans for shard in ledger.shards)
        if not (self.totals[PHOTOS] and rows):
            return None
        seconds = {
            pool: MILLION * self.totals[BUSY + pool.name] / self.totals[PHOTOS]
            for pool in self.pools
        }
        if gpu_seconds := sum(pool.gpus * busy for pool, busy in seconds.items()):
            work = f"{gpu_seconds / 3600:,.1f} GPU-hours"
            gpus = sum(pool.gpus * pool.size for pool in seconds)
            wait = max(busy / pool.size for pool, busy in seconds.items() if pool.gpus)
            machines = f"{gpus:.3g} GPU"
        else:
            ((pool, busy),) = seconds.items()
            work = f"{pool.threads * busy / 3600:,.1f} core-hours"
            wait, machines = busy / pool.size, f"{pool.size * pool.threads} cores"
        stored = sum(shard.part_bytes for shard in ledger.shards)
        return (
            f"A million photos like these need about {work}, which is {duration(wait)} on "
            f"{machines}, and at most {decimal(round(MILLION * stored / rows))} of Parquet."
        )
