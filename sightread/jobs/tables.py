"""Photos in Parquet files, as bytes or as paths."""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from difflib import get_close_matches
from typing import Any

import pyarrow as pa
from pyarrow import compute, parquet, types

from sightread.errors import UsageError, first_line
from sightread.jobs.rows import KEPT, rows_of
from sightread.jobs.source import Columns, Source

USUAL_NAMES = ("image", "img", "jpg", "photo", "bytes", "content", "uri", "path", "url", "file")
NO_IMAGE = "the row has no image"


def _is_bytes(kind: pa.DataType) -> bool:
    return kind in (pa.binary(), pa.large_binary(), pa.binary_view())


def _is_text(kind: pa.DataType) -> bool:
    kind = kind.value_type if types.is_dictionary(kind) else kind
    return kind in (pa.string(), pa.large_string(), pa.string_view())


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

    @classmethod
    @contextmanager
    def open(cls, source: Source, name: str) -> Iterator["PhotoTable"]:
        try:
            with (source.root / name).open(buffer_size=1) as stream:
                file = parquet.ParquetFile(stream, buffer_size=2**23, pre_buffer=False)
                schema, columns = file.schema_arrow, source.columns
                _check(schema, columns, name)
                image = columns.image or _image_column(schema, name)
                paths = image if _is_text(schema.field(image).type) else None
                keep = list(dict.fromkeys(filter(None, (columns.id, *columns.keep))))
                yield cls(name, file, image, columns.id or paths, keep)
        except (pa.ArrowException, OSError) as error:
            raise UsageError(f"{name} cannot be read as Parquet: {first_line(error)}") from error

    @property
    def kept(self) -> pa.Schema:
        return pa.schema([(name, self.file.schema_arrow.field(name).type) for name in self.keep])

    @property
    def holds_paths(self) -> bool:
        return _is_text(self.file.schema_arrow.field(self.image).type)

    def batches(
        self, groups: Iterable[int], columns: list[str], size: int
    ) -> Iterator[tuple[int, list[Any], pa.RecordBatch]]:
        """Each with its row group, and its rows' ids as text."""
        counts = [self.file.metadata.row_group(at).num_rows for at in range(self.groups)]
        starts = [0, *compute.cumulative_sum(pa.array(counts, pa.int64())).to_pylist()]
        wanted = list(dict.fromkeys(filter(None, (self.id, *columns))))
        for group in groups:
            row = starts[group]
            for batch in self.file.iter_batches(size, [group], wanted, use_threads=False):
                if self.id:
                    ids = [_as_text(value) for value in batch[self.id].to_pylist()]
                else:
                    ids = [f"{self.name}/{number}" for number in range(row, row + len(batch))]
                yield group, ids, batch
                row += len(batch)

    @property
    def groups(self) -> int:
        return self.file.num_row_groups

    def rows(self, ids: list[str], batch: pa.RecordBatch) -> pa.Table:
        photos = batch[self.image]
        if types.is_struct(photos.type):
            photos = compute.struct_field(photos, "bytes")
        if self.holds_paths:
            photos, column = photos.cast(pa.string()), "location"
        else:
            photos, column = photos.cast(pa.large_binary()), "content"
        errors = compute.if_else(photos.is_null(), NO_IMAGE, pa.scalar(None, pa.string()))
        rows = rows_of(ids, **{column: photos}, error=errors)
        for name in self.keep:
            rows = rows.append_column(KEPT + name, batch[name])
        return rows


def _as_text(value: object) -> str | None:
    if value is None:
        return None
    return value.hex() if isinstance(value, bytes) else str(value)
