"""What a label file says about one photo, whatever its format."""

import unicodedata
from dataclasses import dataclass
from typing import Literal

import numpy as np

from sightread.core.arrays import Array
from sightread.datasets.scenes import Label
from sightread.errors import PhotoError, UsageError, first_line
from sightread.imaging.limits import Limits
from sightread.imaging.loading import open_photo, upright_transform

DONT_CARE = "###"
# stored: pixels before EXIF orientation. viewed: pixels after it. relative: shares of the viewed
# photo, held as pixels of the stated size, or as percent if there is none.
Frame = Literal["stored", "viewed", "relative"]
Size = tuple[int, int]


def as_typed(text: str) -> str:
    """Normalise a text: compose accents (NFC), make hard spaces plain and strip the ends."""
    return unicodedata.normalize("NFC", text).replace("\xa0", " ").strip()


def orientation_of(content: bytes, limits: Limits) -> tuple[Array, Size, Size]:
    """The matrix from a photo's stored pixels to its viewed ones, and the size of each."""
    image = open_photo(content, limits)
    try:
        turn = upright_transform(content)
    except (OSError, SyntaxError, ValueError) as error:  # a PNG is decoded to find its EXIF
        raise PhotoError(f"the image is cut off or damaged: {first_line(error)}") from error
    size, turned = image.size, image.size if turn[0, 0] else image.size[::-1]
    # Pillow gives a TIFF's size as it is shown.
    return (turn, turned, size) if image.format == "TIFF" else (turn, size, turned)


@dataclass(frozen=True)
class LabelEntry:
    """One photo's labels, as its label file gives them."""

    names: tuple[str, ...]  # what the photo may be called, the likeliest first
    labels: list[Label]
    where: str  # for messages
    frame: Frame = "stored"
    size: Size | None = None

    def as_stated(self) -> list[Label]:
        """The labels in the file's own frame, for when the photo cannot be opened."""
        if self.frame == "relative" and self.labels and not self.size:
            raise UsageError(
                f"{self.where} is in percent and has no original_width. Name the photos' folder."
            )
        return self.labels

    def as_viewed(self, content: bytes, limits: Limits) -> list[Label]:
        """The labels in pixels of this photo as a viewer shows it."""
        turn, stored, viewed = orientation_of(content, limits)
        if self.frame == "relative":
            turn = np.diag([*np.divide(viewed, self.size or 100), 1])
        elif self.size not in (None, stored, viewed):
            raise UsageError(
                f"{self.where} is for a photo of {self.size} pixels, and {self.names[0]} has "
                f"{viewed}. Use the photo that was labelled."
            )
        # A size that only the stored pixels have gives away a tool that ignores EXIF.
        elif self.frame == "viewed" and self.size in (None, viewed):
            return self.labels
        return [label.transformed(turn) for label in self.labels]
