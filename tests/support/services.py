"""The service on loopback: a real `sightread serve`, or its application without Ray."""

import asyncio
import os
import re
import socket
import subprocess
import threading
import time
from contextlib import contextmanager
from functools import partial

import httpx
import psutil
import uvicorn

from sightread.config.serving import Serving
from sightread.imaging.limits import DEFAULT_LIMITS
from sightread.service.admission import Queue
from sightread.service.app import build_app
from sightread.service.workers import StageWorker, through_stages
from tests.support.commands import command


def free_port():
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        return probe.getsockname()[1]


def wait_until(condition, seconds=180):
    deadline = time.monotonic() + seconds
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.1)


class Service(httpx.Client):
    process: psutil.Popen

    def replicas(self, name):
        return float(
            re.search(
                rf'sightread_replicas{{deployment="{name}"}} (\S+)', self.get("/metrics").text
            )[1]
        )

    def gauge(self, name):
        return float(re.search(rf"^sightread_{name} (\S+)", self.get("/metrics").text, re.M)[1])

    def is_ready(self):
        try:
            return self.get("/healthz").status_code == 200
        except httpx.TransportError:
            return False


def _client(port, token):
    headers = {"Authorization": f"Bearer {token}"} if token else {}
    address = f"http://127.0.0.1:{port}"
    return Service(base_url=address, headers=headers, timeout=120, trust_env=False)


class LocalBackend:
    """The service's own stage workers, in this process. Photos wait while `running` is clear."""

    def __init__(self, spotter):
        self.workers = [StageWorker(one, spotter.config) for one in (spotter.detect, spotter.read)]
        self.running = threading.Event()
        self.running.set()

    async def spot(self, request):
        async def alone(worker, request):
            return (await worker([request]))[0]

        while not self.running.is_set():
            await asyncio.sleep(0.02)
        return await through_stages(request, [], *(partial(alone, one) for one in self.workers))

    async def replicas(self):
        return {"detector": 1, "reader": 1}


@contextmanager
def serving_without_ray(spotter, token=None, limits=DEFAULT_LIMITS, **settings):
    backend, port = LocalBackend(spotter), free_port()
    app = build_app(backend, queue := Queue(Serving(**settings)), limits, token)
    server = uvicorn.Server(uvicorn.Config(app, port=port, log_config=None))
    (thread := threading.Thread(target=server.run, daemon=True)).start()
    try:
        wait_until(lambda: server.started)
        with _client(port, token) as service:
            service.backend, service.queue = backend, queue
            yield service
    finally:
        server.should_exit = True
        thread.join(60)


@contextmanager
def serving(*arguments, token=None):
    port, environment = free_port(), os.environ | ({"SIGHTREAD_TOKEN": token} if token else {})
    process = psutil.Popen(
        command("serve", "--port", port, *arguments),
        env=environment,
        stderr=subprocess.PIPE,
        text=True,
    )
    try:
        said = []
        assert any(said.append(line) or line.startswith("Ready on") for line in process.stderr), (
            said
        )
        with _client(port, token) as service:
            service.process = process
            yield service
    finally:
        if process.poll() is None:
            process.terminate()
            process.wait(120)
