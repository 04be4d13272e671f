"""Ray Serve replicas that hold models and batch across requests.

Each stage decodes the photo itself. That takes less than sending its pixels would cost in memory:
what waits in a queue is never larger than the file.
"""

import asyncio
import logging
import time
from abc import ABC, abstractmethod
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any

from PIL import Image, ImageDraw, ImageFont
from ray import serve

from sightread.actors.threads import use_threads
from sightread.config.models import needs_torch
from sightread.config.schema import Config
from sightread.detection.scales import global_inputs
from sightread.detection.settings import PostprocessSettings
from sightread.errors import first_line
from sightread.imaging.loading import to_jpeg
from sightread.service.backend import Seconds, Unavailable
from sightread.stages.batching import batches

if TYPE_CHECKING:
    from sightread.core.arrays import Pixels

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Work:
    """One photo, and what the stage before made of it."""

    content: bytes
    earlier: Any = None


@dataclass(frozen=True)
class Done:
    """A failure is a value, so that it touches no other photo of the batch."""

    value: Any
    seconds: Seconds = field(default_factory=dict)


def _warm_up_photo() -> bytes:
    """Full size, so that the memory for a real photo is in place too."""
    picture = Image.new("RGB", (1280, 720), "white")
    ImageDraw.Draw(picture).text((16, 12), "READY", "black", ImageFont.load_default(36))
    return to_jpeg(picture)


class Replica(ABC):
    """It is warm when its constructor returns, and Serve sends it nothing before."""

    stage: str

    def __init__(self, config: Config, device: str, threads: int, batch: int) -> None:
        use_threads(threads, needs_torch(config))
        self.config, self.device = config, device
        self.batched.set_max_batch_size(batch)

    @abstractmethod
    def compute(self, photos: list["Pixels"], earlier: list[Any]) -> list[Any]: ...

    async def __call__(self, work: Work) -> Done:
        return await self.batched(work)

    # No waiting: what arrives while one batch runs makes the next.
    @serve.batch(max_batch_size=8, batch_wait_timeout_s=0)  # type: ignore[untyped-decorator]
    async def batched(self, works: list[Work]) -> list[Done]:
        return await asyncio.to_thread(self.isolated, works)

    def isolated(self, works: list[Work]) -> list[Done]:
        try:
            return self.run(works)
        except Exception as error:  # such as a GPU out of memory, which one photo can cause
            if len(works) > 1:
                return [done for work in works for done in self.isolated([work])]
            log.exception("%s failed", self.stage)
            return [Done(Unavailable(f"The {self.stage} stage failed: {first_line(error)}"))]

    def run(self, works: list[Work]) -> list[Done]:
        done, began = [], time.perf_counter()
        for batch in batches(((work, work.content) for work in works), self.config.limits):
            decoded = time.perf_counter()
            values = self.compute(batch.photos, [work.earlier for work in batch.keys])
            ended = time.perf_counter()
            seconds = {f"{self.stage} decode": decoded - began, self.stage: ended - decoded}
            done += [Done(value, seconds) for _, value in batch.merged(values)]
            began = ended
        return done


class EncoderReplica(Replica):
    def __init__(
        self, names: list[str], config: Config, device: str, threads: int, batch: int
    ) -> None:
        from sightread.encoders.ensemble import Ensemble
        from sightread.models.devices import choose_device

        super().__init__(config, device, threads, batch)
        self.stage = names[0]
        self.ensemble = Ensemble(
            {name: config.detector.encoders[name] for name in names},
            choose_device(device),
            config.precision,
            config.compile,
        )
        self.run([Work(_warm_up_photo())])

    def compute(self, photos: list["Pixels"], earlier: list[Any]) -> list[Any]:
        from sightread.detection.networks.torch_network import encode_views

        views = [global_inputs(photo, self.config.detector) for photo in photos]
        return encode_views(self.ensemble, views)


class DetectorReplica(Replica):
    stage = "detector"

    def __init__(
        self, with_encoders: bool, config: Config, device: str, threads: int, batch: int
    ) -> None:
        import numpy as np

        from sightread.detection.postprocessing import instance_map
        from sightread.stages.loading import load_detector

        super().__init__(config, device, threads, batch)
        self.detector = load_detector(config, self.device, with_encoders)
        instance_map(
            np.ones((2, 4, 4), np.float32), PostprocessSettings()
        )  # compiles the expansion
        if with_encoders:
            self.run([Work(_warm_up_photo())])

    def compute(self, photos: list["Pixels"], earlier: list[Any]) -> list[Any]:
        return self.detector.detect(photos, earlier if any(earlier) else None)


class ReaderReplica(Replica):
    stage = "reader"

    def __init__(self, config: Config, device: str, threads: int, batch: int) -> None:
        import numpy as np

        from sightread.detection.postprocessing import Detection
        from sightread.stages.loading import load_reader

        super().__init__(config, device, threads, batch)
        self.reader = load_reader(config, self.device)
        word = Detection(np.array([[10.0, 10], [150, 10], [150, 54], [10, 54]]), 1)
        self.run([Work(_warm_up_photo(), [word])])

    def compute(self, photos: list["Pixels"], earlier: list[Any]) -> list[Any]:
        from sightread.stages.assembly import read_photos

        return read_photos(self.reader, photos, earlier, self.config)
