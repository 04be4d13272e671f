"""Annotate a folder of photos with Ray Data, and pick up where an earlier run stopped."""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from functools import partial

import pyarrow as pa

from sightread import manifests
from sightread.actors.encoding import InputEncoder, network_inputs
from sightread.actors.spotting import SpottingActor
from sightread.config.models import fetch_models, identity
from sightread.config.schema import Config
from sightread.pipelines.capacity import FEEDER, Cluster
from sightread.pipelines.pools import READING, actor_bytes, encoder_pools, encoders_of, whole_pool
from sightread.pipelines.session import ray_session
from sightread.pipelines.stages import in_batches, tables_of, through_pool
from sightread.progress import progress_bar
from sightread.results.store import PartWriter, read_parts
from sightread.sources import Folder

PHOTOS_PER_BATCH = 4
PHOTOS_PER_GPU_BATCH = 32


@dataclass(frozen=True)
class Job:
    source: Folder
    out: Folder
    config: Config
    drawings: Folder | None = None
    device: str = "auto"
    workers: int | None = None
    batch_size: int | None = None


@dataclass
class Tally:
    earlier: int = 0  # photos that an earlier run finished
    new: int = 0
    unreadable: int = 0  # among both


def annotate(job: Job, address: str | None = None) -> Tally:
    """The driver is the only writer, so a worker that outlives it cannot double a row."""
    names = job.source.photos()
    memory = actor_bytes(fetch_models(job.config))
    with manifests.claim(job.out, "results", {"source": job.source.uri, **identity(job.config)}):
        tally, finished = Tally(), set()
        for part in read_parts(job.out, ["image", "error"]):
            finished.update(part["image"].to_pylist())
            tally.earlier += len(part)
            tally.unreadable += len(part) - part["error"].null_count
        left = [name for name in names if name not in finished]
        if not left:
            return tally
        with (
            progress_bar("Annotating", len(names), len(names) - len(left)) as advance,
            ray_session(address),
            PartWriter(job.out) as writer,
        ):
            for table in _results(job, left, memory):
                writer.add(table)
                tally.new += len(table)
                tally.unreadable += len(table) - table["error"].null_count
                advance(len(table))
    return tally


def _inputs(batch: pa.Table, source: Folder, config: Config) -> pa.Table:
    contents = [(source / name).read_bytes() for name in batch["image"].to_pylist()]
    batch = batch.append_column("content", pa.array(contents, pa.large_binary()))
    return network_inputs(batch.append_column("error", pa.nulls(len(batch), pa.string())), config)


def _results(job: Job, names: list[str], memory: float) -> Iterator[pa.Table]:
    config, cluster = job.config, Cluster.survey()
    on_gpu = cluster.uses_gpus(job.device)
    device = "cpu" if job.device == "auto" and not on_gpu else job.device
    batch_size = job.batch_size or PHOTOS_PER_BATCH
    # Feature maps cross between actors only where that can pay.
    if on_gpu and (len(config.detector.pretrained) > 1 or config.placement):
        *encoding, reading = encoder_pools(config, cluster, readers=job.workers or 0)
    else:
        batches = math.ceil(len(names) / batch_size)
        encoding, reading = [], whole_pool(READING, cluster, device, memory, batches, job.workers)
        if on_gpu and not job.batch_size:
            batch_size = min(PHOTOS_PER_GPU_BATCH, math.ceil(len(names) / reading.size))

    with cluster.running([*encoding, reading, FEEDER]) as started:
        photos = in_batches(pa.table({"image": names}), batch_size)
        if encoding:
            load = partial(_inputs, source=job.source, config=config)
            photos = photos.map_batches(load, batch_size=batch_size, batch_format="pyarrow")
        for pool in encoding:
            own = encoders_of(pool, encoding, config.detector.encoders)
            photos = through_pool(photos, InputEncoder, pool, batch_size, config, own, device)
        for table in tables_of(
            through_pool(
                photos, SpottingActor, reading, batch_size, config, job.source, job.drawings, device
            )
        ):
            started()
            yield table
