"""The part of a shard that is under way. It is rewritten whole as it grows."""

import json

import pyarrow as pa
from pyarrow import compute, parquet

from sightread.jobs.feeding import Assignment
from sightread.jobs.ledger import PHOTOS_KEY, Ledger, Shard
from sightread.jobs.rows import KEPT
from sightread.results.store import read_part
from sightread.results.tables import SCHEMA

NO_INSTANCES = pa.scalar([], SCHEMA.field("instances").type)


def stored_name(column: str) -> str:
    """Of a kept column, which must not hide one of the record's."""
    return f"source_{column}" if column in SCHEMA.names else column


class Part:
    def __init__(self, ledger: Ledger, shard: Shard, redo_errors: bool) -> None:
        self.ledger, self.shard = ledger, shard
        kept = {
            KEPT + field.name: field.with_name(stored_name(field.name)) for field in ledger.kept
        }
        self.columns = {field.name: field for field in SCHEMA} | kept
        self.schema = pa.schema(self.columns.values())
        self.rows = self.schema.empty_table()
        if shard.part_bytes:
            self.rows = read_part(ledger.folder, shard.part).cast(self.schema)
        if shard.kind == "tar":  # what was wrong with the tar itself is found again, if it lasts
            self.rows = self.rows.filter(compute.field("image") != shard.file)
        settled = self.rows.filter(self.rows["error"].is_null()) if redo_errors else self.rows
        self.settled = set(settled["image"].to_pylist())
        self.unsaved: list[pa.Table] = []
        self.received = 0
        self.expected: int | None = None  # known when the shard has been read to its end

    def assignment(self) -> Assignment:
        if self.shard.kind == "tar":
            return Assignment(self.shard, sorted(self.settled))
        left = [name for name in self.ledger.names(self.shard) if name not in self.settled]
        return Assignment(self.shard, left)

    def add(self, rows: pa.Table) -> pa.Table:
        """Returns those that are new: a batch may come twice after a node was lost."""
        images = rows["image"].to_pylist()
        rows = rows.filter(pa.array([image not in self.settled for image in images], pa.bool_()))
        self.settled.update(images)
        self.received += len(rows)
        columns = [
            rows[name] if name in rows.column_names else pa.nulls(len(rows), field.type)
            for name, field in self.columns.items()
        ]
        table, at = pa.table(columns, self.schema), self.schema.get_field_index("instances")
        instances = table["instances"].fill_null(NO_INSTANCES)  # of rows that met no model
        self.unsaved.append(table.set_column(at, "instances", instances))
        if len(self.unsaved) > 64:  # a small table costs far more than its rows
            self.unsaved = [pa.concat_tables(self.unsaved).combine_chunks()]
        return rows

    @property
    def complete(self) -> bool:
        return self.received == self.expected

    def save(self) -> None:
        if not (self.unsaved or self.complete):
            return
        new = pa.concat_tables([self.schema.empty_table(), *self.unsaved])
        old = self.rows.filter(compute.invert(compute.is_in(self.rows["image"], new["image"])))
        rows = pa.concat_tables([old, new]).sort_by("image")
        photos = self.shard.photos
        if self.shard.kind == "tar":
            photos = len(rows) if self.complete else None
        file = pa.BufferOutputStream()
        described = rows.replace_schema_metadata({PHOTOS_KEY: json.dumps(photos)})
        parquet.write_table(described, file, compression="zstd")
        self.ledger.write(self.shard.part, content := file.getvalue().to_pybytes())
        self.rows, self.unsaved, self.shard.photos = rows, [], photos
        self.shard.count(rows, len(content))
