"""The actor that turns photos into records."""

from dataclasses import dataclass
from typing import TYPE_CHECKING

import pyarrow as pa

from sightread.actors.encoding import features_in
from sightread.actors.threads import use_threads
from sightread.config.schema import Config
from sightread.drawing import save_drawing
from sightread.records import Result
from sightread.results.tables import to_table
from sightread.sources import Folder

if TYPE_CHECKING:
    from sightread.spotter import Spotter


@dataclass
class SpottingActor:
    """Photo names in, records out. It runs the encoders itself unless their features come along."""

    config: Config
    source: Folder
    drawings: Folder | None
    device: str
    threads: int
    spotter: "Spotter | None" = None

    def __call__(self, batch: pa.Table) -> pa.Table:
        from sightread.spotter import Spotter

        encoded = "error" in batch.column_names
        if self.spotter is None:  # not at the start, where Ray would answer an error with restarts
            use_threads(self.threads)
            self.spotter = Spotter.load(self.config, device=self.device, with_encoders=not encoded)

        names, results, features = batch["image"].to_pylist(), [], None
        if encoded:
            errors = dict(zip(names, batch["error"].to_pylist(), strict=True))
            results = [Result(image=name, error=error) for name, error in errors.items() if error]
            features = features_in(batch.filter(batch["error"].is_null()), self.config)
            names = list(features)
        results += self.spotter.spot_named(((name, self.source / name) for name in names), features)
        if self.drawings:
            for result in results:
                save_drawing(self.source / result.image, result, self.drawings, self.config.limits)
        return to_table(results)
