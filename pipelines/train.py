"""Run the library's training loop on Ray Train's workers."""

import logging
import os
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager

import ray
import ray.train
import torch
from ray.train.torch import TorchConfig, TorchTrainer

from sightread.core.progress import progress_bar
from sightread.errors import UsageError
from sightread.pipelines.capacity import Cluster, Pool
from sightread.pipelines.ray_data import cause_of
from sightread.pipelines.session import ray_session
from sightread.storage import manifests
from sightread.storage.files import Folder
from sightread.training.loop import fit
from sightread.training.plans import Plan
from sightread.training.process_group import ProcessGroup
from sightread.training.run import Run
from sightread.training.status import LIVE, SAVED, Status

log = logging.getLogger(__name__)
RESTARTS = 3  # after a worker or its machine is lost


def train(
    plan: Plan,
    out: Folder,
    workers: int | None = None,
    device: str = "auto",
    address: str | None = None,
) -> Status:
    """Starts, or resumes from the last checkpoint in `out`."""
    with manifests.claim(out, "trained", plan.identity):
        saved = Status.read(out, SAVED)
        if saved.step == plan.steps:
            return saved
        if saved.step:
            log.info("Resuming from step %d of %d.", saved.step, plan.steps)
        saved.write(out, LIVE)
        with ray_session(address):
            cluster = Cluster.survey()
            pool = _workers(cluster, plan, saved, workers, device)
            with cluster.running([pool]) as started, _reporting(out, plan.steps, saved, started):
                _fit(plan, out, pool, device)
        return Status.read(out, SAVED)


def _workers(cluster: Cluster, plan: Plan, saved: Status, wanted: int | None, device: str) -> Pool:
    """One on each GPU, or one in all. They divide the cores among them."""
    on_gpu = cluster.uses_gpus(device)
    nodes = cluster.having("GPU" if on_gpu else "CPU") or [{}]
    batch = plan.schedule.batch
    size = wanted or (min(int(sum(node["GPU"] for node in nodes)), batch) if on_gpu else 1)
    if saved.step and plan.schedule.is_sharded:
        if wanted not in (None, saved.workers):
            raise UsageError(
                f"This ZeRO checkpoint is sharded over {saved.workers} workers. "
                "Resume with as many."
            )
        size = saved.workers
    if size > batch:
        raise UsageError(
            f"{size} workers cannot share a batch of {batch}. Use fewer, or a larger batch."
        )
    on_one_node = max(node["GPU"] for node in nodes) if on_gpu else -(-size // len(nodes))
    threads = max(int(min(node.get("CPU", 0) for node in nodes) // on_one_node), 1)
    return Pool("training", size, cpus=threads, gpus=int(on_gpu), threads=threads)


def _work(plan: Plan, out: Folder, threads: int, device: str) -> None:
    torch.set_num_threads(threads)
    place = torch.device("mps") if device == "mps" else ray.train.torch.get_device()
    if place.type == "cpu":
        os.environ["DS_ACCELERATOR"] = "cpu"  # or DeepSpeed takes any GPU that the machine has
    process_group = ProcessGroup.current(place)
    with Run(out, plan.config, plan.steps, process_group) as run:
        fit(plan.task(process_group), run)


def _fit(plan: Plan, out: Folder, pool: Pool, device: str) -> None:
    logging.getLogger("ray.train").setLevel(logging.CRITICAL)
    trainer = TorchTrainer(
        lambda: _work(plan, out, pool.threads, device),
        torch_config=TorchConfig(backend="nccl" if pool.gpus else "gloo"),
        scaling_config=ray.train.ScalingConfig(
            num_workers=pool.size,
            use_gpu=bool(pool.gpus),
            resources_per_worker={"CPU": pool.cpus, "GPU": pool.gpus},
        ),
        run_config=ray.train.RunConfig(
            storage_filesystem=out.filesystem,
            storage_path=out.child("_ray").path,
            failure_config=ray.train.FailureConfig(max_failures=RESTARTS),
        ),
    )
    try:
        trainer.fit()
    except (ray.train.TrainingFailedError, ray.exceptions.RayError) as error:
        raise cause_of(error) from error


@contextmanager
def _reporting(
    out: Folder, steps: int, saved: Status, started: Callable[[], None]
) -> Iterator[None]:
    """Show the progress that the leading worker writes to the folder."""
    finished = threading.Event()

    def follow(advance: Callable[[int], None]) -> None:
        seen, last = saved, False
        while not last:
            last = finished.wait(1)
            status = Status.read(out, LIVE)
            if status != saved:
                started()
            if status.step < seen.step:
                log.warning("A worker was lost. Going on from the last checkpoint.")
            advance(status.step - seen.step)
            for step in sorted(status.scores.keys() - seen.scores.keys()):
                loss = f", loss {status.loss:.4f}" if step and status.loss is not None else ""
                log.info(
                    "Step %d: %s %.3f on held-out data%s.",
                    step,
                    status.metric,
                    status.scores[step],
                    loss,
                )
            seen = status

    with progress_bar("Training", steps, saved.step) as advance:
        follower = threading.Thread(target=follow, args=(advance,), daemon=True)
        follower.start()
        try:
            yield
        finally:
            finished.set()
            follower.join()
