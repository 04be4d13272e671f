"""The deployments of a service: their devices, their claims and how far they scale."""

from dataclasses import dataclass, replace
from typing import Any

from ray import serve

from sightread.config.models import device_for
from sightread.config.schema import Config
from sightread.config.serving import Replicas, Serving
from sightread.pipelines.capacity import Cluster, Pool
from sightread.pipelines.pools import MODEL_ENVIRONMENT, claimable, encoder_pools, encoders_apart

MOST_THREADS = 8


@dataclass(frozen=True)
class Deployment:
    """The plan for one stage's replicas. `pool` is what they need at their fewest."""

    pool: Pool
    most: int
    batch: int
    device: str

    def bind(self, replica: type, serving: Serving, *arguments: object) -> Any:
        scaling = {
            "min_replicas": self.pool.size,
            "max_replicas": max(self.most, self.pool.size),
            "target_ongoing_requests": max(self.batch, 2),
            "upscale_delay_s": serving.upscale_seconds,
            "downscale_delay_s": serving.downscale_seconds,
            "look_back_period_s": 2 * serving.upscale_seconds,
            "metrics_interval_s": serving.upscale_seconds / 2,
        }
        deployment = serve.deployment(
            replica,
            name=self.pool.name,
            autoscaling_config=scaling,
            max_ongoing_requests=2 * self.batch,  # one batch running and the next gathering
            graceful_shutdown_wait_loop_s=0.5,
            graceful_shutdown_timeout_s=300,
            ray_actor_options={
                "num_cpus": self.pool.cpus,
                "num_gpus": self.pool.gpus,
                "runtime_env": {"env_vars": MODEL_ENVIRONMENT},
            },
        )
        return deployment.bind(*arguments, self.device, self.pool.threads, self.batch)


def plan_deployments(config: Config, cluster: Cluster, device: str) -> list[Deployment]:
    """Any encoders of their own, then the detector, then the reader."""
    on_gpu = cluster.uses_gpus(device := device_for(config, device))
    unit = "GPU" if on_gpu else "CPU"
    nodes, serving = cluster.working(device), config.serving
    capacity = max(
        sum(node.get(unit, 0) for node in some) for some in (cluster.present, cluster.largest)
    )
    threads = 2 if on_gpu else max(int(min(MOST_THREADS, *(node["CPU"] for node in nodes))), 1)

    def deployment(name: str, wish: Replicas, share: float, weight: float) -> Deployment:
        """On CPUs a replica claims its `weight` of the cores that its threads use in turn."""
        gpus, own_threads = (
            (share if wish.gpus is None else wish.gpus) * on_gpu,
            wish.threads or threads,
        )
        most = wish.max_replicas or max(
            int(capacity * (weight / gpus if gpus else 1 / own_threads)), 1
        )
        cpus = 0 if on_gpu else min(own_threads, capacity / max(most, wish.min_replicas)) * weight
        pool = Pool(name, wish.min_replicas, claimable(cpus), gpus, own_threads)
        return Deployment(pool, most, wish.batch, device if gpus or device == "mps" else "cpu")

    if on_gpu and encoders_apart(config):
        *encoders, last = encoder_pools(config, cluster, reading=True, readers=1)
        batch, half = serving.detector.batch, last.gpus / 2
        return [
            *(Deployment(replace(pool, size=1), pool.size, batch, device) for pool in encoders),
            deployment("detector", serving.detector, half, half / capacity),
            deployment("reader", serving.reader, half, half / capacity),
        ]
    if config.vlm:  # over a half, so that no GPU holds two
        return [
            deployment("detector", serving.detector, 0.25, 0.25),
            deployment("reader", serving.reader, 0.75, 0.75),
        ]
    return [
        deployment("detector", serving.detector, 0.25, 0.75),
        deployment("reader", serving.reader, 0.25, 0.25),
    ]
