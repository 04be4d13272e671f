"""Records as Arrow tables."""

from collections.abc import Iterable

import pyarrow as pa

from sightread.records import Result

# Spelt out, since a column that is null in a whole block would otherwise change its type.
INSTANCE = pa.struct(
    [
        ("polygon", pa.list_(pa.list_(pa.float64()))),
        ("text", pa.string()),
        ("confidence", pa.float64()),
        ("detection_score", pa.float64()),
        ("line", pa.int32()),
        ("script", pa.string()),
    ]
)
SCHEMA = pa.schema(
    [
        ("image", pa.string()),
        ("width", pa.int32()),
        ("height", pa.int32()),
        ("error", pa.string()),
        ("instances", pa.list_(INSTANCE)),
    ]
)


def to_table(results: Iterable[Result]) -> pa.Table:
    return pa.Table.from_pylist([result.model_dump() for result in results], SCHEMA)


def conformed(table: pa.Table, schema: pa.Schema = SCHEMA) -> pa.Table:
    """The schema's columns in its types, which pandas and other tools change when they save."""
    if missing := [name for name in schema.names if name not in table.column_names]:
        raise pa.ArrowInvalid(f"it has no column '{missing[0]}'")
    return pa.table([_as_type(table[field.name], field.type) for field in schema], schema)


def _as_type(column: pa.ChunkedArray, kind: pa.DataType) -> pa.ChunkedArray | pa.Array:
    try:
        return column.cast(kind)
    except (pa.ArrowNotImplementedError, pa.ArrowTypeError):
        return pa.array(column.to_pylist(), kind)
