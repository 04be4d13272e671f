"""The Ray Data program of `annotate`: read shards, then take their batches through the pools."""

import math
from collections.abc import Generator
from dataclasses import dataclass
from functools import partial
from typing import Any

import ray
import ray.data
from ray.util.scheduling_strategies import NodeAffinitySchedulingStrategy

from sightread.actors.batches import RowBatch
from sightread.actors.coordinator import Coordinator, read_shards
from sightread.actors.encoding import InputEncoder
from sightread.actors.fault_isolation import FaultIsolation, Step
from sightread.actors.spotting import DecodeImages, Spotting
from sightread.config.schema import Config
from sightread.jobs.shard_writer import ShardWriter
from sightread.jobs.source import Source
from sightread.pipelines.capacity import FEEDER, Cluster, Pool
from sightread.pipelines.pools import (
    CORES_PER_ACTOR,
    READING,
    encoder_pools,
    encoders_apart,
    encoders_of,
    scaled_to,
    whole_pool,
)
from sightread.pipelines.ray_data import quiet_context, tables_of, through_pool
from sightread.storage.files import Folder

PHOTOS_PER_BATCH = 4
PHOTOS_PER_GPU_BATCH = 32
ACTORS_PER_READER = 4
DECODING = Pool("decoding", 1, cpus=0.9)
READER_CPUS = 0.01  # enough to stay off a head that has none, and beside a decoder on one core


@dataclass(frozen=True)
class Job:
    source: Source
    out: Folder
    config: Config
    drawings: Folder | None = None
    device: str = "auto"
    workers: int | None = None
    gpus: tuple[int, int] | None = None  # the fewest and the most
    batch_size: int | None = None
    limit: int | None = None
    retry_errors: bool = False


class Flow:
    """The driver is the only writer, so a worker that outlives it can spoil nothing."""

    def __init__(self, job: Job, memory: float, photos: int) -> None:
        self.job, self.cluster = job, Cluster.survey()
        on_gpu = self.cluster.uses_gpus(job.device) or bool(job.gpus)
        self.device = "cpu" if job.device == "auto" and not on_gpu else job.device
        self.batch_size = job.batch_size or PHOTOS_PER_BATCH

        def plan(cluster: Cluster) -> list[Pool]:
            if on_gpu and encoders_apart(job.config):
                return encoder_pools(job.config, cluster, reading=True, readers=job.workers)
            batches = math.ceil(photos / self.batch_size)
            cores = CORES_PER_ACTOR if job.config.needs_torch else 1
            return [whole_pool(READING, cluster, self.device, memory, batches, job.workers, cores)]

        self.pools = scaled_to(job.gpus, plan, self.cluster) if job.gpus else plan(self.cluster)
        self.steps = [DECODING, *self.pools] if len(self.pools) > 1 else self.pools
        if on_gpu and len(self.pools) == 1 and not job.batch_size:
            self.batch_size = min(PHOTOS_PER_GPU_BATCH, math.ceil(photos / self.pools[0].largest))
        self.readers = math.ceil(self.pools[-1].largest / ACTORS_PER_READER)
        here = NodeAffinitySchedulingStrategy(ray.get_runtime_context().get_node_id(), soft=False)
        self.coordinator = (
            ray.remote(Coordinator).options(num_cpus=0, scheduling_strategy=here).remote()
        )

    def close(self) -> None:
        ray.kill(self.coordinator)

    def batches(self, writer: ShardWriter) -> Generator[RowBatch]:
        def offer() -> None:
            for position, work in writer.open_ahead(self.readers):
                self.coordinator.offer.remote(position, work, set(writer.parts))

        with self.cluster.running([*self.pools, FEEDER]) as started:
            offer()
            for block in tables_of(self._dataset(len(writer.shards))):
                started()
                yield RowBatch.unpacked(block)
                offer()

    def _dataset(self, shards: int) -> Any:
        job, config, (*encoding, reading) = self.job, self.job.config, self.pools
        quiet_context().target_max_block_size = 1  # so each batch is a block, sent on at once
        whole_blocks = {"batch_size": None, "batch_format": "pyarrow"}
        batches = ray.data.range(shards, override_num_blocks=shards).map_batches(
            read_shards,
            fn_args=(self.coordinator, job.source, self.batch_size, config.limits),
            compute=ray.data.TaskPoolStrategy(size=self.readers),
            num_cpus=READER_CPUS,
            **whole_blocks,
        )
        if encoding:
            guard = FaultIsolation(
                DecodeImages(config, job.source), DECODING.name, self.coordinator
            )
            batches = batches.map_batches(partial(guard), num_cpus=DECODING.cpus, **whole_blocks)

        def through(step: Step, pool: Pool) -> Any:
            return through_pool(
                batches, FaultIsolation, pool, step, pool.name, self.coordinator, pool.gpus
            )

        for pool in encoding:
            own = encoders_of(pool, encoding, config.detector.encoders)
            batches = through(InputEncoder(config, own, self.device, pool.threads), pool)
        spotting = Spotting(
            config, job.source, job.drawings, self.device, reading.threads, bool(encoding)
        )
        return through(spotting, reading)
