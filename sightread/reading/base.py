"""What every reader offers."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Protocol

from sightread.core.arrays import Pixels, Points


@dataclass(frozen=True)
class Region:
    photo: Pixels
    ribbon: Points
    contour: Points | None = None  # the detector's own outline, where it is not the ribbon


@dataclass(frozen=True)
class Reading:
    """`text` is empty where nothing could be read. `polygon` starts at the text's top left.

    `gaps` says where each space in the text lies, as a share of the polygon's length, if known.
    """

    text: str
    confidence: float
    polygon: Points
    gaps: tuple[float, ...] = ()


class Reader(Protocol):
    def reads(self, script: str) -> bool:
        """Whether text in this script is worth showing to it."""
        ...

    def read(self, regions: Sequence[Region]) -> list[Reading]:
        """One reading for each region, of any number of photos, whatever else shares the call."""
        ...
