"""Run one stage on uploaded photos, so that large photos never hold up smaller ones.

Each stage decodes the photo itself. That takes less than sending its pixels would cost in memory:
what waits in a queue is never larger than the file.
"""

import asyncio
import logging
import threading
import time
from collections.abc import Awaitable, Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import AbstractContextManager, nullcontext
from dataclasses import dataclass, field, replace
from typing import Any

from sightread.config.schema import Config
from sightread.core.arrays import Pixels
from sightread.errors import first_line
from sightread.imaging.loading import resized, to_jpeg
from sightread.service.backend import (
    SIZE_CLASS_PIXELS,
    Seconds,
    SpotReply,
    SpotRequest,
    Unavailable,
)
from sightread.stages.base import Stage, isolating_faults
from sightread.stages.batching import batches
from sightread.stages.read import ReadStage

log = logging.getLogger(__name__)
PREVIEW_PIXELS, PREVIEW_SIDE = 16_000_000, 16_000  # what a phone's browser still shows


@dataclass(frozen=True)
class StageRequest:
    """One photo, and what the stage before made of it."""

    photo: SpotRequest
    earlier: Any = None


@dataclass(frozen=True)
class StageReply:
    """A stage's output. A failure is a value, so that it touches no other photo of the batch."""

    value: Any
    seconds: Seconds = field(default_factory=dict)
    preview: bytes | None = None


StageCall = Callable[[StageRequest], Awaitable[StageReply]]


async def through_stages(
    photo: SpotRequest, encoders: Sequence[StageCall], detector: StageCall, reader: StageCall
) -> SpotReply:
    """Pass one photo through the stages, wherever each runs. The reader makes any preview."""
    seconds: Seconds = {}

    async def call(stage: StageCall, request: StageRequest) -> StageReply:
        reply = await stage(request)
        if isinstance(reply.value, Exception):
            raise reply.value
        seconds.update(reply.seconds)
        return reply

    plain = replace(photo, wants_preview=False)
    parts = await asyncio.gather(*(call(encoder, StageRequest(plain)) for encoder in encoders))
    features = {name: maps for part in parts for name, maps in part.value.items()}
    detected = await call(detector, StageRequest(plain, features))
    read = await call(reader, StageRequest(photo, detected.value))
    return SpotReply(read.value, seconds, read.preview)


def preview_of(photo: Pixels) -> bytes:
    height, width = photo.shape[:2]
    zoom = min((PREVIEW_PIXELS / (width * height)) ** 0.5, PREVIEW_SIDE / max(width, height), 1)
    return to_jpeg(resized(photo, (round(width * zoom) or 1, round(height * zoom) or 1)), 88)


class StageWorker:
    """One stage, with a thread for each size class. The threads share its models."""

    def __init__(self, stage: Stage[Any, Any], config: Config) -> None:
        self.stage, self.limits = stage, config.limits
        self.threads = [ThreadPoolExecutor(1) for _ in range(len(SIZE_CLASS_PIXELS) + 1)]
        # A VLM keeps state between tokens, and compiled code reuses its buffers.
        exclusive = config.compile or (config.vlm and isinstance(stage, ReadStage))
        self.model_lock: AbstractContextManager[Any] = (
            threading.Lock() if exclusive else nullcontext()
        )

    async def __call__(self, requests: Sequence[StageRequest]) -> list[StageReply]:
        """Run photos of one size class, after those of that class that came before."""
        thread = self.threads[requests[0].photo.size_class]
        return await asyncio.wrap_future(
            thread.submit(isolating_faults, self._run, requests, self._failure)
        )

    def _failure(self, request: StageRequest, error: Exception) -> StageReply:
        log.error("%s failed", self.stage.name, exc_info=error)
        return StageReply(Unavailable(f"The {self.stage.name} stage failed: {first_line(error)}"))

    def _run(self, requests: Sequence[StageRequest]) -> list[StageReply]:
        replies, name, began = [], self.stage.name, time.perf_counter()
        for batch in batches(((one, one.photo.content) for one in requests), self.limits):
            decoded = time.perf_counter()
            with self.model_lock:
                values = self.stage(batch.photos, [request.earlier for request in batch.keys])
            seconds = {f"{name} decode": decoded - began, name: time.perf_counter() - decoded}
            made = [
                StageReply(value, seconds, preview_of(photo) if one.photo.wants_preview else None)
                for one, photo, value in zip(batch.keys, batch.photos, values, strict=True)
            ]
            replies += [
                reply if isinstance(reply, StageReply) else StageReply(reply)
                for _, reply in batch.merged(made)
            ]
            began = time.perf_counter()
        return replies
