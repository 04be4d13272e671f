"""A folder of labelled photos, opened lazily."""

import hashlib
import logging
import zlib
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from sightread.core.progress import progress_bar
from sightread.datasets.entries import LabelEntry
from sightread.datasets.folders import by_key, read_files
from sightread.datasets.names import match_photos, photo_key
from sightread.datasets.nearby import photos_near
from sightread.datasets.scenes import Label, Scene
from sightread.errors import PhotoError, UsageError
from sightread.imaging.limits import DEFAULT_LIMITS, Limits
from sightread.imaging.loading import load_photo, read_file
from sightread.storage.files import StoredFile

log = logging.getLogger(__name__)
MOST_HELD_OUT = 1000


@dataclass(frozen=True)
class LabelledPhoto:
    name: str
    file: StoredFile
    entry: LabelEntry
    limits: Limits = DEFAULT_LIMITS

    @property
    def labels(self) -> list[Label]:
        """The labels in their file's frame. `load` gives them in the viewed photo's."""
        return self.entry.labels

    def load(self) -> Scene:
        """Photo and labels as a viewer shows them."""
        try:
            content = read_file(self.file, self.limits)
            photo = load_photo(content, self.limits)
        except PhotoError as error:
            raise UsageError(f"{self.file.path}: {error}. Mend or remove it.") from error
        return Scene(photo, self.entry.as_viewed(content, self.limits))


def open_dataset(location: str | Path, limits: Limits = DEFAULT_LIMITS) -> list[LabelledPhoto]:
    """Pair labels with their photos. A photo with no labels is never taken to have no text."""
    labels = read_files(location)
    files = photos_near(location, labels.entries)
    names = match_photos(labels.entries, files)
    if lone := [entry for entry, name in zip(labels.entries, names, strict=True) if not name]:
        raise UsageError(
            f"{lone[0].where}: {lone[0].names[0]} has no photo{_and_more(len(lone))}. "
            "Put the photos beside their labels, or in images/."
        )
    entries = dict(zip(names, labels.entries, strict=True))
    if spare := [name for name in files if name not in entries]:
        # Lists and labelling tools leave photos out. A dataset of text files has one for each.
        if not labels.is_list and all(entry.frame == "stored" for entry in labels.entries):
            raise UsageError(
                f"In {location}, {photo_key(spare[0])} has no label file "
                f"(an empty one means no text){_and_more(len(spare))}."
            )
        log.warning("Photos with no labels, left out: %d, such as %s.", len(spare), spare[0])
    return [
        LabelledPhoto(name, file, entries[name], limits)
        for name, file in files.items()
        if name in entries
    ]


def _and_more(count: int) -> str:
    return f", nor have {count - 1} more" if count > 1 else ""


def read_scenes(location: str | Path) -> dict[str, Scene]:
    """A whole dataset, decoded, by `photo_key`."""
    photos = open_dataset(location)
    keys = by_key((photo.name, photo.entry) for photo in photos)
    with ThreadPoolExecutor() as threads:
        return dict(zip(keys, threads.map(LabelledPhoto.load, photos), strict=True))


def word_count(photos: Sequence[LabelledPhoto]) -> int:
    return sum(label.is_word for photo in photos for label in photo.labels)


def _check_photo(photo: LabelledPhoto) -> None:
    scene = photo.load()
    size = np.array(scene.photo.shape[1::-1])
    for label in scene.labels:
        if label.text is not None and (
            (label.polygon.min(0) > size).any() or (label.polygon.max(0) < 0).any()
        ):
            raise UsageError(
                f"{photo.name} is {size[0]} × {size[1]}, and its label {label.text!r} "
                "lies outside it. Was the photo resized after it was labelled?"
            )


def check_dataset(photos: Sequence[LabelledPhoto]) -> None:
    """Decode every photo and check its labels, so that a run fails at its start."""
    words = [label for photo in photos for label in photo.labels if label.text is not None]
    if len(photos) < 2 or not words:
        raise UsageError("Training needs at least two photos, and some legible text.")
    with progress_bar("Checking", len(photos)) as advance, ThreadPoolExecutor(4) as threads:
        for start in range(0, len(photos), 256):
            for _ in threads.map(_check_photo, photos[start : start + 256]):
                advance(1)
    log.info("Checked %d photos with %d labelled texts.", len(photos), len(words))
    if thin := sum(len(label.polygon) < 3 for label in words):
        log.warning("Labels with fewer than three points, which are not learnt from: %d.", thin)


def split(
    photos: Sequence[LabelledPhoto], share: float
) -> tuple[list[LabelledPhoto], list[LabelledPhoto]]:
    """Training and held-out photos, by a hash of the name: the same for every stage."""
    ordered = sorted(
        photos, key=lambda photo: (zlib.crc32(photo_key(photo.name).encode()), photo.name)
    )
    count = min(max(round(share * len(photos)), 1), len(photos) - 1, MOST_HELD_OUT)
    return ordered[count:], ordered[:count]


def digest(photos: Sequence[LabelledPhoto]) -> str:
    """A hash of the photos' names, labels and file sizes."""
    hasher = hashlib.sha256()
    with ThreadPoolExecutor(16) as threads:
        sizes = list(threads.map(lambda photo: photo.file.size(), photos))
    for photo, size in zip(photos, sizes, strict=True):
        labels = [(label.polygon.tolist(), label.text) for label in photo.labels]
        hasher.update(repr((photo.name, size, labels)).encode())
    return f"{len(photos)} photos, sha256:{hasher.hexdigest()[:16]}"
