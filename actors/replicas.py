"""Ray Serve replicas that hold models and batch across requests.

Each stage decodes the photo itself. That takes less than sending its pixels would cost in memory:
what waits in a queue is never larger than the file.
"""

import asyncio
import logging
import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import Any

from ray import serve

from sightread.actors.threads import use_threads
from sightread.config.schema import Config
from sightread.errors import first_line
from sightread.service.backend import Seconds, Unavailable
from sightread.stages.base import Stage, isolating_faults
from sightread.stages.batching import batches

log = logging.getLogger(__name__)
WARM_UP_SIZE = 1280, 720  # so that the memory for a real photo is in place too
LoadStage = Callable[..., Stage[Any, Any]]


@dataclass(frozen=True)
class StageRequest:
    """One photo, and what the stage before made of it."""

    content: bytes
    earlier: Any = None


@dataclass(frozen=True)
class StageReply:
    """A failure is a value, so that it touches no other photo of the batch."""

    value: Any
    seconds: Seconds = field(default_factory=dict)


class Replica:
    """Runs one stage. It is warm when its constructor returns, and Serve sends nothing before."""

    def __init__(
        self, load: LoadStage, config: Config, device: str, threads: int, batch: int
    ) -> None:
        use_threads(threads, config.needs_torch)
        self.stage, self.limits = load(config=config, device=device), config.limits
        self.stage.warm_up(WARM_UP_SIZE)
        self.batched.set_max_batch_size(batch)

    async def __call__(self, request: StageRequest) -> StageReply:
        return await self.batched(request)

    # No waiting: what arrives while one batch runs makes the next.
    @serve.batch(max_batch_size=8, batch_wait_timeout_s=0)  # type: ignore[untyped-decorator]
    async def batched(self, requests: list[StageRequest]) -> list[StageReply]:
        return await asyncio.to_thread(isolating_faults, self._run, requests, self._failure)

    def _failure(self, request: StageRequest, error: Exception) -> StageReply:
        log.error("%s failed", self.stage.name, exc_info=error)
        return StageReply(Unavailable(f"The {self.stage.name} stage failed: {first_line(error)}"))

    def _run(self, requests: Sequence[StageRequest]) -> list[StageReply]:
        replies, name, began = [], self.stage.name, time.perf_counter()
        for batch in batches(((request, request.content) for request in requests), self.limits):
            decoded = time.perf_counter()
            values = self.stage(batch.photos, [request.earlier for request in batch.keys])
            ended = time.perf_counter()
            seconds = {f"{name} decode": decoded - began, name: ended - decoded}
            replies += [StageReply(value, seconds) for _, value in batch.merged(values)]
            began = ended
        return replies
