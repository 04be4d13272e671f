"""Arrays as Arrow columns, read back without a copy."""

from collections.abc import Sequence

import numpy as np
import pyarrow as pa

from sightread.core.arrays import Array


def to_column(rows: Sequence[Sequence[Array]], dtype: str) -> pa.Array:
    """Each row is a list of arrays of any shapes: list<struct<shape, values>>."""
    arrays = [array for row in rows for array in row]
    flat = np.concatenate([np.empty(0, dtype), *(array.ravel() for array in arrays)])
    values = pa.LargeListArray.from_arrays(np.cumsum([0, *(array.size for array in arrays)]), flat)
    shapes = pa.array([array.shape for array in arrays], pa.list_(pa.int32()))
    structs = pa.StructArray.from_arrays([shapes, values], ["shape", "values"])
    return pa.ListArray.from_arrays(np.cumsum([0, *map(len, rows)], dtype=np.int32), structs)


def from_cell(cell: pa.ListScalar) -> list[Array]:
    return [array["values"].values.to_numpy().reshape(array["shape"].as_py()) for array in cell]
