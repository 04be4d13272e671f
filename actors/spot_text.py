"""A step for your own Ray Data pipeline."""

import os
import sys
from collections.abc import Mapping, Sequence
from typing import Any

import pyarrow as pa
import ray
from ray.data.block import BlockAccessor

from sightread.actors.threads import use_threads
from sightread.config.loading import load_config
from sightread.errors import OutageError, PhotoError, UsageError, first_line
from sightread.imaging.loading import Photo
from sightread.jobs.source import Source
from sightread.records import Result
from sightread.results.tables import SCHEMA, to_table
from sightread.spotter import Spotter
from sightread.stages.base import isolating_faults
from sightread.storage.files import Folder

USUAL_COLUMNS = ("bytes", "image", "path")  # as Ray's readers name them
ADDED = [name for name in SCHEMA.names if name != "image"]


class SpotText:
    """For `Dataset.map_batches`: adds the record's columns, but `image`, to rows of photos.

    `column` holds encoded bytes, paths or URIs, or RGB arrays. A photo that cannot be read sets
    `error` and stops nothing. The added columns' names begin with `prefix`. `config` and
    `overrides` are those of `Spotter.load`. The actor uses the cores and the GPU that it claims.
    """

    def __init__(
        self,
        config: str | os.PathLike[str] = "default",
        *,
        overrides: Mapping[str, object] | None = None,
        column: str | None = None,
        prefix: str = "",
    ) -> None:
        self.column, self.prefix, self.source = column, prefix, Source(Folder.at("."))
        settings = load_config(config, overrides)
        claim = ray.get_runtime_context().get_assigned_resources()
        use_threads(max(int(claim.get("CPU", 0)), 1), settings.needs_torch)
        gpu = "mps" if sys.platform == "darwin" else "cuda"
        self.spotter = Spotter.load(settings, device=gpu if ray.get_gpu_ids() else "cpu")
        self.spotter.warm_up()  # so that a fault of the machine is blamed on no photo

    def __call__(self, batch: Any) -> pa.Table:
        """Takes a batch in any of Ray's formats."""
        rows = BlockAccessor.for_block(BlockAccessor.batch_to_block(batch)).to_arrow()
        if taken := [name for name in ADDED if self.prefix + name in rows.column_names]:
            raise UsageError(
                f"The dataset has a column '{self.prefix}{taken[0]}' already. "
                "Give SpotText a prefix for its own."
            )
        column = self._column(rows.column_names)
        cells = list(BlockAccessor.for_block(rows).to_numpy(column))
        records = to_table(isolating_faults(self._spot, cells, _failure, (OutageError, UsageError)))
        for name in ADDED:
            rows = rows.append_column(self.prefix + name, records[name])
        return rows

    def _column(self, names: list[str]) -> str:
        for name in [self.column] if self.column else USUAL_COLUMNS:
            if name in names:
                return name
        raise UsageError(f"Give SpotText the column of the photos, one of: {', '.join(names)}.")

    def _spot(self, cells: Sequence[Any]) -> list[Result]:
        return list(self.spotter.spot_many([self._photo(cell) for cell in cells]))

    def _photo(self, cell: Any) -> Photo:
        if isinstance(cell, dict):  # as Hugging Face datasets store an image
            cell = cell.get("bytes") or cell.get("path")
        if cell is None:
            raise PhotoError("the row holds no photo")
        return self.source.locate(cell) if isinstance(cell, str) else cell


def _failure(cell: Any, error: Exception) -> Result:
    return Result(image="", error=first_line(error))
