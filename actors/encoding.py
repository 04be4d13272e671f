"""Steps and actors that hold frozen encoders."""

import os
from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING

import pyarrow as pa
import ray

from sightread.actors.threads import use_threads
from sightread.config.schema import Config
from sightread.core.arrays import Features, Pixels
from sightread.core.settings import Precision
from sightread.detection.scales import global_inputs
from sightread.errors import PhotoError
from sightread.imaging.loading import load_photo
from sightread.stages.encode import EncodeStage
from sightread.storage.array_columns import from_cell, to_column

if TYPE_CHECKING:
    from sightread.training.features.store import Store
    from sightread.training.views import LiveViews

FEATURES_OF = "features of "


@dataclass
class _Encoders:
    config: Config
    names: list[str]
    device: str
    threads: int
    precision: Precision | None = None

    @cached_property
    def stage(self) -> EncodeStage:
        use_threads(self.threads)
        return EncodeStage(self.config, self.names, self.device, self.precision)


def network_inputs(batch: pa.Table, config: Config) -> pa.Table:
    """Add the global inputs of each `content`, or set the `error` of decoding it."""
    inputs, errors = list[list[Pixels]](), batch["error"].to_pylist()
    for row, content in enumerate(batch["content"]):
        inputs.append([])
        if errors[row] is None:
            try:
                inputs[row] = global_inputs(
                    load_photo(content.as_py() or b"", config.limits), config.detector
                )
            except PhotoError as error:
                errors[row] = str(error)
    batch = batch.drop_columns("error").append_column("error", pa.array(errors, pa.string()))
    return batch.append_column("input", to_column(inputs, "uint8"))


def features_in(batch: pa.Table, config: Config) -> dict[str, Features]:
    """What the encoders added, by photo, as `Spotter.spot_named` takes it."""
    return {
        name: {
            encoder: from_cell(batch[FEATURES_OF + encoder][row])
            for encoder in config.detector.encoders
        }
        for row, name in enumerate(batch["image"].to_pylist())
    }


class InputEncoder(_Encoders):
    """Adds a column of features for each of its encoders."""

    def warm_up(self) -> None:
        self.stage.warm_up()

    def __call__(self, batch: pa.Table) -> pa.Table:
        features = self.stage.encode([from_cell(cell) for cell in batch["input"]])
        for name in self.names:
            batch = batch.append_column(
                FEATURES_OF + name,
                to_column([photo[name] for photo in features], "float16"),
            )
        return batch


def write_views(batch: pa.Table, store: "Store", views: "LiveViews") -> pa.Table:
    for shard in batch["shard"].to_pylist():
        store.write_views(shard, views)
    return batch


class StoreEncoder(_Encoders):
    """Writes its encoders' shards, and adds where each ran."""

    def __init__(
        self, store: "Store", config: Config, names: list[str], device: str, threads: int
    ) -> None:
        super().__init__(config, names, device, threads, config.training.precision)
        self.store = store

    def __call__(self, batch: pa.Table) -> pa.Table:
        for shard in batch["shard"].to_pylist():
            self.store.write_features(shard, self.stage.encoders)
        gpu = os.environ.get("CUDA_VISIBLE_DEVICES") if self.device != "cpu" else None
        node = ray.get_runtime_context().get_node_id()[:8]
        place = f"{f'GPU {gpu}' if gpu else self.stage.encoders.device.type.upper()} of node {node}"
        for name in self.names:
            batch = batch.append_column(f"place of {name}", pa.array([place] * len(batch)))
        return batch
