"""The Ray Serve application, for `sightread serve` and for `serve deploy`."""

import logging
import math
import os
import signal
import socket
import threading
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from ray import serve

from sightread.actors.ingress import Ingress
from sightread.actors.replicas import DetectorReplica, EncoderReplica, ReaderReplica
from sightread.config.loading import load_config
from sightread.config.models import fetch_models
from sightread.config.schema import Config, VlmReaderSettings
from sightread.config.serving import Replicas, Serving
from sightread.errors import SightreadError, UsageError
from sightread.pipelines.capacity import Cluster, Pool
from sightread.pipelines.pools import encoder_pools, encoders_of
from sightread.pipelines.session import ray_session
from sightread.pipelines.stages import cause_of
from sightread.service.admission import TOKEN_VARIABLE, is_loopback

log = logging.getLogger(__name__)
APPLICATION = "sightread"
MOST_THREADS = 8
REPLICA_ENVIRONMENT = {
    # Idle threads must soon sleep, or each stage would slow the others on the same cores.
    "GOMP_SPINCOUNT": "10000",
    # oneDNN keeps a compiled kernel for each shape, and photos come in all shapes.
    "ONEDNN_PRIMITIVE_CACHE_CAPACITY": "256",
    "LRU_CACHE_CAPACITY": "256",
    # glibc would hand each feature map back to the kernel, and fault it in again for the next.
    "MALLOC_ARENA_MAX": "1",
    "MALLOC_MMAP_THRESHOLD_": str(2**28),
    "MALLOC_TRIM_THRESHOLD_": str(2**30),
}


@dataclass(frozen=True)
class Stage:
    """A deployment: `pool` is what it needs at its smallest."""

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
                "runtime_env": {"env_vars": REPLICA_ENVIRONMENT},
            },
        )
        return deployment.bind(*arguments, self.device, self.pool.threads, self.batch)


def plan_stages(config: Config, cluster: Cluster, device: str) -> list[Stage]:
    """Any encoders of their own, then the detector, then the reader."""
    on_gpu = cluster.uses_gpus(device)
    unit = "GPU" if on_gpu else "CPU"
    nodes, serving = cluster.having(unit), config.serving
    if not nodes:
        raise UsageError("The Ray cluster has no CPUs for work. Add a worker node.")
    capacity = max(
        sum(node.get(unit, 0) for node in some) for some in (cluster.present, cluster.largest)
    )
    threads = 2 if on_gpu else max(int(min(MOST_THREADS, *(node["CPU"] for node in nodes))), 1)

    def stage(name: str, wish: Replicas, share: float, weight: float) -> Stage:
        """On CPUs a replica claims its `weight` of the cores that its threads use in turn."""
        gpus, own_threads = (
            (share if wish.gpus is None else wish.gpus) * on_gpu,
            wish.threads or threads,
        )
        most = wish.max_replicas or max(
            int(capacity * (weight / gpus if gpus else 1 / own_threads)), 1
        )
        cpus = 0 if on_gpu else min(own_threads, capacity / max(most, wish.min_replicas)) * weight
        pool = Pool(
            name, wish.min_replicas, cpus if cpus < 1 else math.floor(cpus), gpus, own_threads
        )
        return Stage(pool, most, wish.batch, device if gpus or device == "mps" else "cpu")

    if on_gpu and (len(config.detector.pretrained) > 1 or config.placement):
        *encoders, last = encoder_pools(config, cluster, readers=1)
        stages = [
            Stage(Pool(pool.name, 1, 0, pool.gpus, 2), pool.size, serving.detector.batch, device)
            for pool in encoders
        ]
        shares = (last.gpus / 2, last.gpus / 2)
        return [
            *stages,
            *(
                stage(name, getattr(serving, name), share, share / capacity)
                for name, share in zip(("detector", "reader"), shares, strict=True)
            ),
        ]
    if isinstance(config.reader, VlmReaderSettings):  # over a half, so that no GPU holds two
        return [
            stage("detector", serving.detector, 0.25, 0.25),
            stage("reader", serving.reader, 0.75, 0.75),
        ]
    return [
        stage("detector", serving.detector, 0.25, 0.75),
        stage("reader", serving.reader, 0.25, 0.25),
    ]


