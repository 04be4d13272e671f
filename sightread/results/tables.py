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
