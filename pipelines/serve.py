"""The Ray Serve application, for `sightread serve` and for `serve deploy`."""

import logging
import os
import signal
import socket
import threading
from collections.abc import Mapping
from functools import partial
from typing import Any

from ray import serve

from sightread.actors.ingress import Ingress
from sightread.actors.replicas import Replica
from sightread.config.loading import load_config
from sightread.config.models import device_for, fetch_models
from sightread.config.schema import Config
from sightread.errors import SightreadError, UsageError
from sightread.pipelines.capacity import HEAD, Cluster
from sightread.pipelines.deployments import Deployment, plan_deployments
from sightread.pipelines.placement import encoders_of
from sightread.pipelines.ray_data import cause_of
from sightread.pipelines.session import ray_session
from sightread.service.access import TOKEN_VARIABLE, configured_token, is_loopback
from sightread.stages.detect import DetectStage
from sightread.stages.encode import EncodeStage
from sightread.stages.read import ReadStage

log = logging.getLogger(__name__)
APPLICATION = "sightread"


def _bind(config: Config, deployments: list[Deployment], environment: Mapping[str, str]) -> Any:
    *encoding, detecting, reading = deployments
    pools, serving = [deployment.pool for deployment in encoding], config.serving
    encoders = [
        deployment.bind(
            Replica,
            serving,
            partial(
                EncodeStage, names=encoders_of(deployment.pool, pools, config.detector.encoders)
            ),
            config,
        )
        for deployment in encoding
    ]
    ingress = serve.deployment(
        serve.ingress()(Ingress),
        name="ingress",
        max_ongoing_requests=10_000,  # it bounds its own queue, to answer with Retry-After
        graceful_shutdown_wait_loop_s=0.5,
        graceful_shutdown_timeout_s=300,
        ray_actor_options={
            "num_cpus": 0,
            "resources": {HEAD: 0.001},  # on a worker node, it would keep that node from going
            "runtime_env": {"env_vars": dict(environment)},
        },
    )
    return ingress.bind(
        config,
        encoders,
        detecting.bind(
            Replica, serving, partial(DetectStage.load, with_encoders=not encoders), config
        ),
        reading.bind(Replica, serving, ReadStage.load, config),
    )


def application(arguments: Mapping[str, Any]) -> Any:
    """For `serve deploy`. The arguments are `config`, `set` and `device`, all optional."""
    if unknown := arguments.keys() - {"config", "set", "device"}:
        raise UsageError(
            f"There is no argument '{min(unknown)}'. There are config, set and device."
        )
    config = load_config(arguments.get("config", "default"), arguments.get("set"))
    fetch_models(config)
    cluster = Cluster.acquire(device_for(config, arguments.get("device", "auto")))
    return _bind(config, plan_deployments(config, cluster), {})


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
    token = configured_token()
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
        cluster = Cluster.acquire(device_for(config, device))
        deployments = plan_deployments(config, cluster)
        with cluster.running([deployment.pool for deployment in deployments]) as started:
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
                    _bind(config, deployments, {TOKEN_VARIABLE: token} if token else {}),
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
