"""An actor that holds a whole spotter."""

from functools import cached_property
from typing import TYPE_CHECKING

import cv2
import pyarrow as pa

from sightread.config.schema import Config
from sightread.drawing import save_drawing
from sightread.results.tables import to_table
from sightread.sources import Folder

if TYPE_CHECKING:
    from sightread.spotter import Spotter


class SpottingActor:
    """Photo names in, records out. Pixels never leave the process that decoded them."""

    def __init__(
        self, config: Config, source: Folder, drawings: Folder | None, device: str, threads: int
    ) -> None:
        self.config, self.source, self.drawings = config, source, drawings
        self.device, self.threads = device, threads

    @cached_property
    def spotter(self) -> "Spotter":
        """Loaded by the first batch: Ray passes on a batch's error, but restarts a failed actor."""
        import torch  # the driver imports this module too, and has no use for torch

        from sightread.spotter import Spotter

        torch.set_num_threads(self.threads)
        cv2.setNumThreads(self.threads)
        return Spotter.load(self.config, device=self.device)

    def __call__(self, batch: pa.Table) -> pa.Table:
        names = batch["image"].to_pylist()
        results = list(self.spotter.spot_named((name, self.source / name) for name in names))
        if self.drawings:
            for result in results:
                save_drawing(self.source / result.image, result, self.drawings, self.config.limits)
        return to_table(results)
