"""A folder of labelled photos, opened lazily."""

import hashlib
import logging
import zlib
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from sightread.datasets.folders import photo_key, read_labels
from sightread.datasets.scenes import Label, Scene
from sightread.errors import PhotoError, UsageError
from sightread.images import DEFAULT_LIMITS, Limits, load_photo, read_file, upright_transform
from sightread.progress import progress_bar
from sightread.sources import Folder, StoredFile

log = logging.getLogger(__name__)
MOST_HELD_OUT = 1000


@dataclass(frozen=True)
class LabelledPhoto:
    name: str
    file: StoredFile
    labels: list[Label]  # in stored pixels, before EXIF orientation, as datasets give them
    limits: Limits = DEFAULT_LIMITS

    def load(self) -> Scene:
        """Photo and labels as a viewer shows them."""
        try:
            content = read_file(self.file, self.limits)
            photo = load_photo(content, self.limits)
        except PhotoError as error:
            raise UsageError(f"{self.file.path}: {error}. Mend or remove it.") from error
        turn = upright_transform(content)
        return Scene(photo, [label.transformed(turn) for label in self.labels])


def open_dataset(location: str | Path, limits: Limits = DEFAULT_LIMITS) -> list[LabelledPhoto]:
    """Every photo needs a label file, empty if it has no text, and every label file a photo."""
    folder = Folder.open(location)
    labels, names = read_labels(location), dict[str, str]()
    for name in folder.photos(quietly=True):
        if names.setdefault(photo_key(name), name) != name:
            raise UsageError(
                f"{names[photo_key(name)]} and {name} would share a label file. Rename one."
            )
    if lone := sorted(names.keys() ^ labels.keys()):
        lacking = "label file (an empty one means no text)" if lone[0] in names else "photo"
        others = f", and {len(lone) - 1} more lack a partner" if len(lone) > 1 else ""
        raise UsageError(f"In {folder.uri}, {lone[0]} has no {lacking}{others}.")
    return [LabelledPhoto(name, folder / name, labels[key], limits) for key, name in names.items()]


def read_scenes(location: str | Path) -> dict[str, Scene]:
    """A whole dataset, decoded, by `photo_key`."""
    photos = open_dataset(location)
    with ThreadPoolExecutor() as threads:
        scenes = threads.map(LabelledPhoto.load, photos)
        return {photo_key(photo.name): scene for photo, scene in zip(photos, scenes, strict=True)}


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
    """Find now what would stop or spoil a run hours in."""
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
    """Changes when a photo is added, removed, renamed or relabelled, or its file changes size."""
    hasher = hashlib.sha256()
    with ThreadPoolExecutor(16) as threads:
        sizes = list(threads.map(lambda photo: photo.file.size(), photos))
    for photo, size in zip(photos, sizes, strict=True):
        labels = [(label.polygon.tolist(), label.text) for label in photo.labels]
        hasher.update(repr((photo.name, size, labels)).encode())
    return f"{len(photos)} photos, sha256:{hasher.hexdigest()[:16]}"
