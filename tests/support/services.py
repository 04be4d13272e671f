"""A real `sightread serve` on loopback."""

import os
import re
import socket
import subprocess
import time
from contextlib import contextmanager

import httpx
import psutil

from tests.support.commands import command


def free_port():
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        return probe.getsockname()[1]


def wait_until(condition, seconds=180):
    deadline = time.monotonic() + seconds
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.2)


class Service(httpx.Client):
    process: psutil.Popen

    def replicas(self, name):
        return float(
            re.search(
                rf'sightread_replicas{{deployment="{name}"}} (\S+)', self.get("/metrics").text
            )[1]
        )

    def is_ready(self):
        try:
            return self.get("/healthz").status_code == 200
        except httpx.TransportError:
            return False


@contextmanager
def serving(*arguments, token=None):
    port, environment = free_port(), os.environ | ({"SIGHTREAD_TOKEN": token} if token else {})
    headers = {"Authorization": f"Bearer {token}"} if token else {}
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
        with Service(
            base_url=f"http://127.0.0.1:{port}", headers=headers, timeout=120, trust_env=False
        ) as service:
            service.process = process
            yield service
    finally:
        if process.poll() is None:
            process.terminate()
            process.wait(120)
