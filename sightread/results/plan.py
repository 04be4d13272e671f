"""A job's plan, `_shards.json`: its shards, and how far each has come.

A shard is a run of photos that has one Parquet part. A photo never changes its shard, so whoever
writes a part can only replace rows and never double them.
"""

import re
from collections.abc import Callable
from typing import Literal, TypeVar

import pyarrow as pa
from pyarrow import fs
from pydantic import BaseModel, ConfigDict, ValidationError

from sightread.errors import SightreadError
from sightread.storage.files import Folder, StoredFile
from sightread.storage.retries import with_retries

LEDGER, PROGRESS = "_shards.json", "_progress.json"
Parsed = TypeVar("Parsed")
PART = re.compile(r"part-\d{6,}\.parquet")


class Shard(BaseModel):
    number: int
    kind: Literal["files", "tar", "parquet"]
    file: str | None = None
    file_bytes: int = 0
    row_groups: tuple[int, int] | None = None  # the first and the last; None for any
    photos: int | None = None  # ever planned; unknown for a tar until it has been read
    # These are counted again from the part if its size is not `part_bytes`.
    done: int = 0  # rows that are up to date
    failed: int = 0  # error rows among those
    gone: int = 0  # photos that have left the source
    orphans: int = 0  # rows of those photos
    part_bytes: int = 0

    @property
    def finished(self) -> bool:
        return self.photos is not None and self.done + self.gone >= self.photos

    @property
    def part(self) -> str:
        return f"part-{self.number:06}.parquet"


class Plan(BaseModel):
    model_config = ConfigDict(ser_json_bytes="base64", val_json_bytes="base64")

    shards: list[Shard] = []
    tables: dict[str, int] = {}  # the bytes of each Parquet file whose rows are planned
    kept: bytes = pa.schema([]).serialize().to_pybytes()  # the schema of the user's columns
    stamps: dict[str, str] = {}  # of each tar and Parquet file, at the last search
    searched: bool | None = None  # whether the last search reached the end; format 1 does not say
    unstamped_at: float = 0  # when format 1, which kept no stamps, last wrote this plan
    moved: bool = False  # the source, whose new stamps the next search takes over
    uncounted: bool = False  # while states are edited, the shards' counts may be out of date
    round: str | None = None  # whose pieces may still wait to be merged
    first_model: str | None = None  # set once the job has several, and its parts name each row's
    traced: bool = False  # whether all parts do so by now


def parsed(file: StoredFile, parse: Callable[[bytes], Parsed]) -> Parsed:
    """Read a file that a running job may replace.

    pyarrow asks a bucket for the size first, and so cuts off a file that grows just then.
    """
    content = file.read_bytes()
    while True:
        try:
            return parse(content)
        except ValueError:
            if content == (content := file.read_bytes()):
                raise


def read_plan(folder: Folder) -> Plan:
    file = folder / LEDGER
    try:
        return parsed(file, Plan.model_validate_json) if file.exists() else Plan()
    except ValidationError as error:
        raise SightreadError(f"{folder.uri}/{LEDGER} is damaged. Restore it.") from error


def part_sizes(folder: Folder) -> dict[str, int]:
    """The bytes of each file in the folder that is named as a part is."""
    selector = fs.FileSelector(folder.path)
    listed = with_retries(lambda: folder.filesystem.get_file_info(selector), folder.path)
    return {info.base_name: info.size for info in listed if PART.fullmatch(info.base_name)}
