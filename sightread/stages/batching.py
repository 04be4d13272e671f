"""Decode photos in batches that stay small in memory."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from typing import Generic, TypeVar

from sightread.core.arrays import Pixels
from sightread.errors import PhotoError
from sightread.imaging.limits import Limits
from sightread.imaging.loading import Photo, load_photo

PHOTOS_PER_BATCH = 8
PIXELS_PER_BATCH = 30_000_000
Key = TypeVar("Key")
Outcome = TypeVar("Outcome")


@dataclass
class Batch(Generic[Key]):
    """Decoded photos with their keys. `order` also lists those that could not be decoded."""

    keys: list[Key] = field(default_factory=list)
    photos: list[Pixels] = field(default_factory=list)
    order: list[tuple[Key, PhotoError | None]] = field(default_factory=list)

    def merged(self, outcomes: Iterable[Outcome]) -> Iterator[tuple[Key, Outcome | PhotoError]]:
        """One outcome for each decoded photo, with the others' errors back in their places."""
        remaining = iter(outcomes)
        return ((key, error or next(remaining)) for key, error in self.order)


def batches(
    photos: Iterable[tuple[Key, Photo]], limits: Limits, size: int = PHOTOS_PER_BATCH
) -> Iterator[Batch[Key]]:
    batch = Batch[Key]()
    for key, photo in photos:
        try:
            batch.photos.append(load_photo(photo, limits))
            batch.keys.append(key)
            batch.order.append((key, None))
        except PhotoError as error:
            batch.order.append((key, error))
        held = sum(pixels.size // 3 for pixels in batch.photos)
        if len(batch.order) == size or held > PIXELS_PER_BATCH:
            yield batch
            batch.photos.clear()  # or the caller would hold them while the next are decoded
            batch = Batch()
    if batch.order:
        yield batch
