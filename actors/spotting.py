"""The steps that turn rows of photos into records."""

from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING

import pyarrow as pa

from sightread.actors.encoding import FEATURES_OF, features_in, network_inputs
from sightread.actors.threads import use_threads
from sightread.config.schema import Config
from sightread.imaging.drawing import save_drawing
from sightread.jobs.rows import by_error, fetched, with_columns
from sightread.jobs.source import Source
from sightread.results.tables import to_table
from sightread.storage.files import Folder

if TYPE_CHECKING:
    from sightread.spotter import Spotter


@dataclass
class DecodeImages:
    """For encoders in actors of their own."""

    config: Config
    source: Source

    def warm_up(self) -> None:
        """It has no models."""

    def __call__(self, rows: pa.Table) -> pa.Table:
        found, lost = by_error(fetched(rows, self.source, self.config.limits))
        return pa.concat_tables(
            [network_inputs(found, self.config), lost], promote_options="default"
        )


@dataclass
class Spotting:
    """It runs the encoders itself unless the rows come `encoded`."""

    config: Config
    source: Source
    drawings: Folder | None
    device: str
    threads: int
    encoded: bool

    @cached_property
    def spotter(self) -> "Spotter":
        from sightread.spotter import Spotter

        use_threads(self.threads, self.config.needs_torch)
        return Spotter.load(self.config, device=self.device, with_encoders=not self.encoded)

    def warm_up(self) -> None:
        self.spotter.warm_up()

    def __call__(self, rows: pa.Table) -> pa.Table:
        limits = self.config.limits
        rows, lost = by_error(rows if self.encoded else fetched(rows, self.source, limits))
        photos = dict(zip(rows["image"].to_pylist(), rows["content"].to_pylist(), strict=True))
        features = features_in(rows, self.config) if self.encoded else None
        results = list(self.spotter.spot_named(photos.items(), features))
        if self.drawings:
            for result in results:
                save_drawing(photos[result.image], result, self.drawings, limits)
        done = pa.concat_tables(
            [with_columns(rows, to_table(results)), lost], promote_options="default"
        )
        spent = [name for name in done.column_names if name.startswith(("input", FEATURES_OF))]
        return done.drop_columns(["content", *spent])
