"""What the HTTP application needs from the models behind it."""

from typing import Protocol

from sightread.records import Result

Seconds = dict[str, float]  # by stage


class Unavailable(Exception):
    """The request is fine, and may be sent again."""


class Backend(Protocol):
    async def spot(self, name: str, content: bytes) -> tuple[Result, Seconds]:
        """Raises `PhotoError` or `Unavailable`."""
        ...

    async def replicas(self) -> dict[str, int]:
        """How many of each deployment are warm."""
        ...
