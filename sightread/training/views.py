"""Seeded views of labelled photos: what a detector trains on, whether live or from a store."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Protocol

import numpy as np
import torch

from sightread.config.schema import Config
from sightread.core.arrays import Array, Features, Pixels
from sightread.core.rng import Rng
from sightread.datasets.labelled import LabelledPhoto
from sightread.datasets.scenes import Label, Scene
from sightread.detection.scales import overview_of
from sightread.detection.settings import OUTPUT_STRIDE
from sightread.imaging.loading import load_photo, to_jpeg
from sightread.training.augmentation.colour import jitter_photos
from sightread.training.augmentation.cropping import random_placement, square_at
from sightread.training.splits import checked_split
from sightread.training.targets import targets


@dataclass(frozen=True)
class View:
    """One input of the detector, with its labels and targets.

    A photo's view 0 is all of it, at the detector's size. The others are augmented crops.
    """

    image: str
    number: int
    jpeg: bytes  # always, so that a stored view and a live one have the very same pixels
    labels: list[Label]
    targets: Array
    features: Features = field(default_factory=dict)
    # 2 × 2: it undoes the view's squashing, zoom, turn and mirroring, all but the shift.
    to_photo: Array = field(default_factory=lambda: np.eye(2))

    @cached_property
    def photo(self) -> Pixels:
        return load_photo(self.jpeg)


class Views(Protocol):
    @property
    def training_count(self) -> int: ...
    @property
    def held_out_count(self) -> int: ...
    @property
    def holds_out(self) -> bool:
        """Otherwise the photos that are scored are trained on too."""
        ...

    def training(self, photo: int, epoch: int) -> View: ...
    def held_out(self, photo: int) -> View: ...


def jittered(scene: Scene, rng: Rng) -> Scene:
    generator = torch.Generator().manual_seed(rng.getrandbits(63))
    return Scene(jitter_photos(scene.photo[None], generator)[0], scene.labels)


def view_of(scene: Scene, image: str, number: int) -> View:
    rows, columns = scene.photo.shape[:2]
    maps = targets(scene.labels, columns, rows, OUTPUT_STRIDE)
    return View(image, number, to_jpeg(scene.photo, quality=95), scene.labels, maps)


def make_view(photo: LabelledPhoto, number: int, config: Config) -> View:
    scene = photo.load()
    pixels = overview_of(scene.photo, config.detector)
    zoom = np.diag([*np.divide(pixels.shape[1::-1], scene.photo.shape[1::-1]), 1])
    scene = Scene(pixels, [label.transformed(zoom) for label in scene.labels])
    placement = np.eye(3)
    if number:
        rng = Rng(f"{config.training.seed}/{photo.name}/{number}")
        size, scale = config.detector.size or config.training.crop, rng.scale(0.8, 1.5)
        placement = random_placement(scene, size, scale, rng)
        if config.training.flip and rng.chance(0.5):
            placement = np.array([[-1, 0, size], [0, 1, 0], [0, 0, 1]]) @ placement
        scene = jittered(square_at(scene, placement, size, scale, rng), rng)
    to_photo = np.linalg.inv(placement @ zoom)[:2, :2]
    return replace(view_of(scene, photo.name, number), to_photo=to_photo)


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

    @property
    def holds_out(self) -> bool:
        return bool(self.config.training.held_out or self.config.training.held_out_modulus)

    def training(self, photo: int, epoch: int) -> View:
        return make_view(self.training_photos[photo], epoch + 1, self.config)

    def held_out(self, photo: int) -> View:
        return make_view(self.held_out_photos[photo], 0, self.config)


def checked_views(photos: list[LabelledPhoto], config: Config) -> LiveViews:
    return LiveViews(*checked_split(photos, config), config)
