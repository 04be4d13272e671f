"""What a job's SOURCE names: a folder, a pattern or one file."""

import os
import re
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cache, partial

from pyarrow import fs

from sightread.errors import PhotoError, UsageError
from sightread.jobs.globs import WILDCARD, compile_glob
from sightread.storage.files import Folder, StoredFile
from sightread.storage.listing import Listed, legible_name, walk_with_stamps

SCHEMES = ("s3", "gs", "gcs", "abfs", "abfss", "hdfs", "file")


@dataclass(frozen=True)
class Columns:
    """Which of a Parquet source's columns a job uses."""

    id: str | None = None
    image: str | None = None
    keep: tuple[str, ...] = ()

    def __bool__(self) -> bool:
        return bool(self.id or self.image or self.keep)


@dataclass(frozen=True)
class Source:
    root: Folder  # which names are relative to
    pattern: str | None = None
    file: str | None = None
    columns: Columns = Columns()

    @classmethod
    def open(cls, location: str, columns: Columns = Columns()) -> "Source":
        """Parse SOURCE. A name that exists is no pattern, even with brackets in it."""
        place = Folder.at(location)
        if (legible := legible_name(place.path)) != place.path:
            raise UsageError(f"The path {legible} is not UTF-8. Rename that folder or file.")
        if (kind := place.kind()) == fs.FileType.Directory:
            return cls(place, columns=columns)
        if kind == fs.FileType.File:
            return cls(place.parent, file=place.path.rpartition("/")[2], columns=columns)
        for wildcard in WILDCARD.finditer(place.path):
            root = place
            while len(root.path) >= wildcard.start():
                root = root.parent
            literal = place.path[: (place.path + "/").index("/", wildcard.end() - 1)]
            if place.filesystem.get_file_info(literal).type == fs.FileType.NotFound:
                root.must_exist()
                return cls(root, pattern=place.path[len(root.path) + 1 :], columns=columns)
        raise UsageError(f"{place.uri} does not exist. Check the path.")

    @property
    def uri(self) -> str:
        return "/".join(filter(None, [self.root.uri, self.pattern, self.file]))

    def identity(self) -> dict[str, object]:
        return {
            "source": self.uri,
            "--id-column": self.columns.id,
            "--image-column": self.columns.image,
            "--keep": self.columns.keep,
        }

    def files(self) -> Iterator[Listed]:
        """The names below the root, with any stamps. A folder that matches gives all its files."""
        if self.file:
            return iter([(self.file, None)])
        walk = partial(walk_with_stamps, self.root.filesystem, self.root.path)
        if not self.pattern:
            return walk()
        matcher = re.compile(f"(?:{compile_glob(self.pattern).pattern})(?:/.*)?", re.DOTALL)
        deep = "/" in self.pattern or "**" in self.pattern or "." not in self.pattern
        return (one for one in walk(recursive=deep) if matcher.fullmatch(one[0]))

    def locate(self, location: str) -> StoredFile:
        """The file at a URI, an absolute path, or a path below the root."""
        scheme, remote, path = location.partition("://")
        if not remote:
            if os.path.isabs(location):  # noqa: PTH117
                return StoredFile(fs.LocalFileSystem(), location)
            return self.root / location.removeprefix("./")
        if scheme not in SCHEMES:
            raise PhotoError(f"{scheme}:// cannot be opened, so download the photo first")
        host, _, key = path.partition("/")
        if self.root.uri.startswith(f"{scheme}://{host}/") or self.root.uri == f"{scheme}://{host}":
            return StoredFile(self.root.filesystem, path)  # with the options of SOURCE
        try:
            store = _store(f"{scheme}://{host}/")
        except UsageError as error:
            raise PhotoError(f"the file cannot be opened: {error}") from error
        return store / key


@cache
def _store(uri: str) -> Folder:
    return Folder.at(uri)
