"""Annotate a folder of photos with Ray Data, and pick up where an earlier run stopped."""

import logging
import math
from collections.abc import Iterator
from dataclasses import dataclass

import pyarrow as pa
import ray
import ray.data

from sightread import manifests
from sightread.actors.spotting import SpottingActor
from sightread.config.models import fetch_models, identity
from sightread.config.schema import Config
from sightread.errors import SightreadError, first_line
from sightread.pipelines.pools import plan_pool
from sightread.pipelines.session import ray_session
from sightread.progress import progress_bar
from sightread.results.store import PartWriter, read_parts
from sightread.sources import Folder

log = logging.getLogger(__name__)

ACTOR_BYTES = 1.3 * 2**30  # besides its pretrained weights
PHOTOS_PER_BATCH = {"cpu": 4, "mps": 8, "cuda": 32}
NAMES_PER_BLOCK = 4096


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
    weights = sum(
        file.stat().st_size
        for folder in fetch_models(job.config)
        for file in folder.glob("*.safetensors")
    )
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
            for table in _results(job, left, ACTOR_BYTES + 2 * weights):
                writer.add(table)
                tally.new += len(table)
                tally.unreadable += len(table) - table["error"].null_count
                advance(len(table))
    return tally


def _results(job: Job, names: list[str], actor_bytes: float) -> Iterator[pa.Table]:
    nodes = [node["Resources"] for node in ray.nodes() if node["Alive"]]
    batches = math.ceil(len(names) / (job.batch_size or min(PHOTOS_PER_BATCH.values())))
    pool = plan_pool(nodes, job.device, actor_bytes, batches, job.workers)
    batch_size = job.batch_size or min(
        PHOTOS_PER_BATCH[pool.device], math.ceil(len(names) / pool.size)
    )
    log.info("%d photos to do, with %d %s worker(s).", len(names), pool.size, pool.device.upper())

    context = ray.data.DataContext.get_current()
    context.enable_progress_bars = context.print_on_execution_start = False
    logging.getLogger("ray.data").setLevel(logging.CRITICAL)
    blocks = [
        pa.table({"image": names[at : at + NAMES_PER_BLOCK]})
        for at in range(0, len(names), NAMES_PER_BLOCK)
    ]
    results = (
        ray.data.from_arrow(blocks)
        .repartition(target_num_rows_per_block=batch_size)
        .map_batches(
            SpottingActor,
            fn_constructor_args=(job.config, job.source, job.drawings, pool.device, pool.threads),
            batch_size=batch_size,
            batch_format="pyarrow",
            compute=ray.data.ActorPoolStrategy(size=pool.size),
            num_cpus=pool.cpus,
            num_gpus=pool.gpus,
        )
    )
    try:
        yield from results.iter_batches(batch_size=None, batch_format="pyarrow", prefetch_batches=0)
    except ray.exceptions.RayError as error:
        raise SightreadError(first_line(error)) from error
