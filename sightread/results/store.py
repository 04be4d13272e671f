"""The Parquet parts in a job's folder."""

from collections.abc import Iterator

import pyarrow as pa
from pyarrow import parquet

from sightread.errors import SightreadError, first_line
from sightread.storage.files import Folder


def read_part(folder: Folder, name: str, columns: list[str] | None = None) -> pa.Table:
    content = (folder / name).read_bytes()
    try:
        return parquet.ParquetFile(pa.BufferReader(content)).read(columns, use_threads=False)
    except (pa.ArrowInvalid, OSError) as error:
        raise SightreadError(
            f"{folder.uri}/{name} is damaged ({first_line(error)[:100]}). "
            "Delete it and annotate again to redo its photos."
        ) from error


def read_parts(folder: Folder) -> Iterator[pa.Table]:
    for name in folder.files():
        if name.endswith(".parquet") and not name.startswith(("_", ".")):
            yield read_part(folder, name)
