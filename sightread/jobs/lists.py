"""List files: a path or URI on each line."""

from collections.abc import Iterator
from typing import BinaryIO

from pyarrow import fs

from sightread.errors import PhotoError, UsageError
from sightread.jobs.source import Source
from sightread.storage.file_kinds import suffix_of
from sightread.storage.files import Folder, StoredFile
from sightread.storage.text_files import text_lines

NOT_LISTS = (".csv", ".tsv", ".json", ".jsonl", ".xlsx", ".zip", ".pdf", ".gz")


def listed_photos(source: Source) -> Iterator[str]:
    assert source.file
    if suffix_of(source.file) in NOT_LISTS:
        raise UsageError(
            f"{source.uri} cannot be a source. "
            "Name a folder, a tar, Parquet, or a .txt file with one path a line."
        )
    for number, name in enumerate(names_in((source.root / source.file).open(), source.uri)):
        if not number:
            check_reachable(source, name, source.uri)
        yield name


def read_list(location: str) -> list[str]:
    place = Folder.at(location)
    if place.must_exist() == fs.FileType.Directory:
        raise UsageError(f"{place.uri} is a folder. Name a text file with one photo on each line.")
    return list(names_in(StoredFile(place.filesystem, place.path).open(), place.uri))


def names_in(file: BinaryIO, list_name: str) -> Iterator[str]:
    """The lines of a list, without blank ones, outer spaces and outer double quotes."""
    for line in text_lines(file, list_name):
        name = line.strip()
        if name.startswith('"') and name.endswith('"'):  # as Windows copies a path
            name = name[1:-1]
        if name:
            yield name


def check_reachable(source: Source, location: str, where: str) -> None:
    """Refuse a list of web addresses now, and not as a million error rows."""
    try:
        source.locate(location)
    except PhotoError as error:
        raise UsageError(f"{where} names {location}: {error}.") from error
