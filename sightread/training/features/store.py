"""The feature store: one dataset of views and one for each encoder, in aligned shards.

    views/000000.arrow             image, view, jpeg, labels, targets, to_photo
    encoders/NAME/000000.arrow     image, view, levels

Row r of every dataset is the same view. Training views come first, photo by photo, and then one
plain view of each held-out photo. Each row is a record batch of its own, so one can be read alone.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import pyarrow as pa

from sightread.config.schema import Config
from sightread.datasets.labelled import LabelledPhoto, digest
from sightread.encoders.ensemble import Ensemble
from sightread.errors import SightreadError, UsageError
from sightread.storage import manifests
from sightread.storage.array_columns import from_cell, to_column
from sightread.storage.files import Folder, StoredFile
from sightread.training.features.columns import keys_table, view_from, views_table
from sightread.training.views import LiveViews, View

KIND = "features"
ENCODER_KIND = "encoder features"
ROWS_PER_SHARD = 16


def geometry(config: Config) -> dict[str, Any]:
    """The settings that decide how large a view is."""
    names = ("size",) if config.detector.size else ("size", "megapixels", "max_zoom")
    return {f"detector.{name}": getattr(config.detector, name) for name in names}


def store_settings(photos: Sequence[LabelledPhoto], views: LiveViews) -> dict[str, Any]:
    training = views.config.training
    return {
        "dataset": digest(photos),
        **geometry(views.config),
        **{
            f"training.{name}": getattr(training, name)
            for name in (
                "seed",
                "held_out",
                "held_out_modulus",
                "validate_on",
                "views",
                "crop",
                "flip",
            )
        },
        "training_photos": views.training_count,
        "held_out_photos": views.held_out_count,
        "rows_per_shard": ROWS_PER_SHARD,
    }


def is_store(folder: Folder) -> bool:
    return (manifests.read_manifest(folder) or {}).get("kind") == KIND


def _write(file: StoredFile, table: pa.Table, compression: str | None) -> None:
    sink = pa.BufferOutputStream()
    with pa.ipc.new_file(
        sink, table.schema, options=pa.ipc.IpcWriteOptions(compression=compression)
    ) as writer:
        writer.write_table(table, max_chunksize=1)
    file.write_bytes(sink.getvalue().to_pybytes())


def _read(file: StoredFile, rows: Sequence[int]) -> list[pa.RecordBatch]:
    try:
        with file.filesystem.open_input_file(file.path) as stream:
            reader = pa.ipc.open_file(stream)
            return [reader.get_batch(row) for row in rows]
    except pa.ArrowInvalid as error:
        raise SightreadError(
            f"{file.path} is damaged. Delete it and run `sightread features` again."
        ) from error


def check_frozen(config: Config) -> None:
    if not config.detector.frozen:
        raise UsageError(
            "This detector has no frozen encoders, so no features to store. Train on the photos."
        )


@dataclass(frozen=True)
class Store:
    folder: Folder
    settings: dict[str, Any]
    encoders: tuple[str, ...]

    @classmethod
    def open(cls, folder: Folder, config: Config) -> "Store":
        """For training: it must be complete, and made with this config's encoders and size."""
        check_frozen(config)
        manifests.check(folder, KIND, geometry(config))
        store = cls(
            folder,
            (manifests.read_manifest(folder) or {})["settings"],
            tuple(config.detector.encoders),
        )
        for name, spec in config.detector.encoders.items():
            manifests.check(store.dataset(name), ENCODER_KIND, spec.model_dump(mode="json"))
        for dataset in (None, *store.encoders):
            if missing := store.missing(dataset):
                raise UsageError(
                    f"{folder.uri} lacks {len(missing)} of {store.shards} shards of "
                    f"{dataset or 'views'}. Run `sightread features` with this config."
                )
        return store

    @property
    def training_count(self) -> int:
        return int(self.settings["training_photos"])

    @property
    def held_out_count(self) -> int:
        return int(self.settings["held_out_photos"])

    @property
    def holds_out(self) -> bool:
        stored = self.settings
        return bool(stored["training.held_out"] or stored.get("training.held_out_modulus"))

    @property
    def views(self) -> int:
        return int(self.settings["training.views"])

    @property
    def rows(self) -> int:
        return self.training_count * self.views + self.held_out_count

    @property
    def shards(self) -> int:
        return math.ceil(self.rows / int(self.settings["rows_per_shard"]))

    def rows_of(self, shard: int) -> range:
        size = self.settings["rows_per_shard"]
        return range(shard * size, min((shard + 1) * size, self.rows))

    def dataset(self, encoder: str | None) -> Folder:
        return self.folder.child(f"encoders/{encoder}" if encoder else "views")

    def file(self, encoder: str | None, shard: int) -> StoredFile:
        return self.dataset(encoder) / f"{shard:06}.arrow"

    def missing(self, encoder: str | None) -> list[int]:
        present = set(self.dataset(encoder).files())
        return [shard for shard in range(self.shards) if f"{shard:06}.arrow" not in present]

    def training(self, photo: int, epoch: int) -> View:
        return self._view(photo * self.views + epoch % self.views)

    def held_out(self, photo: int) -> View:
        return self._view(self.training_count * self.views + photo)

    def _view(self, row: int) -> View:
        shard, place = divmod(row, self.settings["rows_per_shard"])
        features = {
            name: from_cell(_read(self.file(name, shard), [place])[0]["levels"][0])
            for name in self.encoders
        }
        return replace(view_from(_read(self.file(None, shard), [place])[0]), features=features)

    def write_views(self, shard: int, source: LiveViews) -> None:
        if not self.file(None, shard).exists():
            first_held_out = self.training_count * self.views
            views = [
                source.training(*divmod(row, self.views))
                if row < first_held_out
                else source.held_out(row - first_held_out)
                for row in self.rows_of(shard)
            ]
            _write(self.file(None, shard), views_table(views), "zstd")

    def write_features(self, shard: int, ensemble: Ensemble) -> None:
        if wanted := [name for name in ensemble.names if not self.file(name, shard).exists()]:
            views = [
                view_from(row)
                for row in _read(self.file(None, shard), range(len(self.rows_of(shard))))
            ]
            features = ensemble.features([view.photo for view in views])
            for name in wanted:
                levels = to_column([photo[name] for photo in features], "float16")
                _write(
                    self.file(name, shard), keys_table(views).append_column("levels", levels), None
                )
