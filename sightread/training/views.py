"""Seeded views of labelled photos: what a detector trains on, whether live or from a store."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Protocol

import numpy as np
import torch

from sightread.config.schema import Config
from sightread.core.arrays import Array, Features, Pixels
from sightread.core.rng import Rng
from sightread.datasets.labelled import LabelledPhoto, check_dataset, split, word_count
from sightread.datasets.scenes import Label, Scene
from sightread.detection.scales import overview_of
from sightread.detection.settings import OUTPUT_STRIDE
from sightread.errors import UsageError
from sightread.imaging.loading import load_photo, to_jpeg
from sightread.training.augmentation.colour import jitter_photo
from sightread.training.augmentation.cropping import random_square
from sightread.training.targets import targets


@dataclass(frozen=True)
class View:
    """View 0 is the whole photo as the detector sees it; the others are augmented."""

    image: str
    number: int
    jpeg: bytes  # always, so that a stored view and a live one have the very same pixels
    labels: list[Label]
    targets: Array
    features: Features = field(default_factory=dict)

    @cached_property
    def photo(self) -> Pixels:
        return load_photo(self.jpeg)


class Views(Protocol):
    @property
    def training_count(self) -> int: ...
    @property
    def held_out_count(self) -> int: ...
    def training(self, photo: int, epoch: int) -> View: ...
    def held_out(self, photo: int) -> View: ...


def make_view(photo: LabelledPhoto, number: int, config: Config) -> View:
    scene = photo.load()
    pixels = overview_of(scene.photo, config.detector)
    zoom = np.diag([*np.divide(pixels.shape[1::-1], scene.photo.shape[1::-1]), 1])
    scene = Scene(pixels, [label.transformed(zoom) for label in scene.labels])
    if number:
        rng = Rng(f"{config.training.seed}/{photo.name}/{number}")
        scene = random_square(
            scene, config.detector.size or config.training.crop, rng.scale(0.8, 1.5), rng
        )
        generator = torch.Generator().manual_seed(rng.getrandbits(63))
        scene = Scene(jitter_photo(scene.photo, generator), scene.labels)
    rows, columns = scene.photo.shape[:2]
    maps = targets(scene.labels, columns, rows, OUTPUT_STRIDE)
    return View(photo.name, number, to_jpeg(scene.photo, quality=95), scene.labels, maps)


@dataclass(frozen=True)
class LiveViews:
    """A new view of each photo in every epoch."""

    training_photos: Sequence[LabelledPhoto]
    held_out_photos: Sequence[LabelledPhoto]
    config: Config

    @property
    def training_count(self) -> int:
        return len(self.training_photos)

    @property
    def held_out_count(self) -> int:
        return len(self.held_out_photos)

    def training(self, photo: int, epoch: int) -> View:
        return make_view(self.training_photos[photo], epoch + 1, self.config)

    def held_out(self, photo: int) -> View:
        return make_view(self.held_out_photos[photo], 0, self.config)


def checked_views(photos: list[LabelledPhoto], config: Config) -> LiveViews:
    check_dataset(photos)
    training, held_out = split(photos, config.training.held_out)
    for part, name in ((training, "training"), (held_out, "held-out")):
        if not word_count(part):
            raise UsageError(
                f"The {len(part)} {name} photos hold no legible text. "
                "Add photos, or change training.held_out."
            )
    return LiveViews(training, held_out, config)
