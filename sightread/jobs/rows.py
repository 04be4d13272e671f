"""Photos on their way to the models, as Arrow tables with a row for each."""

from collections.abc import Sequence

import pyarrow as pa
from pyarrow import compute

KEPT = "kept "  # before the names of the user's own columns, which ride along
SCHEMA = pa.schema(
    [
        ("image", pa.string()),
        ("shard", pa.int32()),
        ("location", pa.string()),  # to fetch it from, if it has no content yet
        ("content", pa.large_binary()),
        ("error", pa.string()),  # once any step has failed for it
        ("stamp", pa.string()),  # of the file that was fetched
        ("digest", pa.string()),  # of the content; before fetching, of what its old row was made of
        ("unchanged", pa.bool_()),  # those two digests are equal, so its old row stays
    ]
)


def rows_of(images: Sequence[str], shard: int = 0, **columns: object) -> pa.Table:
    blank = dict.fromkeys(SCHEMA.names, pa.nulls(len(images)))
    return pa.table(blank | {"image": images, "shard": [shard] * len(images)} | columns, SCHEMA)


def with_columns(rows: pa.Table, columns: pa.Table) -> pa.Table:
    """`rows` with these columns, in place of any of the same names."""
    for field, column in zip(columns.schema, columns.columns, strict=True):
        if (at := rows.schema.get_field_index(field.name)) < 0:
            rows = rows.append_column(field, column)
        else:
            rows = rows.set_column(at, field, column)
    return rows


def with_values(rows: pa.Table, **values: Sequence[object]) -> pa.Table:
    """`rows` with new values in columns of `SCHEMA`."""
    return with_columns(rows, pa.table(values, pa.schema(map(SCHEMA.field, values))))


def pending_and_settled(rows: pa.Table) -> tuple[pa.Table, pa.Table]:
    """The rows that need the next step, and those that have an error or are unchanged."""
    settled = compute.or_(rows["error"].is_valid(), rows["unchanged"].fill_null(False))
    if not compute.any(settled).as_py():
        return rows, rows.slice(0, 0)
    return rows.filter(compute.invert(settled)), rows.filter(settled)


def failed(rows: pa.Table, cause: str) -> pa.Table:
    return with_values(rows, error=[cause] * len(rows))
