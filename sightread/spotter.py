"""The whole method: load, detect, read, order."""

import os
from collections.abc import Iterable, Iterator, Mapping
from itertools import islice

from sightread.arrays import Pixels
from sightread.assembly import assemble
from sightread.config.loading import load_config
from sightread.config.models import fetch_models
from sightread.config.schema import Config
from sightread.detection.detector import Detector
from sightread.devices import choose_device
from sightread.encoders.ensemble import Features
from sightread.errors import PhotoError
from sightread.images import Photo, load_photo
from sightread.loading import load_detector, load_reader
from sightread.reading.base import Reader, Region
from sightread.records import Result

PHOTOS_PER_BATCH = 8
PIXELS_PER_BATCH = 30_000_000


class Spotter:
    def __init__(self, detector: Detector, reader: Reader | None, config: Config) -> None:
        self.detector, self.reader, self.config = detector, reader, config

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
        place = choose_device(device)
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
        for batch in self._batches(photos):
            readable = [
                (name, pixels) for name, pixels in batch if not isinstance(pixels, PhotoError)
            ]
            results = self._spot_batch(
                readable, [features[name] for name, _ in readable] if features else None
            )
            for name, pixels in batch:
                yield (
                    Result(image=name, error=str(pixels))
                    if isinstance(pixels, PhotoError)
                    else next(results)
                )

    def _spot_batch(
        self, photos: list[tuple[str, Pixels]], features: list[Features] | None
    ) -> Iterator[Result]:
        found = list(
            zip(
                photos,
                self.detector.detect([pixels for _, pixels in photos], features),
                strict=True,
            )
        )
        regions = [
            Region(pixels, one.ribbon, one.contour)
            for (_, pixels), detections in found
            for one in detections
        ]
        readings = iter(self.reader.read(regions) if self.reader else ())
        for (name, pixels), detections in found:
            height, width = pixels.shape[:2]
            own = list(islice(readings, len(detections))) if self.reader else None
            instances = assemble(
                detections,
                own,
                (width, height),
                self.detector.spec.granularity,
                self.config.min_confidence,
            )
            yield Result(image=name, width=width, height=height, instances=instances)

    def _batches(
        self, photos: Iterable[tuple[str, Photo]]
    ) -> Iterator[list[tuple[str, Pixels | PhotoError]]]:
        batch: list[tuple[str, Pixels | PhotoError]] = []
        held = 0
        for name, photo in photos:
            try:
                batch.append((name, pixels := load_photo(photo, self.config.limits)))
                held += pixels.size // 3
            except PhotoError as error:
                batch.append((name, error))
            if len(batch) == PHOTOS_PER_BATCH or held > PIXELS_PER_BATCH:
                yield batch
                batch, held = [], 0
        if batch:
            yield batch
