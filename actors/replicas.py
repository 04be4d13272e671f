"""Ray Serve replicas that hold models and batch across requests."""

from collections.abc import Callable
from typing import Any

from ray import serve

from sightread.actors.ray_internals import listen_on_node_address
from sightread.actors.threads import use_threads
from sightread.config.schema import Config
from sightread.service.workers import StageReply, StageRequest, StageWorker
from sightread.stages.base import Stage

WARM_UP_SIZE = 1280, 720  # so that the memory for a real photo is in place too
LoadStage = Callable[..., Stage[Any, Any]]


class Replica:
    """Runs one stage. It is warm when its constructor returns, and Serve sends nothing before."""

    def __init__(
        self, load: LoadStage, config: Config, device: str, threads: int, batch: int
    ) -> None:
        listen_on_node_address()
        use_threads(threads, config.needs_torch)
        stage = load(config=config, device=device)
        stage.warm_up(WARM_UP_SIZE)
        self.worker = StageWorker(stage, config)
        self.batched.set_max_batch_size(batch)

    async def __call__(self, request: StageRequest) -> StageReply:
        """Only small photos share batches."""
        if request.photo.size_class:
            return (await self.worker([request]))[0]
        return await self.batched(request)

    # No waiting: what arrives while one batch runs makes the next.
    @serve.batch(max_batch_size=8, batch_wait_timeout_s=0)  # type: ignore[untyped-decorator]
    async def batched(self, requests: list[StageRequest]) -> list[StageReply]:
        return await self.worker(requests)
