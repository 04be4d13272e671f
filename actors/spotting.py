"""The steps that turn rows of fetched photos into records."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING

import pyarrow as pa

from sightread.actors.encoding import features_in, network_inputs
from sightread.actors.threads import use_threads
from sightread.config.schema import Config
from sightread.imaging.drawing import save_drawing
from sightread.imaging.limits import Limits
from sightread.jobs.rows import with_columns
from sightread.records import Result
from sightread.results.tables import to_table
from sightread.storage.files import Folder

if TYPE_CHECKING:
    from sightread.detection.detector import Detector
    from sightread.spotter import Spotter

# Writes a file from a photo's bytes and its record, and returns the record that is to be stored.
PhotoWriter = Callable[[bytes, Result], Result]


@dataclass(frozen=True)
class SaveDrawing:
    folder: Folder
    limits: Limits

    def __call__(self, content: bytes, result: Result) -> Result:
        save_drawing(content, result, self.folder, self.limits)
        return result


@dataclass
class DecodeImages:
    """Adds the networks' inputs, for encoders that run in actors of their own."""

    config: Config

    def warm_up(self) -> None:
        """It has no models."""

    def __call__(self, rows: pa.Table) -> pa.Table:
        return network_inputs(rows, self.config)


@dataclass
class Spotting:
    """Adds the record's columns. It runs the encoders itself unless the rows come `encoded`."""

    config: Config
    writer: PhotoWriter | None
    device: str
    threads: int
    encoded: bool
    detector: "type[Detector] | None" = None  # in place of the usual class

    @cached_property
    def spotter(self) -> "Spotter":
        from sightread.spotter import Spotter

        use_threads(self.threads, self.config.needs_torch)
        spotter = Spotter.load(self.config, device=self.device, with_encoders=not self.encoded)
        if self.detector:
            network = spotter.detect.detector.network
            spotter.detect.detector = self.detector(network, self.config.detector)
        return spotter

    def warm_up(self) -> None:
        self.spotter.warm_up()

    def __call__(self, rows: pa.Table) -> pa.Table:
        photos = dict(zip(rows["image"].to_pylist(), rows["content"].to_pylist(), strict=True))
        features = features_in(rows, self.config) if self.encoded else None
        results = list(self.spotter.spot_named(photos.items(), features))
        if self.writer:
            results = [self.writer(photos[result.image], result) for result in results]
        return with_columns(rows, to_table(results))
