"""The parts of Ray Data that the pipelines share."""

import logging
import re
from collections.abc import Iterator
from typing import Any

import pyarrow as pa
import ray
import ray.data

from sightread.errors import SightreadError, first_line
from sightread.pipelines.capacity import Pool

ROWS_PER_BLOCK = 4096


def in_batches(table: pa.Table, batch_size: int) -> Any:
    """A dataset whose blocks are single batches, so that results stream out as they are made."""
    context = ray.data.DataContext.get_current()
    context.enable_progress_bars = context.print_on_execution_start = False
    logging.getLogger("ray.data").setLevel(logging.CRITICAL)
    rows = max(ROWS_PER_BLOCK // batch_size, 1) * batch_size
    blocks = [
        table.take(list(range(at, min(at + rows, len(table))))) for at in range(0, len(table), rows)
    ]
    return ray.data.from_arrow(blocks).repartition(target_num_rows_per_block=batch_size)


def through_pool(dataset: Any, actor: type, pool: Pool, batch_size: int, *arguments: object) -> Any:
    """The actor is built with `arguments` and its number of threads."""
    return dataset.map_batches(
        actor,
        fn_constructor_args=(*arguments, pool.threads),
        batch_size=batch_size,
        batch_format="pyarrow",
        compute=ray.data.ActorPoolStrategy(size=pool.size),
        num_cpus=pool.cpus,
        num_gpus=pool.gpus,
    )


def cause_of(error: BaseException) -> SightreadError:
    """Ray wraps a worker's error in its traceback. The user wants the last line of it."""
    causes = re.findall(r"^(?:[\w.]+\.)?(\w*(?:Error|Exception)): (.+)", str(error), re.MULTILINE)
    if not causes:
        return SightreadError(f"A worker failed: {first_line(error)}")
    kind, message = causes[-1]
    return SightreadError(
        message
        if kind in ("SightreadError", "UsageError")
        else f"A worker failed: {kind}: {message}"
    )


def tables_of(dataset: Any) -> Iterator[pa.Table]:
    try:
        yield from dataset.iter_batches(batch_size=None, batch_format="pyarrow", prefetch_batches=0)
    except (ray.exceptions.RayError, ray.data.exceptions.UserCodeException) as error:
        raise cause_of(error) from error
