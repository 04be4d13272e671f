"""Photos in Parquet files, as bytes or as paths."""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from difflib import get_close_matches
from typing import Any
from urllib.parse import unquote

import pyarrow as pa
from pyarrow import compute, parquet, types

from sightread.errors import UsageError, first_line
from sightread.jobs.column_types import storable_schema
from sightread.jobs.rows import KEPT, rows_of
from sightread.jobs.source import Columns, Source

USUAL_NAMES = ("image", "img", "jpg", "photo", "bytes", "content", "uri", "path", "url", "file")
HIVE_NULL = "__HIVE_DEFAULT_PARTITION__"
NO_IMAGE = "the row has no image"


def _plain(kind: pa.DataType) -> pa.DataType:
    return kind.value_type if types.is_dictionary(kind) else kind


def _partitions(name: str, schema: pa.Schema) -> dict[str, str | None]:
    """The columns that Hive's folder names hold, as in `shop=north/0.parquet`."""
    pairs = (folder.partition("=") for folder in name.split("/")[:-1])
    return {
        key: None if value == HIVE_NULL else unquote(value)
        for key, equals, value in pairs
        if equals and key not in schema.names
    }


def _is_bytes(kind: pa.DataType) -> bool:
    return _plain(kind) in (pa.binary(), pa.large_binary())


def _is_text(kind: pa.DataType) -> bool:
    return _plain(kind) in (pa.string(), pa.large_string())


def _is_picture(kind: pa.DataType) -> bool:
    """Bytes, alone or as Hugging Face datasets wrap them."""
    return _is_bytes(kind) or (types.is_struct(kind) and kind.get_field_index("bytes") >= 0)


def _image_column(schema: pa.Schema, name: str) -> str:
    pictures = [field.name for field in schema if _is_picture(field.type)]
    usable = pictures or [field.name for field in schema if _is_text(field.type)]
    usual = [column for column in usable if column.lower() in USUAL_NAMES]
    for candidates in (usual, pictures):
        if len(candidates) == 1:
            return candidates[0]
    raise UsageError(
        f"Say with --image-column which column of {name} holds the photos or their paths. "
        f"It has {', '.join(schema.names)}."
    )


def _check(schema: pa.Schema, columns: Columns, name: str) -> None:
    for column in filter(None, (columns.id, columns.image, *columns.keep)):
        if column not in schema.names:
            near = get_close_matches(column, schema.names, 1)
            mend = f"Did you mean '{near[0]}'?" if near else f"It has {', '.join(schema.names)}."
            raise UsageError(f"{name} has no column '{column}'. {mend}")
    if columns.id and types.is_nested(kind := schema.field(columns.id).type):
        raise UsageError(f"'{columns.id}' in {name} holds {kind}, which cannot be an id.")
    if columns.image and not any(
        holds(kind := schema.field(columns.image).type) for holds in (_is_picture, _is_text)
    ):
        raise UsageError(f"'{columns.image}' in {name} holds {kind}, and not photos or paths.")


@dataclass(frozen=True)
class PhotoTable:
    name: str
    file: parquet.ParquetFile
    image: str
    id: str | None  # with none, rows count by their place
    keep: list[str]
    schema: pa.Schema  # of its batches
    partitions: dict[str, str | None]

    @classmethod
    @contextmanager
    def open(cls, source: Source, name: str) -> Iterator["PhotoTable"]:
        try:
            with (source.root / name).open(buffer_size=1) as stream:
                file = parquet.ParquetFile(stream, buffer_size=2**23, pre_buffer=False)
                own, columns = storable_schema(file.schema_arrow), source.columns
                partitions = _partitions(name, own)
                schema = pa.schema([*own, *((key, pa.string()) for key in partitions)])
                _check(schema, columns, name)
                image = columns.image or _image_column(own, name)
                paths = image if _is_text(schema.field(image).type) else None
                keep = list(dict.fromkeys(filter(None, (columns.id, *columns.keep))))
                yield cls(name, file, image, columns.id or paths, keep, schema, partitions)
        except (pa.ArrowException, OSError) as error:
            raise UsageError(f"{name} cannot be read as Parquet: {first_line(error)}") from error

    @property
    def kept(self) -> pa.Schema:
        return pa.schema([(name, self.schema.field(name).type) for name in self.keep])

    @property
    def holds_paths(self) -> bool:
        return _is_text(self.schema.field(self.image).type)

    def batches(
        self, groups: Iterable[int], columns: list[str], size: int
    ) -> Iterator[tuple[int, list[Any], pa.RecordBatch]]:
        """Stream these columns. Each batch comes with its row group, and its ids as text."""
        counts = list(map(self.rows_in, range(self.groups)))
        starts = [0, *compute.cumulative_sum(pa.array(counts, pa.int64())).to_pylist()]
        wanted = list(dict.fromkeys(filter(None, (self.id, *columns))))
        stored = [name for name in wanted if name not in self.partitions]
        for group in groups:
            row = starts[group]
            for batch in self.file.iter_batches(size, [group], stored, use_threads=False):
                if batch.num_columns:
                    batch = batch.cast(storable_schema(batch.schema))
                for key in self.partitions.keys() & wanted:
                    value = pa.scalar(self.partitions[key], pa.string())
                    batch = batch.append_column(key, pa.repeat(value, len(batch)))
                if self.id:
                    ids = [_as_text(value) for value in batch[self.id].to_pylist()]
                else:
                    ids = [f"{self.name}/{number}" for number in range(row, row + len(batch))]
                yield group, ids, batch
                row += len(batch)

    @property
    def groups(self) -> int:
        return self.file.num_row_groups

    def rows_in(self, group: int) -> int:
        return self.file.metadata.row_group(group).num_rows

    def rows(self, ids: list[str], batch: pa.RecordBatch) -> pa.Table:
        photos, nothing = batch[self.image], pa.nulls(len(batch))
        contents, paths = (nothing, photos) if self.holds_paths else (photos, nothing)
        if types.is_struct(photos.type):
            contents = compute.struct_field(photos, "bytes")
            if photos.type.get_field_index("path") >= 0:  # it counts where there are no bytes
                paths = compute.struct_field(photos, "path").cast(pa.string())
                paths = compute.if_else(contents.is_null(), paths, None)
        contents, paths = contents.cast(pa.large_binary()), paths.cast(pa.string())
        errors = compute.if_else(compute.and_(contents.is_null(), paths.is_null()), NO_IMAGE, None)
        rows = rows_of(ids, content=contents, location=paths, error=errors)
        for name in self.keep:
            rows = rows.append_column(KEPT + name, batch[name])
        return rows


def _as_text(value: object) -> str | None:
    if value is None:
        return None
    return value.hex() if isinstance(value, bytes) else str(value)
