"""How many requests the service holds at once, and which give way."""

import asyncio
import time
from collections import Counter
from collections.abc import AsyncIterator, Iterator
from contextlib import asynccontextmanager, contextmanager
from dataclasses import dataclass, field

from sightread.config.serving import Serving
from sightread.service.backend import Unavailable

MOST_UPLOADS = 1000  # unfinished at once; one more ends the oldest
SLOW_SECONDS = 2  # an upload older than this gives up its bytes to a newer one that needs them
FULL = "The queue is full."


@dataclass(eq=False)
class Upload:
    """A request's body, from its first byte until the reply."""

    deadline: asyncio.Timeout
    began: float = field(default_factory=time.monotonic)
    size: int = 0


class Queue:
    """Bounds the photos that wait for the models, and the bytes of all bodies.

    A request takes a slot only when its body is whole, so a stalled upload keeps nobody out.
    """

    def __init__(self, settings: Serving) -> None:
        self.settings, self.closed = settings, False
        self.uploads: dict[Upload, None] = {}  # unfinished, the oldest first
        self.photos = Counter[int]()  # by size class
        self.held = 0  # bytes

    @asynccontextmanager
    async def uploading(self) -> AsyncIterator[Upload]:
        """Time an upload. It ends in `TimeoutError` if it takes too long or has to give way."""
        if self.closed:
            raise Unavailable("The service is stopping.")
        self._check_room(0)
        if len(self.uploads) >= MOST_UPLOADS:
            self._end(next(iter(self.uploads)))
        async with asyncio.timeout(self.settings.upload_seconds) as deadline:
            self.uploads[upload := Upload(deadline)] = None
            try:
                yield upload
            finally:
                self._forget(upload)

    def receive(self, upload: Upload, size: int) -> None:
        """Count `size` more bytes of a body. A body alone always fits."""
        if upload not in self.uploads:
            raise TimeoutError
        while self.held > upload.size and self.held + size > self.settings.queue_megabytes * 1e6:
            oldest = next((one for one in self.uploads if one.size), upload)
            if oldest is upload or time.monotonic() - oldest.began < SLOW_SECONDS:
                raise Unavailable(FULL)
            self._end(oldest)
        upload.size += size
        self.held += size

    @contextmanager
    def slot(self, size: int, size_class: int) -> Iterator[None]:
        """Hold a whole photo of `size` bytes until it has been read."""
        self._check_room(size_class)
        self.photos[size_class] += 1
        self.held += size
        try:
            yield
        finally:
            self.photos[size_class] -= 1
            self.held -= size

    async def drain(self) -> None:
        self.closed = True
        while self.uploads or self.photos.total():
            await asyncio.sleep(0.05)

    def _check_room(self, size_class: int) -> None:
        """Each size class, with those above it, has half the slots of the class below."""
        for least in range(size_class + 1):
            waiting = sum(count for size, count in self.photos.items() if size >= least)
            if waiting >= max(self.settings.queue >> least, 1):
                raise Unavailable("The queue for photos this large is full." if least else FULL)

    def _end(self, upload: Upload) -> None:
        self._forget(upload)
        if not upload.deadline.expired():
            upload.deadline.reschedule(0)

    def _forget(self, upload: Upload) -> None:
        if upload in self.uploads:
            del self.uploads[upload]
            self.held -= upload.size
