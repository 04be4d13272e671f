"""The Ray Serve ingress: the HTTP application, with the deployments as its backend."""

import asyncio
import time
from collections.abc import Sequence
from typing import Any

import ray
from fastapi import FastAPI
from ray import serve

from sightread.actors.ray_internals import listen_on_node_address
from sightread.config.schema import Config
from sightread.service.access import configured_token
from sightread.service.admission import Queue
from sightread.service.app import build_app
from sightread.service.backend import SpotReply, SpotRequest, Unavailable
from sightread.service.workers import through_stages

STATUS_SECONDS = 0.5  # how long an answer from Serve's controller is kept


class Ingress:
    def __init__(self, config: Config, encoders: Sequence[Any], detector: Any, reader: Any) -> None:
        listen_on_node_address()
        self.config, self.encoders, self.detector, self.reader = config, encoders, detector, reader
        self.queue, self.application = Queue(config.serving), serve.get_replica_context().app_name
        self.counts, self.counted = dict[str, int](), 0.0

    def __serve_build_asgi_app__(self) -> FastAPI:
        return build_app(self, self.queue, self.config.limits, configured_token())

    async def spot(self, request: SpotRequest) -> SpotReply:
        encoders = [encoder.remote for encoder in self.encoders]
        try:
            return await through_stages(request, encoders, self.detector.remote, self.reader.remote)
        except (ray.exceptions.RayError, serve.exceptions.RayServeException) as error:
            # Not tried again here: a photo that killed one replica would kill the next.
            raise Unavailable("A model replica was lost, and is being replaced.") from error

    async def replicas(self) -> dict[str, int]:
        if time.monotonic() - self.counted > STATUS_SECONDS:
            self.counted = time.monotonic()
            status = (await asyncio.to_thread(serve.status)).applications.get(self.application)
            deployments = status.deployments if status else {}
            self.counts = {
                name: one.replica_states.get("RUNNING", 0) for name, one in deployments.items()
            }
        return self.counts

    async def drain(self) -> None:
        await self.queue.drain()
