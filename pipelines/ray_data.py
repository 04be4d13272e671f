"""The parts of Ray Data that the pipelines share."""

import logging
import re
import threading
import time
from collections.abc import Generator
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
    """Turn off Ray Data's own output for the datasets that are made from now on."""
    context = ray.data.DataContext.get_current()
    context.enable_progress_bars = context.print_on_execution_start = False
    context.raise_original_map_exception = True
    logging.getLogger("ray.data").setLevel(logging.CRITICAL)
    return context


def through_pool(dataset: Any, actor: type, pool: Pool, *arguments: object, rows: int = 1) -> Any:
    """Map each block through a pool of actors, which are built with `arguments`.

    For actors on GPUs, Ray insists on a batch size: the `rows` that a block has.
    """
    return dataset.map_batches(
        actor,
        fn_constructor_args=arguments,
        batch_size=rows if pool.gpus else None,
        batch_format="pyarrow",
        compute=ray.data.ActorPoolStrategy(min_size=pool.size, max_size=pool.largest),
        num_cpus=pool.cpus,
        num_gpus=pool.gpus,
        runtime_env={"env_vars": MODEL_ENVIRONMENT},
    )


def cause_of(error: BaseException) -> SightreadError:
    """The error of a worker, as one line without the traceback that Ray wraps it in."""
    causes = re.findall(r"^(?:[\w.]+\.)?(\w*(?:Error|Exception)): (.+)", str(error), re.MULTILINE)
    if not causes:
        return WorkerError(f"A worker failed: {first_line(error)}")
    kind, message = causes[-1]
    if kind in ("SightreadError", "UsageError", "OutageError"):
        return SightreadError(message)
    return WorkerError(f"A worker failed: {kind}: {message}")


def _await_threads(besides: set[threading.Thread]) -> None:
    """Wait for new threads: one that is inside Ray at its shutdown can end the process."""
    deadline = time.monotonic() + SECONDS_TO_STOP
    for thread in set(threading.enumerate()) - besides:
        with suppress(RuntimeError, AssertionError):  # a native thread cannot be joined
            thread.join(max(deadline - time.monotonic(), 0))


def tables_of(dataset: Any) -> Generator[pa.Table]:
    """Execute a dataset, and yield its blocks."""
    earlier = set(threading.enumerate())
    tables = iter(dataset.iter_batches(batch_size=None, batch_format="pyarrow", prefetch_batches=0))
    try:
        yield from tables
    except (ray.exceptions.RayError, ray.data.exceptions.UserCodeException) as error:
        raise cause_of(error) from error
    except GeneratorExit:  # the caller has enough, and Ray Data is still at work
        tables.close()
        _await_threads(besides=earlier)
        raise
