"""A job's output folder. A photo is finished once its row is in a Parquet part, and only then."""

import time
import uuid
from collections.abc import Iterator
from types import TracebackType

import pyarrow as pa
from pyarrow import parquet

from sightread.errors import SightreadError, first_line
from sightread.sources import Folder

ROWS_PER_PART = 100_000
# A part is written when the unsaved work is a twentieth of the run so far, within these bounds.
SHORTEST_WAIT, LONGEST_WAIT = 1, 300  # seconds


def read_parts(folder: Folder, columns: list[str] | None = None) -> Iterator[pa.Table]:
    for name in folder.files():
        if name.endswith(".parquet") and not name.startswith(("_", ".")):
            try:
                yield parquet.read_table(
                    (folder / name).path, columns=columns, filesystem=folder.filesystem
                )
            except pa.ArrowInvalid as error:
                raise SightreadError(
                    f"{folder.uri}/{name} is damaged ({first_line(error)[:100]}). "
                    "Delete it and annotate again to redo its photos."
                ) from error


class PartWriter:
    """Gathers rows into parts. What it holds is saved even when the job fails."""

    def __init__(self, folder: Folder) -> None:
        self.folder = folder
        self.tables: list[pa.Table] = []
        self.rows = 0
        self.started = self.saved = time.monotonic()

    def __enter__(self) -> "PartWriter":
        return self

    def __exit__(
        self, kind: type | None, error: BaseException | None, trace: TracebackType | None
    ) -> None:
        self._save()

    def add(self, table: pa.Table) -> None:
        self.tables.append(table)
        self.rows += len(table)
        now = time.monotonic()
        wait = min(max((now - self.started) / 20, SHORTEST_WAIT), LONGEST_WAIT)
        if self.rows >= ROWS_PER_PART or now - self.saved >= wait:
            self._save()

    def _save(self) -> None:
        tables, self.tables, self.rows, self.saved = self.tables, [], 0, time.monotonic()
        if tables:
            file = pa.BufferOutputStream()
            parquet.write_table(pa.concat_tables(tables), file, compression="zstd")
            name = f"part-{time.time_ns() // 1_000_000}-{uuid.uuid4().hex[:8]}.parquet"
            (self.folder / name).write_bytes(file.getvalue().to_pybytes())