def _bind(config: Config, stages: list[Stage], environment: Mapping[str, str]) -> Any:
    *encoding, detecting, reading = stages
    pools, serving = [stage.pool for stage in encoding], config.serving
    encoders = [
        stage.bind(
            EncoderReplica,
            serving,
            encoders_of(stage.pool, pools, config.detector.encoders),
            config,
        )
        for stage in encoding
    ]
    ingress = serve.deployment(
        serve.ingress()(Ingress),
        name="ingress",
        max_ongoing_requests=10_000,  # it bounds its own queue, to answer with Retry-After
        graceful_shutdown_wait_loop_s=0.5,
        graceful_shutdown_timeout_s=300,
        ray_actor_options={"num_cpus": 0, "runtime_env": {"env_vars": dict(environment)}},
    )
    return ingress.bind(
        config,
        encoders,
        detecting.bind(DetectorReplica, serving, not encoders, config),
        reading.bind(ReaderReplica, serving, config),
    )


def application(arguments: Mapping[str, Any]) -> Any:
    """For `serve deploy`. The arguments are `config`, `set` and `device`, all optional."""
    if unknown := arguments.keys() - {"config", "set", "device"}:
        raise UsageError(
            f"There is no argument '{min(unknown)}'. There are config, set and device."
        )
    config = load_config(arguments.get("config", "default"), arguments.get("set"))
    fetch_models(config)
    return _bind(config, plan_stages(config, Cluster.survey(), arguments.get("device", "auto")), {})


def _check_port(host: str, port: int) -> None:
    try:
        socket.create_server(
            (host, port), family=socket.AF_INET6 if ":" in host else socket.AF_INET
        ).close()
    except OSError as error:
        raise SightreadError(
            f"Cannot listen on {host} port {port}: {os.strerror(error.errno or 0)}. Choose another."
        ) from error


def run_service(
    config: Config, host: str, port: int, device: str = "auto", address: str | None = None
) -> None:
    """Serve until SIGTERM or SIGINT, then finish the requests in flight."""
    token = os.environ.get(TOKEN_VARIABLE)
    if not token and not is_loopback(host):
        raise UsageError(
            f"To listen on {host}, set {TOKEN_VARIABLE} to a secret that clients must send."
        )
    fetch_models(config)
    _check_port(host, port)
    logging.getLogger("ray.serve").setLevel(logging.CRITICAL)
    quiet = {"log_level": "WARNING", "enable_access_log": False}
    with ray_session(address) as embedded:
        signal.signal(signal.SIGTERM, signal.default_int_handler)
        cluster = Cluster.survey()
        stages = plan_stages(config, cluster, device)
        with cluster.running([stage.pool for stage in stages]) as started:
            serve.start(
                http_options={"host": host, "port": port},
                proxy_location="HeadOnly",
                logging_config=quiet,
            )
            if APPLICATION in serve.status().applications:
                raise SightreadError(
                    "This cluster serves sightread already. "
                    "Stop it, or update it with `serve deploy`."
                )
            try:
                _serve(
                    _bind(config, stages, {TOKEN_VARIABLE: token} if token else {}),
                    f"http://{host}:{port}",
                    quiet,
                    started,
                )
            finally:
                if not embedded:
                    serve.delete(APPLICATION)


def _serve(bound: Any, url: str, quiet: Mapping[str, object], started: Any) -> None:
    try:
        ingress = serve.run(bound, name=APPLICATION, logging_config=quiet)
    except RuntimeError as error:
        raise cause_of(error) from error
    started()
    stop = threading.Event()
    for number in (signal.SIGTERM, signal.SIGINT):
        signal.signal(number, lambda *_: stop.set())
    log.info("Ready on %s", url)
    stop.wait()
    log.info("Finishing the requests in flight.")
    ingress.drain.remote().result()
