"""A round is one Ray Data execution. Its workers write into a scratch folder of its own.

They save finished rows there as pieces, which are merged into the parts and then deleted. Only the
driver puts a part in place, so a worker that outlives its round can spoil nothing.
"""

import json
import re
import uuid
from collections import defaultdict
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import dataclass

import pyarrow as pa
from pyarrow import compute

from sightread.errors import OutageError
from sightread.jobs.rows import KEPT
from sightread.jobs.rows import SCHEMA as ROW
from sightread.jobs.shard_store import MADE_BY, ShardStore
from sightread.results.tables import SCHEMA
from sightread.storage.files import Folder, StoredFile
from sightread.storage.retries import with_retries

SCRATCH, OPEN = "_work", "open"
PIECE = re.compile(r"(\d+)-\w+\.(arrow|json)")  # rows, or the names in a tar that has been read
NO_INSTANCES = pa.scalar([], SCHEMA.field("instances").type)
ORIGIN = [ROW.field(name) for name in ("location", "stamp", "digest", "unchanged")]


def saving_interval(elapsed: float, longest: float) -> float:
    """Seconds between saves: a twentieth of the time so far, and at least one."""
    return min(max(elapsed / 20, 1), longest)


def delete(file: StoredFile) -> None:
    with suppress(FileNotFoundError):
        with_retries(lambda: file.filesystem.delete_file(file.path), file.path)


@dataclass(frozen=True)
class Round:
    store: ShardStore
    name: str
    model: str

    @property
    def folder(self) -> Folder:
        return self.store.folder.child(f"{SCRATCH}/{self.name}")

    def check_open(self) -> None:
        """Fails on a node that does not share the job's folder, and after the round has ended."""
        if not (self.folder / OPEN).exists():
            raise OutageError(
                f"A worker cannot reach {self.store.folder.uri}. "
                "Every node needs it, so use a bucket or a shared mount."
            )

    def save_rows(self, rows: pa.Table) -> None:
        """Write a piece for each shard among these finished rows."""
        kept = [field.with_name(KEPT + field.name) for field in self.store.kept]
        schema = pa.schema([*SCHEMA, (MADE_BY, pa.string()), *ORIGIN, *kept])
        columns = {field.name: pa.nulls(len(rows), field.type) for field in schema}
        columns |= {name: rows[name] for name in rows.column_names if name in columns}
        columns["instances"] = columns["instances"].fill_null(NO_INSTANCES)  # met no model
        columns[MADE_BY] = pa.repeat(self.model, len(rows))
        table = pa.table(columns, schema).combine_chunks()
        for shard in rows["shard"].unique().to_pylist():
            stream, options = pa.BufferOutputStream(), pa.ipc.IpcWriteOptions(compression="zstd")
            with pa.ipc.new_stream(stream, schema, options=options) as writer:
                writer.write_table(table.filter(compute.equal(rows["shard"], shard)))
            self._save(shard, "arrow", bytes(stream.getvalue()))

    def save_contents(self, shard: int, names: list[str]) -> None:
        """Record every photo in a tar that has been read to its end."""
        self._save(shard, "json", json.dumps(names).encode())

    def _save(self, shard: int, ending: str, content: bytes) -> None:
        self.check_open()
        (self.folder / f"pieces/{shard}-{uuid.uuid4().hex}.{ending}").write_bytes(content)

    def pieces(self) -> dict[int, list[str]]:
        """The files that wait to be merged, by shard."""
        found = defaultdict(list)
        for name in self.folder.child("pieces").walk():
            if piece := PIECE.fullmatch(name):
                found[int(piece[1])].append(f"pieces/{name}")
        return found

    def discard(self, names: Iterable[str]) -> None:
        for name in names:
            delete(self.folder / name)
