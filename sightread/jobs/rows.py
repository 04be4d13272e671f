"""Photos on their way to the models, as Arrow tables.

A row has its `image`, then `content` or else the `location` to fetch it from, and an `error`
once any step has failed for it. The user's own columns ride along behind `KEPT`.
"""

from concurrent.futures import ThreadPoolExecutor

import pyarrow as pa

from sightread.errors import OutageError, PhotoError, first_line
from sightread.imaging.limits import Limits
from sightread.imaging.loading import read_file
from sightread.jobs.source import Source
from sightread.storage.files import StoredFile

KEPT = "kept "
SCHEMA = pa.schema(
    [
        ("image", pa.string()),
        ("location", pa.string()),
        ("content", pa.large_binary()),
        ("error", pa.string()),
    ]
)
FETCHING_THREADS = 16


def rows_of(images: list[str], **columns: object) -> pa.Table:
    blank = dict.fromkeys(SCHEMA.names, pa.nulls(len(images)))
    return pa.table(blank | {"image": images} | columns, SCHEMA)


def with_columns(rows: pa.Table, columns: pa.Table) -> pa.Table:
    """`rows` with these columns, in place of any of the same names."""
    rows = rows.drop_columns([name for name in columns.column_names if name in rows.column_names])
    for field, column in zip(columns.schema, columns.columns, strict=True):
        rows = rows.append_column(field, column)
    return rows


def by_error(rows: pa.Table) -> tuple[pa.Table, pa.Table]:
    """The rows that have none, and the others."""
    return rows.filter(rows["error"].is_null()), rows.filter(rows["error"].is_valid())


def failed(rows: pa.Table, cause: str) -> pa.Table:
    return with_columns(rows, pa.table({"error": pa.array([cause] * len(rows), pa.string())}))


def fetched(rows: pa.Table, source: Source, limits: Limits) -> pa.Table:
    """Rows that have a `location` get their `content`, or an `error`."""
    if rows["location"].null_count == len(rows):
        return rows

    def fetch(location: str) -> tuple[bytes | None, str | None]:
        try:
            return read_file(source.locate(location), limits), None
        except PhotoError as error:
            if isinstance(error.__cause__, OSError):
                check_in_reach(source)
            return None, str(error)

    locations = rows["location"].to_pylist()
    if source.root.is_local and "://" not in locations[0]:
        outcomes = list(map(fetch, locations))
    else:
        with ThreadPoolExecutor(FETCHING_THREADS) as threads:
            outcomes = list(threads.map(fetch, locations))
    contents, errors = zip(*outcomes, strict=True)
    return with_columns(rows, rows_of(rows["image"], content=contents, error=errors))


def check_in_reach(source: Source) -> None:
    """A lost mount or lapsed credentials must stop the job, and not fail every photo."""
    try:
        cause = "" if StoredFile(source.root.filesystem, source.root.path).exists() else "not found"
    except OSError as error:
        cause = first_line(error)
    if cause:
        raise OutageError(
            f"A worker cannot reach {source.root.uri} ({cause}). "
            "Every node needs it. Mend that and run this again."
        )
