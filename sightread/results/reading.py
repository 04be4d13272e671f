"""Read records back, from a job's folder, a Parquet file or JSON lines."""

from collections.abc import Iterable, Iterator
from itertools import islice
from pathlib import Path

import pyarrow as pa
from pyarrow import parquet
from pydantic import ValidationError

from sightread.errors import UsageError, first_line
from sightread.records import Result
from sightread.results.store import read_parts
from sightread.results.tables import conformed, to_table
from sightread.storage.files import Folder
from sightread.storage.manifests import read_manifest
from sightread.storage.text_files import text_lines

ROWS_AT_ONCE = 1000


def read_results(location: str | Path) -> Iterator[Result]:
    if _is_lines(location):
        return _from_lines(Path(location))
    return _from_tables(_stored_tables(location), str(location))


def read_tables(location: str | Path) -> Iterator[pa.Table]:
    """Stream the records as tables that have exactly the columns and types of `SCHEMA`."""
    if _is_lines(location):
        results = _from_lines(Path(location))
        return map(to_table, iter(lambda: list(islice(results, ROWS_AT_ONCE)), []))
    return (_as_records(table, str(location)) for table in _stored_tables(location))


def _is_lines(location: str | Path) -> bool:
    return Path(location).is_file() and Path(location).suffix != ".parquet"


def _stored_tables(location: str | Path) -> Iterator[pa.Table]:
    if not Path(location).is_file():
        folder = Folder.open(location)
        read_manifest(folder)
        return read_parts(folder)
    try:
        return map(pa.table, parquet.ParquetFile(location).iter_batches(ROWS_AT_ONCE))
    except pa.ArrowInvalid as error:
        raise UsageError(f"{location} is not a Parquet file: {first_line(error)}") from error


def _as_records(table: pa.Table, name: str) -> pa.Table:
    try:
        return conformed(table)
    except pa.ArrowException:  # optional fields are left out, or it is no table of records
        return to_table(_from_tables([table], name))


def _not_a_record(where: str, error: ValidationError) -> UsageError:
    problem = error.errors()[0]
    field = ".".join(map(str, problem["loc"]))
    return UsageError(
        f"{where} is not a sightread record: {f'{field}: ' if field else ''}{problem['msg']}."
    )


def _from_tables(tables: Iterable[pa.Table], name: str) -> Iterator[Result]:
    try:
        for table in tables:
            for batch in table.to_batches(ROWS_AT_ONCE):
                yield from map(Result.model_validate, batch.to_pylist())
    except ValidationError as error:
        raise _not_a_record(f"A row of {name}", error) from error


def _from_lines(path: Path) -> Iterator[Result]:
    for number, line in enumerate(text_lines(path.open("rb"), str(path)), 1):
        if line.strip():
            try:
                yield Result.model_validate_json(line)
            except ValidationError as error:
                raise _not_a_record(f"{path}, line {number},", error) from error
