"""The whole method in one process: load, detect, read."""

import os
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import replace
from functools import partial
from itertools import chain

import cv2

from sightread.config.loading import load_config
from sightread.config.models import device_for, fetch_models
from sightread.config.schema import Config
from sightread.core.arrays import Features
from sightread.core.installs import naming_the_install
from sightread.core.threads import ordered_map
from sightread.errors import PhotoError
from sightread.imaging.loading import Photo
from sightread.records import Result
from sightread.stages.batching import PHOTOS_PER_BATCH, Batch, batches
from sightread.stages.detect import DetectStage
from sightread.stages.read import ReadStage

MOST_THREADS = 4
WORDS_PER_PHOTO = 8


class Spotter:
    """Finds the text in photos and reads it."""

    def __init__(self, detect: DetectStage, read: ReadStage, config: Config) -> None:
        self.detect, self.read, self.config = detect, read, config
        # ONNX models are quick enough that the Python between them would leave cores idle.
        self.threads = 1 if config.needs_torch else min(cv2.getNumThreads(), MOST_THREADS)

    @classmethod
    @naming_the_install()
    def load(
        cls,
        config: str | os.PathLike[str] | Config = "default",
        *,
        overrides: Mapping[str, object] | None = None,
        device: str = "auto",
        with_encoders: bool = True,
    ) -> "Spotter":
        """Load a preset, a YAML file or a trained folder. `overrides` has the keys of `--set`."""
        if not isinstance(config, Config):
            config = load_config(config, overrides)
        elif overrides:
            raise TypeError("Give overrides to load_config, or a name in place of the Config.")
        place = device_for(config, device)
        fetch_models(config)
        detect = DetectStage.load(config, place, with_encoders)
        return cls(detect, ReadStage.load(config, place), config)

    def spot(self, photo: Photo) -> Result:
        """Read a path, bytes, a PIL image or an RGB array. An unreadable one sets `error`."""
        return next(self.spot_many([photo]))

    def spot_many(self, photos: Iterable[Photo]) -> Iterator[Result]:
        """Read photos lazily, in batches and in order. One that is no path is named by position."""
        if isinstance(photos, str | bytes | os.PathLike):
            raise TypeError("spot_many takes many photos. For one, call spot.")
        return self.spot_named(
            (os.fspath(photo) if isinstance(photo, str | os.PathLike) else f"photo-{index}", photo)
            for index, photo in enumerate(photos)
        )

    def spot_named(
        self, photos: Iterable[tuple[str, Photo]], features: Mapping[str, Features] | None = None
    ) -> Iterator[Result]:
        """Read photos that have names. Without encoders, it needs each name's `features`."""
        spot = partial(self._spot_batch, features=features)
        if self.threads > 1:
            # Decoded here, since a caller may hand over one image again with its next page.
            singles = batches(photos, self.config.limits, 1)
            held = (replace(batch, photos=list(batch.photos)) for batch in singles)
            return chain.from_iterable(ordered_map(spot, held, self.threads))
        words = self.config.reader.regions_per_batch if self.config.reader else 0
        size = max(PHOTOS_PER_BATCH, words // WORDS_PER_PHOTO)
        return chain.from_iterable(map(spot, batches(photos, self.config.limits, size)))

    def warm_up(self) -> None:
        self.detect.warm_up()
        self.read.warm_up()

    def _spot_batch(
        self, batch: Batch[str], features: Mapping[str, Features] | None
    ) -> list[Result]:
        encoded = [features[name] for name in batch.keys] if features else []
        detections = self.detect(batch.photos, encoded)
        results = self.read(batch.photos, detections)
        return [
            Result(image=name, error=str(outcome))
            if isinstance(outcome, PhotoError)
            else outcome.model_copy(update={"image": name})
            for name, outcome in batch.merged(results)
        ]
