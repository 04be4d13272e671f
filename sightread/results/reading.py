"""Read records back, from a job's folder, a Parquet file or JSON lines."""

from collections.abc import Iterable, Iterator
from pathlib import Path

import pyarrow as pa
from pyarrow import parquet
from pydantic import ValidationError

from sightread.errors import UsageError, first_line
from sightread.records import Result
from sightread.results.store import read_parts
from sightread.storage.files import Folder
from sightread.storage.manifests import read_manifest
from sightread.storage.text_files import text_lines


def read_results(location: str | Path) -> Iterator[Result]:
    path = Path(location)
    if not path.is_file():
        folder = Folder.open(location)
        read_manifest(folder)
        return _from_tables(read_parts(folder), folder.uri)
    if path.suffix != ".parquet":
        return _from_lines(path)
    try:
        batches = parquet.ParquetFile(path).iter_batches(1000)
        return _from_tables((pa.table(batch) for batch in batches), str(path))
    except pa.ArrowInvalid as error:
        raise UsageError(f"{path} is not a Parquet file: {first_line(error)}") from error


def _not_a_record(where: str, error: ValidationError) -> UsageError:
    problem = error.errors()[0]
    field = ".".join(map(str, problem["loc"]))
    return UsageError(
        f"{where} is not a sightread record: {f'{field}: ' if field else ''}{problem['msg']}."
    )


def _from_tables(tables: Iterable[pa.Table], name: str) -> Iterator[Result]:
    try:
        for table in tables:
            for batch in table.to_batches(1000):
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
