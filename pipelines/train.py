"""Run the library's training loop on Ray Train's workers."""

import logging
import os
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import ray
import ray.train
import torch
from ray.train.torch import TorchConfig, TorchTrainer
from ray.util.queue import Queue

from sightread.config.models import is_default
from sightread.core.progress import progress_bar
from sightread.errors import SightreadError, UsageError, first_line
from sightread.models.devices import choose_device
from sightread.pipelines.capacity import Cluster, Pool
from sightread.pipelines.ray_data import cause_of
from sightread.pipelines.session import ray_session
from sightread.storage import manifests
from sightread.storage.files import Folder
from sightread.training.loop import fit
from sightread.training.plans import Plan
from sightread.training.process_group import ProcessGroup
from sightread.training.run import Run
from sightread.training.status import OLD_CHECKPOINT, SAVED, Status

log = logging.getLogger(__name__)
RESTARTS = 3  # after a worker or its machine is lost
RAY_RUN = "_ray"  # Ray Train's own folder, in the trained one


def train(
    plan: Plan,
    out: Folder,
    workers: int | None = None,
    device: str = "auto",
    address: str | None = None,
) -> Status:
    """Start a run, or resume it from the last checkpoint in `out`."""
    with manifests.claim(out, "trained", plan.identity, is_default):
        saved = Status.read(latest_checkpoint(out), SAVED)
        if saved.step == plan.steps:
            return saved
        if saved.step:
            log.info("Resuming from step %d of %d.", saved.step, plan.steps)
        with ray_session(address):
            cluster = Cluster.acquire(device)
            pool = _workers(cluster, plan, saved, workers)
            with cluster.running([pool]) as started, _progress(plan.steps, saved, started) as relay:
                return _fit(plan, out, pool, cluster.device, relay)


def _as_folder(checkpoint: ray.train.Checkpoint | None, out: Folder) -> Folder:
    if checkpoint is None:
        return out.child(OLD_CHECKPOINT)
    return out.child(f"{RAY_RUN}/{Path(checkpoint.path).name}")


def latest_checkpoint(out: Folder) -> Folder:
    """The folder of a run's last checkpoint. It does not exist if there is none."""
    run = out.child(RAY_RUN)
    if not (run / "checkpoint_manager_snapshot.json").exists():
        return _as_folder(None, out)
    try:
        return _as_folder(ray.train.Result.from_path(run.path, run.filesystem).checkpoint, out)
    except Exception as error:  # Ray's class for a damaged or outdated list is private
        raise SightreadError(
            f"Ray cannot read its list of checkpoints in {run.uri} ({first_line(error)}). "
            f"To resume, rename the checkpoint there to {out.uri}/{OLD_CHECKPOINT}, "
            f"and delete {RAY_RUN}."
        ) from error


def _workers(cluster: Cluster, plan: Plan, saved: Status, wanted: int | None) -> Pool:
    """One worker on each GPU, or one in all. They divide the cores among them."""
    nodes, batch = cluster.workers, plan.schedule.batch
    size = wanted or min(cluster.gpus, batch) or 1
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
    if cluster.device == "mps" and (size > 1 or plan.schedule.is_sharded):
        raise UsageError("Apple's GPU takes one worker, with zero_stage=0. Or use --device cpu.")
    on_one_node = max(node["GPU"] for node in nodes) if cluster.on_gpu else -(-size // len(nodes))
    threads = max(int(min(node.get("CPU", 0) for node in nodes) // on_one_node), 1)
    return Pool("training", size, cpus=threads, gpus=int(cluster.on_gpu), threads=threads)


@dataclass(frozen=True)
class _RayReporter:
    out: Folder

    def latest_checkpoint(self) -> Folder:
        return _as_folder(ray.train.get_checkpoint(), self.out)

    def report(self, status: Status, checkpoint: Path | None) -> None:
        metrics = status.model_dump(mode="json") | {"score": status.scores[max(status.scores)]}
        ray.train.report(metrics, checkpoint and ray.train.Checkpoint.from_directory(checkpoint))


def _work(plan: Plan, out: Folder, threads: int, device: str) -> None:
    torch.set_num_threads(threads)
    place = choose_device(device)  # it fails with the cause, where Ray would fall back to the CPU
    if place.type == "cuda":
        place = ray.train.torch.get_device()
    else:
        os.environ["DS_ACCELERATOR"] = "cpu"  # or DeepSpeed takes any GPU that the machine has
    process_group = ProcessGroup.current(place)
    with Run(out, plan.config, plan.steps, process_group, _RayReporter(out)) as run:
        fit(plan.task(process_group), run)


class _Relay(ray.train.UserCallback):  # type: ignore[misc]
    """Passes the leading worker's reports from Ray Train's controller to the driver."""

    def __init__(self, queue: Queue) -> None:
        self.queue = queue

    def after_report(
        self, run_context: object, metrics: list[dict[str, Any]], checkpoint: object
    ) -> None:
        self.queue.put(metrics[0])


def _fit(plan: Plan, out: Folder, pool: Pool, device: str, relay: _Relay) -> Status:
    logging.getLogger("ray.train").setLevel(logging.CRITICAL)
    # A worker's report waits until the controller has fetched the one before.
    os.environ.setdefault("RAY_TRAIN_HEALTH_CHECK_INTERVAL_S", "0.5")
    trainer = TorchTrainer(
        lambda: _work(plan, out, pool.threads, device),
        torch_config=TorchConfig(backend="nccl" if pool.gpus else "gloo"),
        scaling_config=ray.train.ScalingConfig(
            num_workers=pool.size,
            use_gpu=bool(pool.gpus),
            resources_per_worker={"CPU": pool.cpus, "GPU": pool.gpus},
        ),
        run_config=ray.train.RunConfig(
            name=RAY_RUN,
            storage_filesystem=out.filesystem,
            storage_path=out.path,
            checkpoint_config=ray.train.CheckpointConfig(num_to_keep=1),
            failure_config=ray.train.FailureConfig(max_failures=RESTARTS),
            callbacks=[relay],
        ),
    )
    try:
        return Status.model_validate(trainer.fit().metrics)
    except (ray.train.TrainingFailedError, ray.exceptions.RayError) as error:
        raise cause_of(error) from error


@contextmanager
def _progress(steps: int, saved: Status, started: Callable[[], None]) -> Iterator[_Relay]:
    """Show the workers' reports as a progress bar, with a line for each held-out score."""
    here = {"ray.io/node-id": ray.get_runtime_context().get_node_id()}
    queue = Queue(actor_options={"num_cpus": 0, "label_selector": here})

    def follow(advance: Callable[[int], None]) -> None:
        seen = saved
        for status in map(Status.model_validate, iter(queue.get, None)):
            started()
            if status.step < seen.step:
                log.warning("A worker was lost. Going on from the last checkpoint.")
            advance(status.step - seen.step)
            for step in sorted(status.scores.keys() - seen.scores.keys()):
                log.info("%s", status.describe(step))
            seen = status

    with progress_bar("Training", steps, saved.step) as advance:
        follower = threading.Thread(target=follow, args=(advance,), daemon=True)
        follower.start()
        try:
            yield _Relay(queue)
        finally:
            queue.put(None)
            follower.join()
