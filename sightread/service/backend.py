"""What the HTTP application needs from the models behind it."""

from bisect import bisect_left
from dataclasses import dataclass
from typing import Protocol

from sightread.records import Result

Seconds = dict[str, float]  # by stage
SIZE_CLASS_PIXELS = (4_000_000, 32_000_000)  # the most in class 0, and in class 1


class Unavailable(Exception):
    """The request is fine, and may be sent again."""


def size_class_of(width: int, height: int) -> int:
    """0 for a small photo, 1 for a phone's, 2 for a huge one. None waits for another class."""
    return bisect_left(SIZE_CLASS_PIXELS, width * height)


@dataclass(frozen=True)
class SpotRequest:
    content: bytes
    size_class: int = 0
    wants_preview: bool = False


@dataclass(frozen=True)
class SpotReply:
    result: Result  # not named yet
    seconds: Seconds
    preview: bytes | None = None  # a JPEG of the pixels that were read


class Backend(Protocol):
    async def spot(self, request: SpotRequest) -> SpotReply:
        """Read one photo. Raises `PhotoError` or `Unavailable`."""
        ...

    async def replicas(self) -> dict[str, int]:
        """How many of each deployment are warm."""
        ...
