"""The Ray Data program of a job: units of work, to blocks of photos, through the pools."""

import math
from collections.abc import Generator, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from itertools import accumulate, takewhile
from typing import TYPE_CHECKING, Any

import pyarrow as pa
import ray.data

from sightread.actors.encoding import InputEncoder
from sightread.actors.fault_isolation import FaultIsolation, Step
from sightread.actors.job_workers import PassingWorker, SavingWorker
from sightread.actors.spotting import DecodeImages, PhotoWriter, Spotting
from sightread.config.schema import Config
from sightread.imaging.limits import Limits
from sightread.jobs.feeding import bytes_per_row, read_unit
from sightread.jobs.fetching import FetchPhotos
from sightread.jobs.opening import Consent
from sightread.jobs.rounds import Round
from sightread.jobs.source import Source
from sightread.jobs.units import Request, Unit
from sightread.pipelines.capacity import FEEDER, Cluster
from sightread.pipelines.placement import encoders_of
from sightread.pipelines.pools import Workload, annotation_pools
from sightread.pipelines.ray_data import quiet_context, tables_of, through_pool
from sightread.storage.files import Folder

if TYPE_CHECKING:
    from sightread.detection.detector import Detector

PHOTOS_PER_BATCH = 4
PHOTOS_PER_GPU_BATCH = 32
ACTORS_PER_READER = 4
# The driver spends some milliseconds on a block, whatever its size. Large ones keep that small
# for a photo, and many for an actor keep the actors busy until the end.
MOST_BLOCK_PHOTOS, MOST_BLOCK_BYTES = 1000, 64 * 2**20
BLOCKS_PER_ACTOR, BLOCKS_PER_ADDED_ACTOR = 32, 8
# Ray Data keeps statistics of every block until its dataset ends, so a large job is several.
BLOCKS_PER_ROUND = 25_000


@dataclass(frozen=True)
class Job:
    source: Source
    out: Folder
    config: Config
    writer: PhotoWriter | None = None
    device: str = "auto"
    workers: int | None = None
    gpus: tuple[int, int] | None = None  # the fewest and the most
    batch_size: int | None = None
    limit: int | None = None
    retry_errors: bool = False
    redo: Sequence[str] | None = None  # photos, in place of all other work
    prune: bool = False
    consent: Consent = field(default_factory=Consent)
    # What makes it another job than annotating:
    detector: "type[Detector] | None" = None
    kind: str = "results"
    action: str = "Annotating"
    options: Mapping[str, object] = field(default_factory=dict)  # that a later run must repeat
    own: Sequence[Folder] = ()  # folders besides `out` that are no part of the source


def _read_units(
    block: pa.Table, source: Source, round: Round, limits: Limits
) -> Iterator[pa.Table]:
    for unit in block["unit"].to_pylist():
        yield from read_unit(Unit.model_validate_json(unit), source, round, limits)


class Flow:
    """The pools and the sizes for so many photos."""

    def __init__(self, job: Job, memory: float, photos: int) -> None:
        self.job, self.cluster = job, Cluster.acquire("cuda" if job.gpus else job.device)
        self.batch_size = job.batch_size or PHOTOS_PER_BATCH
        work = Workload(photos, math.ceil(photos / self.batch_size), memory)
        self.pools = annotation_pools(job.config, self.cluster, work, job.workers, job.gpus)
        self.block_photos = self.batch_size  # where feature maps pass from pool to pool
        if len(self.pools) == 1:
            (pool,) = self.pools
            if self.cluster.on_gpu and not job.batch_size:
                self.batch_size = min(PHOTOS_PER_GPU_BATCH, math.ceil(photos / pool.size))
            blocks = max(BLOCKS_PER_ACTOR * pool.size, BLOCKS_PER_ADDED_ACTOR * pool.largest)
            self.block_photos = max(min(photos // blocks, MOST_BLOCK_PHOTOS), self.batch_size)

    def next_round(self, requests: Sequence[Request]) -> list[Request]:
        """The first requests of one kind, whose rows are alike in size."""
        alike = [one for one in requests if one.shard.kind == requests[0].shard.kind]
        most = BLOCKS_PER_ROUND * self.block_photos
        before = accumulate((one.photos for one in alike), initial=0)
        return [one for one, _ in takewhile(lambda pair: pair[1] < most, zip(alike, before))]  # noqa: B905

    def receipts(self, units: Sequence[Unit], round: Round) -> Generator[pa.Table]:
        """Do the work. Each block's rows are saved by the worker, and its costs come back."""
        job, config, (*encoding, reading) = self.job, self.job.config, self.pools
        device, (rows, size) = self.cluster.device, self._photos(units, round)
        steps: list[Step] = [FetchPhotos(job.source, config.limits)]
        steps += [DecodeImages(config)] if encoding else []
        for pool in self.pools:
            if pool is reading:
                steps.append(
                    Spotting(config, job.writer, device, pool.threads, bool(encoding), job.detector)
                )
            else:
                own = encoders_of(pool, encoding, config.detector.encoders)
                steps.append(InputEncoder(config, own, device, pool.threads))
            isolation = FaultIsolation(pool.name, steps, self.batch_size)
            worker = SavingWorker if pool is reading else PassingWorker
            rows = through_pool(rows, worker, pool, isolation, round, pool.gpus, rows=size)
            steps = []
        return tables_of(rows)

    def _photos(self, units: Sequence[Unit], round: Round) -> tuple[Any, int]:
        """A dataset with a row for each photo, and about how many are in a block."""
        context, arguments = quiet_context(), (self.job.source, round, self.job.config.limits)

        def read(**options: object) -> Any:
            items = [{"unit": unit.model_dump_json()} for unit in units]
            return ray.data.from_items(items, override_num_blocks=len(items)).map_batches(
                _read_units, fn_args=arguments, batch_size=None, batch_format="pyarrow", **options
            )

        size = self.block_photos
        if len(self.pools) > 1:  # rows grow from pool to pool, so their bytes cannot size a block
            context.target_max_block_size = 2 * MOST_BLOCK_BYTES
            return read().repartition(target_num_rows_per_block=size), size
        # Repartitioning allows no limit on the readers, and claims a core that CPU actors need.
        row_bytes = bytes_per_row(units, *arguments)
        size = min(size, math.ceil(MOST_BLOCK_BYTES / row_bytes))
        context.target_max_block_size = int(size * row_bytes)
        readers = min(math.ceil(self.pools[0].largest / ACTORS_PER_READER), len(units))
        return read(compute=ray.data.TaskPoolStrategy(readers), num_cpus=FEEDER.cpus), size
