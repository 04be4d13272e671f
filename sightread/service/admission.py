"""Who may use the service, and how many at once."""

import asyncio
import hmac
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from ipaddress import ip_address

from sightread.config.serving import Serving
from sightread.service.backend import Unavailable

TOKEN_VARIABLE = "SIGHTREAD_TOKEN"


def is_loopback(host: str) -> bool:
    try:
        return ip_address(host.removeprefix("::ffff:")).is_loopback
    except ValueError:
        return host == "localhost"


def may_enter(token: str | None, offered: str | None, local_address: str) -> bool:
    """With no token set, only what arrived on loopback may, however the service was deployed."""
    if token:
        return hmac.compare_digest(token.encode(), (offered or "").encode())
    return is_loopback(local_address)


@dataclass
class Place:
    """One request's place in the queue."""

    queue: "Queue"
    held: int = 0

    def hold(self, size: int) -> None:
        queue = self.queue
        # A request alone always fits: the limit on one photo is another matter.
        if queue.requests > 1 and queue.held + size > queue.settings.queue_megabytes * 1e6:
            raise Unavailable("The queue is full.")
        self.held += size
        queue.held += size


@dataclass
class Queue:
    """Bounded in requests and in bytes."""

    settings: Serving
    requests: int = 0
    held: int = 0
    closed: bool = False

    @contextmanager
    def place(self) -> Iterator[Place]:
        if self.closed or self.requests >= self.settings.queue:
            raise Unavailable("The service is stopping." if self.closed else "The queue is full.")
        place = Place(self)
        self.requests += 1
        try:
            yield place
        finally:
            self.requests -= 1
            self.held -= place.held

    async def drain(self) -> None:
        self.closed = True
        while self.requests:
            await asyncio.sleep(0.05)
