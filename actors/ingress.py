"""The Ray Serve ingress: the HTTP application, with the deployments as its backend."""

import asyncio
import os
import time
from collections.abc import Sequence
from typing import Any

import ray
from fastapi import FastAPI
from ray import serve

from sightread.actors.replicas import StageRequest
from sightread.config.schema import Config
from sightread.records import Result
from sightread.service.admission import TOKEN_VARIABLE, Queue
from sightread.service.app import build_app
from sightread.service.backend import Seconds, Unavailable

STATUS_SECONDS = 0.5  # how long an answer from Serve's controller is kept


class Ingress:
    def __init__(self, config: Config, encoders: Sequence[Any], detector: Any, reader: Any) -> None:
        self.config, self.encoders, self.detector, self.reader = config, encoders, detector, reader
        self.queue, self.application = Queue(config.serving), serve.get_replica_context().app_name
        self.counts, self.counted = dict[str, int](), 0.0

    def __serve_build_asgi_app__(self) -> FastAPI:
        return build_app(self, self.queue, self.config.limits, os.environ.get(TOKEN_VARIABLE))

    async def spot(self, name: str, content: bytes) -> tuple[Result, Seconds]:
        seconds: Seconds = {}

        async def through(deployment: Any, earlier: object = None) -> Any:
            try:
                reply = await deployment.remote(StageRequest(content, earlier))
            except (ray.exceptions.RayError, serve.exceptions.RayServeException) as error:
                # Not tried again here: a photo that killed one replica would kill the next.
                raise Unavailable("A model replica was lost, and is being replaced.") from error
            if isinstance(reply.value, Exception):
                raise reply.value
            seconds.update(reply.seconds)
            return reply.value

        parts = await asyncio.gather(*map(through, self.encoders))
        detections = await through(
            self.detector, {key: maps for part in parts for key, maps in part.items()}
        )
        result: Result = await through(self.reader, detections)
        return result.model_copy(update={"image": name}), seconds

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
