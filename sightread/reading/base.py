"""What every reader takes, gives and offers."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from sightread.core.arrays import Pixels, Points
from sightread.core.settings import Settings


@dataclass(frozen=True)
class Region:
    """A piece of text to read, in the photo's pixels."""

    photo: Pixels
    ribbon: Points
    contour: Points | None = None  # the detector's own outline, where it is not the ribbon


@dataclass(frozen=True)
class Reading:
    """A region's text, which is empty where nothing could be read.

    `polygon` starts at the text's top left. `gaps` says where each space in the text lies, as a
    share of the polygon's length, if that is known.
    """

    text: str
    confidence: float
    polygon: Points
    gaps: tuple[float, ...] = ()


class Reader(ABC):
    glyphs = False  # it answers in glyphs and script marks, which later passes turn into text
    lines = False  # it has `read_lines`

    @abstractmethod
    def read(self, regions: Sequence[Region]) -> list[Reading]:
        """One reading for each region, of any number of photos, whatever else shares the call."""

    @abstractmethod
    def crop(self, photo: Pixels, polygon: Points) -> Pixels:
        """The picture that it is shown of one polygon."""

    def reads(self, script: str) -> bool:
        """Whether text in this script is worth showing to it."""
        return True

    def read_as_given(self, regions: Sequence[Region]) -> list[Reading]:
        """As `read`, but from one crop each, trusting the direction of each ribbon."""
        return self.read(regions)

    def read_lines(self, regions: Sequence[Region]) -> list[list[Reading]]:
        """The words of each region, in order, each with its own polygon and confidence."""
        raise NotImplementedError


class ReaderSettings(Settings):
    """The settings of one kind of reader, which also know how to load it."""

    @abstractmethod
    def load(self, device: str, granularity: str, compiled: bool = False) -> Reader:
        """Build the reader on a device."""

    @abstractmethod
    def fetch(self) -> list[Path]:
        """Download or check its models. Returns the folders of the pretrained ones."""

    @property
    def needs_torch(self) -> bool:
        return True

    @property
    def regions_per_batch(self) -> int:
        """How many regions a call should hold, to use the device well."""
        return 1

    @property
    def joins_from(self) -> float | None:
        """The confidence from which neighbours are tried as one word. None turns joining off."""
        return None
