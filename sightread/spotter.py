"""The whole method: load, detect, read, order."""

import os
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import replace
from functools import partial
from itertools import chain

import cv2

from sightread.config.loading import load_config
from sightread.config.models import device_for, fetch_models, needs_torch
from sightread.config.schema import Config
from sightread.core.arrays import Features
from sightread.detection.detector import Detector
from sightread.errors import PhotoError
from sightread.imaging.loading import Photo
from sightread.reading.base import Reader
from sightread.records import Result
from sightread.stages.assembly import read_photos
from sightread.stages.batching import PHOTOS_PER_BATCH, Batch, batches, ordered_map
from sightread.stages.loading import load_detector, load_reader

MOST_LANES = 4
WORDS_PER_PHOTO = 8


class Spotter:
    def __init__(self, detector: Detector, reader: Reader | None, config: Config) -> None:
        self.detector, self.reader, self.config = detector, reader, config
        # ONNX models are quick enough that the Python between them would leave cores idle.
        self.lanes = 1 if needs_torch(config) else min(cv2.getNumThreads(), MOST_LANES)

    @classmethod
    def load(
        cls,
        config: str | os.PathLike[str] | Config = "default",
        *,
        overrides: Mapping[str, object] | None = None,
        device: str = "auto",
        with_encoders: bool = True,
    ) -> "Spotter":
        """From a preset, a YAML file or a trained folder. `overrides` has the keys of `--set`."""
        if not isinstance(config, Config):
            config = load_config(config, overrides)
        elif overrides:
            raise TypeError("Give overrides to load_config, or a name in place of the Config.")
        place = device_for(config, device)
        fetch_models(config)
        return cls(load_detector(config, place, with_encoders), load_reader(config, place), config)

    def spot(self, photo: Photo) -> Result:
        """A path, bytes, a PIL image or an RGB array. An unreadable one sets `error`."""
        return next(self.spot_many([photo]))

    def spot_many(self, photos: Iterable[Photo]) -> Iterator[Result]:
        """Lazy, batched and in order. A photo that is no path is named by its position."""
        if isinstance(photos, str | bytes | os.PathLike):
            raise TypeError("spot_many takes many photos. For one, call spot.")
        return self.spot_named(
            (os.fspath(photo) if isinstance(photo, str | os.PathLike) else f"photo-{index}", photo)
            for index, photo in enumerate(photos)
        )

    def spot_named(
        self, photos: Iterable[tuple[str, Photo]], features: Mapping[str, Features] | None = None
    ) -> Iterator[Result]:
        """A spotter without encoders needs each photo's `features`, by its name."""
        read = partial(self._results, features=features)
        if self.lanes > 1:
            # Decoded here, since a caller may hand over one image again with its next page.
            singles = batches(photos, self.config.limits, 1)
            held = (replace(batch, photos=list(batch.photos)) for batch in singles)
            return chain.from_iterable(ordered_map(read, held, self.lanes))
        words = getattr(self.config.reader, "batch_size", 0)  # a VLM's batch must be filled
        size = max(PHOTOS_PER_BATCH, words // WORDS_PER_PHOTO)
        return chain.from_iterable(map(read, batches(photos, self.config.limits, size)))

    def _results(self, batch: Batch[str], features: Mapping[str, Features] | None) -> list[Result]:
        given = [features[name] for name in batch.keys] if features else None
        detections = self.detector.detect(batch.photos, given)
        results = read_photos(self.reader, batch.photos, detections, self.config)
        return [
            Result(image=name, error=str(outcome))
            if isinstance(outcome, PhotoError)
            else outcome.model_copy(update={"image": name})
            for name, outcome in batch.merged(results)
        ]
