"""The parts of Ray Data that the pipelines share."""

import logging
import re
import threading
import time
from collections.abc import Iterator
from contextlib import suppress
from typing import Any

import pyarrow as pa
import ray
import ray.data

from sightread.errors import SightreadError, first_line
from sightread.pipelines.capacity import Pool
from sightread.pipelines.pools import MODEL_ENVIRONMENT

SECONDS_TO_STOP = 2


class WorkerError(SightreadError):
    """A failure of Ray or of a worker, and not one that sightread foresaw."""


def quiet_context() -> Any:
    """The settings of the datasets that are made from now on."""
    context = ray.data.DataContext.get_current()
    context.enable_progress_bars = context.print_on_execution_start = False
    context.raise_original_map_exception = True
    logging.getLogger("ray.data").setLevel(logging.CRITICAL)
    return context


def one_by_one(table: pa.Table) -> Any:
    """A dataset whose blocks are single rows, so that results stream out as they are made."""
    quiet_context()
    return ray.data.from_arrow(table).repartition(target_num_rows_per_block=1)


def through_pool(dataset: Any, actor: type, pool: Pool, *arguments: object) -> Any:
    """The actors are built with `arguments`, and take a block at a time."""
    return dataset.map_batches(
        actor,
        fn_constructor_args=arguments,
        batch_size=1,
        batch_format="pyarrow",
        compute=ray.data.ActorPoolStrategy(min_size=pool.size, max_size=pool.largest),
        num_cpus=pool.cpus,
        num_gpus=pool.gpus,
        runtime_env={"env_vars": MODEL_ENVIRONMENT},
    )


def cause_of(error: BaseException) -> SightreadError:
    """Ray wraps a worker's error in its traceback. The user wants the last line of it."""
    causes = re.findall(r"^(?:[\w.]+\.)?(\w*(?:Error|Exception)): (.+)", str(error), re.MULTILINE)
    if not causes:
        return WorkerError(f"A worker failed: {first_line(error)}")
    kind, message = causes[-1]
    if kind in ("SightreadError", "UsageError", "OutageError"):
        return SightreadError(message)
    return WorkerError(f"A worker failed: {kind}: {message}")


def _forget_statistics(dataset: Any) -> None:
    """Ray Data keeps some of every block in the driver: gigabytes, over millions of blocks."""
    for operator in getattr(dataset._current_executor, "_topology", None) or ():
        getattr(operator, "_output_blocks_stats", []).clear()


def _await_threads(besides: set[threading.Thread]) -> None:
    """A thread that is still inside Ray when Ray shuts down can end the whole process."""
    deadline = time.monotonic() + SECONDS_TO_STOP
    for thread in set(threading.enumerate()) - besides:
        with suppress(RuntimeError, AssertionError):  # a native thread cannot be joined
            thread.join(max(deadline - time.monotonic(), 0))


def tables_of(dataset: Any) -> Iterator[pa.Table]:
    earlier = set(threading.enumerate())
    tables = iter(dataset.iter_batches(batch_size=None, batch_format="pyarrow", prefetch_batches=0))
    try:
        for table in tables:
            _forget_statistics(dataset)
            yield table
    except (ray.exceptions.RayError, ray.data.exceptions.UserCodeException) as error:
        raise cause_of(error) from error
    except GeneratorExit:  # the caller has enough, and Ray Data is still at work
        tables.close()
        _await_threads(besides=earlier)
        raise
