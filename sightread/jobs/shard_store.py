"""The files of each shard: its photos' names, its part, and the state of each photo."""

import gzip
import json
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, Literal, NamedTuple

import pyarrow as pa
from pyarrow import parquet

from sightread.errors import SightreadError
from sightread.results.plan import Shard
from sightread.results.store import damaged_part, read_part
from sightread.results.tables import SCHEMA, conformed
from sightread.storage.files import Folder
from sightread.storage.stamps import ABSENT

MADE_BY = "made_by"  # the column that names each row's model, in a job that has several
ERRORS = pa.schema([SCHEMA.field("image"), SCHEMA.field("error")])
UNOPENED = "the file cannot be opened"


class PhotoState(NamedTuple):
    """What a row was made from, and whether the source still holds that."""

    status: Literal["current", "changed", "gone"] = "current"
    stamp: str | None = None  # of the photo's own file; format 1 kept none
    digest: str | None = None  # of its bytes
    location: str | None = None  # of its file, unless that is its name
    round: str | None = None  # that made the row


States = dict[str, PhotoState]


def stored_name(column: str) -> str:
    """The name of a kept column in the results, where it must not hide one of theirs."""
    return f"source_{column}" if column in (*SCHEMA.names, MADE_BY) else column


def packed(value: object) -> bytes:
    return gzip.compress(json.dumps(value).encode(), 1)


def unpacked(content: bytes) -> Any:
    return json.loads(gzip.decompress(content))


def names_file(number: int) -> str:
    return f"_shards/{number:06}.json.gz"


def states_file(shard: Shard) -> str:
    return f"_shards/{shard.number:06}.states.json.gz"


def part_content(rows: pa.Table) -> bytes:
    file = pa.BufferOutputStream()
    parquet.write_table(rows.unify_dictionaries().sort_by("image"), file, compression="zstd")
    return bytes(file.getvalue())


def count(shard: Shard, rows: pa.Table, states: Mapping[str, PhotoState]) -> None:
    """Set a shard's counts from its rows, which need only `image` and `error`."""
    outdated = {name: state.status for name, state in states.items() if state.status != "current"}
    found = [outdated.get(image) for image in rows["image"].to_pylist()]
    failures = rows["image"].filter(rows["error"].is_valid()).to_pylist()
    shard.done, shard.orphans = found.count(None), found.count("gone")
    shard.failed = sum(image not in outdated for image in failures)
    shard.gone = list(outdated.values()).count("gone")


@dataclass(frozen=True)
class ShardStore:
    """Reads the files of shards, in the driver or a worker."""

    folder: Folder
    kept: pa.Schema  # the user's columns, by their names in the source
    first_model: str | None  # made the rows that name none; None while the job has one model

    @property
    def schema(self) -> pa.Schema:
        """Of a part."""
        traced = [pa.field(MADE_BY, pa.string())] if self.first_model else []
        kept = [field.with_name(stored_name(field.name)) for field in self.kept]
        return pa.schema([*SCHEMA, *traced, *kept])

    def names(self, shard: Shard) -> list[str]:
        """The `image` of each of its photos. A tar's are not stored."""
        return unpacked((self.folder / names_file(shard.number)).read_bytes())

    def errors(self, shard: Shard) -> pa.Table:
        """The `image` and `error` of its rows."""
        if not shard.part_bytes:
            return ERRORS.empty_table()
        return read_part(self.folder, shard.part, ERRORS)

    def rows(self, shard: Shard) -> pa.Table:
        """Its whole part, in order to write it again."""
        if not shard.part_bytes:
            return self.schema.empty_table()
        rows = read_part(self.folder, shard.part)
        if self.first_model and MADE_BY not in rows.column_names:
            rows = rows.append_column(MADE_BY, pa.repeat(self.first_model, len(rows)))
        added = set(rows.column_names) - {*self.schema.names, "__index_level_0__"}
        if added:
            raise SightreadError(
                f"{self.folder.uri}/{shard.part} has gained the column '{min(added)}', which the "
                "job would lose. Save that column elsewhere, and drop it from the part."
            )
        try:
            return conformed(rows, self.schema)
        except pa.ArrowException as error:
            raise damaged_part(self.folder, shard.part, error) from error

    def states(self, shard: Shard, rows: pa.Table | None = None) -> States:
        """Format 1 stored none, so there they come from the shard's `rows`."""
        try:
            stored = unpacked((self.folder / states_file(shard)).read_bytes())
        except FileNotFoundError:
            rows = self.errors(shard) if rows is None else rows
            return {
                image: PhotoState(stamp=ABSENT if (error or "").startswith(UNOPENED) else None)
                for image, error in zip(
                    *rows.select(ERRORS.names).to_pydict().values(), strict=True
                )
            }
        return {name: PhotoState(*state) for name, state in stored.items()}
