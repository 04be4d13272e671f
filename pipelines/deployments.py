"""The deployments of a service: their devices, their claims and how far they scale."""

import math
from dataclasses import dataclass, replace
from typing import Any

from ray import serve

from sightread.config.schema import Config, PoolSettings
from sightread.config.serving import Replicas, Serving
from sightread.pipelines.capacity import Cluster, Pool
from sightread.pipelines.placement import claimable, encoder_pools, encoders_apart
from sightread.pipelines.pools import MODEL_ENVIRONMENT

MOST_THREADS = 8
# Shares of a GPU. No GPU holds two large models, and a small one fits beside a large one.
LARGE, SMALL = 0.75, 0.25


def _target_requests(batch: int) -> int:
    """The requests in flight, for each replica, above which Serve adds one."""
    return max(batch, 2)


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
            "target_ongoing_requests": _target_requests(self.batch),
            "upscale_delay_s": serving.upscale_seconds,
            "downscale_delay_s": serving.downscale_seconds,
            "look_back_period_s": 2 * serving.upscale_seconds,
            "metrics_interval_s": serving.upscale_seconds / 2,
        }
        deployment = serve.deployment(
            replica,
            name=self.pool.name,
            autoscaling_config=scaling,
            # A batch runs and the next gathers, beside large photos: at most half of the queue.
            max_ongoing_requests=2 * self.batch + serving.queue // 2,
            graceful_shutdown_wait_loop_s=0.5,
            graceful_shutdown_timeout_s=300,
            ray_actor_options={
                "num_cpus": self.pool.cpus,
                "num_gpus": self.pool.gpus,
                "runtime_env": {"env_vars": MODEL_ENVIRONMENT},
            },
        )
        return deployment.bind(*arguments, self.device, self.pool.threads, self.batch)


def plan_deployments(config: Config, cluster: Cluster) -> list[Deployment]:
    """Any deployments of encoders, then the detector, then the reader.

    On a cluster, each may grow to what a full queue keeps busy, whatever nodes are up now. On a
    single machine, each grows to its part of that machine.
    """
    on_gpu, nodes, serving = cluster.on_gpu, cluster.workers, config.serving
    one_machine = len(cluster.present) == 1 and not cluster.grows
    capacity = cluster.gpus if on_gpu else sum(node["CPU"] for node in nodes)
    threads = 2 if on_gpu else max(int(min(MOST_THREADS, *(node["CPU"] for node in nodes))), 1)

    def limit(batch: int, fitting: int) -> int:
        return fitting if one_machine else math.ceil(serving.queue / _target_requests(batch))

    def deployment(name: str, wish: Replicas, share: float, weight: float) -> Deployment:
        """`share` is a replica's part of a GPU, and `weight` the stage's part of the work."""
        gpus = (share if wish.gpus is None else wish.gpus) * on_gpu
        own_threads = wish.threads or threads
        fitting = wish.max_replicas or max(
            int(capacity * (weight / gpus if gpus else 1 / own_threads)), 1
        )
        # The stages use the same cores in turn. A fixed cluster holds as many as were asked for.
        cores = math.inf if cluster.grows else capacity / max(fitting, wish.min_replicas)
        cpus = 0 if on_gpu else claimable(min(own_threads, cores) * weight)
        return Deployment(
            Pool(name, wish.min_replicas, cpus, gpus, own_threads),
            wish.max_replicas or limit(wish.batch, fitting),
            wish.batch,
            "cpu" if on_gpu and not gpus else cluster.device,
        )

    def encoding(pool: Pool) -> Deployment:
        wish, batch = config.placement.get(pool.name, PoolSettings()), serving.detector.batch
        return Deployment(
            replace(pool, size=1, most=0, gpus=wish.gpus or min(pool.gpus, LARGE)),
            wish.workers or limit(batch, pool.size),
            batch,
            cluster.device,
        )

    encoders, rest = list[Pool](), 1.0  # what is left of a GPU for the detector and the reader
    if encoders_apart(config, cluster.gpus):
        *encoders, reading = encoder_pools(config, cluster.gpus, reading=PoolSettings(workers=1))
        rest = reading.gpus
    reader, reader_weight = (LARGE, 0.75) if config.vlm else (SMALL, 0.25)
    return [
        *map(encoding, encoders),
        deployment("detector", serving.detector, claimable(SMALL * rest), 1 - reader_weight),
        deployment("reader", serving.reader, claimable(reader * rest), reader_weight),
    ]
