"""The shards of a job, and how far each has come.

A shard is a run of photos that is read together and has one Parquet part. Once planned, it never
changes its photos, so whoever writes its part can only replace rows and never double them.
"""

import gzip
import json
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

import pyarrow as pa
from pyarrow import fs
from pydantic import BaseModel, ConfigDict, ValidationError

from sightread.errors import SightreadError
from sightread.results.store import read_part
from sightread.storage.files import Folder, StoredFile
from sightread.storage.locks import LOCK
from sightread.storage.manifests import MANIFEST, claim
from sightread.storage.retries import with_retries

SHARD_PHOTOS = 10_000
LEDGER, PROGRESS = "_shards.json", "_progress.json"
PHOTOS_KEY = b"sightread.photos"  # in a part's metadata: how many rows it has when it is finished


class Shard(BaseModel):
    number: int
    kind: Literal["files", "tar", "parquet"]
    file: str | None = None
    file_bytes: int = 0
    row_groups: tuple[int, int] | None = None  # the first and the last
    photos: int | None = None  # unknown for a tar until it has been read
    # Copied from the part, which is read again if its size is not `part_bytes`.
    done: int = 0
    failed: int = 0
    part_bytes: int = 0

    @property
    def finished(self) -> bool:
        return self.done == self.photos

    @property
    def part(self) -> str:
        return f"part-{self.number:06}.parquet"

    def count(self, rows: pa.Table, part_bytes: int) -> None:
        self.done, self.failed = len(rows), len(rows) - rows["error"].null_count
        self.part_bytes = part_bytes


class Plan(BaseModel):
    model_config = ConfigDict(ser_json_bytes="base64", val_json_bytes="base64")

    shards: list[Shard] = []
    tables: dict[str, int] = {}  # the bytes of each Parquet file whose rows are planned
    kept: bytes = pa.schema([]).serialize().to_pybytes()  # the schema of the user's columns


@dataclass
class Ledger:
    folder: Folder
    plan: Plan
    verify: Callable[[], None]  # that this is still the only writer

    @classmethod
    def load(cls, folder: Folder, verify: Callable[[], None] = lambda: None) -> "Ledger":
        file = folder / LEDGER
        try:
            plan = Plan.model_validate_json(file.read_bytes()) if file.exists() else Plan()
        except ValidationError as error:
            raise SightreadError(f"{folder.uri}/{LEDGER} is damaged. Restore it.") from error
        listed = with_retries(
            lambda: folder.filesystem.get_file_info(fs.FileSelector(folder.path)), folder.path
        )
        sizes = {info.base_name: info.size for info in listed if info.extension == "parquet"}
        for shard in plan.shards:
            if not (size := sizes.pop(shard.part, 0)):
                shard.done = shard.failed = shard.part_bytes = 0
            elif size != shard.part_bytes:
                rows = read_part(folder, shard.part)
                shard.count(rows, size)
                shard.photos = json.loads(rows.schema.metadata[PHOTOS_KEY])
        if strays := [name for name in sizes if name.startswith("part-")]:
            raise SightreadError(
                f"{folder.uri}/{LEDGER} does not know {min(strays)}. "
                "Restore that file, or move the part away."
            )
        return cls(folder, plan, verify)

    @property
    def shards(self) -> list[Shard]:
        return self.plan.shards

    @property
    def kept(self) -> pa.Schema:
        return pa.ipc.read_schema(pa.py_buffer(self.plan.kept))

    def write(self, name: str, content: bytes) -> None:
        self.verify()
        (self.folder / name).write_bytes(content)

    def save(self) -> None:
        self.write(LEDGER, self.plan.model_dump_json().encode())

    def _names_file(self, number: int) -> StoredFile:
        return self.folder / f"_shards/{number:06}.json.gz"

    def names(self, shard: Shard) -> list[str]:
        """The `image` of each of its photos. A tar's are not stored."""
        return json.loads(gzip.decompress(self._names_file(shard.number).read_bytes()))

    def add(self, names: Sequence[str] | None = None, **fields: object) -> None:
        """A new shard, which counts once the ledger is saved."""
        number, photos = len(self.shards), None if names is None else len(names)
        if names is not None:
            self.verify()
            self._names_file(number).write_bytes(gzip.compress(json.dumps(names).encode(), 3))
        self.shards.append(Shard.model_validate({"number": number, "photos": photos, **fields}))


@contextmanager
def open_ledger(out: Folder, settings: Mapping[str, object]) -> Iterator[Ledger]:
    """A job that ends before it has planned anything leaves `out` free for a mended command."""
    was_there = out.kind() != fs.FileType.NotFound
    with claim(out, "results", settings) as verify:
        ledger = Ledger.load(out, verify)
        try:
            yield ledger
        finally:
            if not ledger.shards and not (out / LEDGER).exists():
                _clear(out, was_there)


def _clear(out: Folder, was_there: bool) -> None:
    drafts = [f"_shards/{name}" for name in out.child("_shards").walk()]
    for name in (*drafts, PROGRESS, MANIFEST, *[LOCK] * out.is_local):
        with suppress(OSError):
            out.filesystem.delete_file((out / name).path)
    if out.is_local:
        for folder in (Path(out.path, "_shards"), *[Path(out.path)] * (not was_there)):
            with suppress(OSError):  # only an empty one goes
                folder.rmdir()
