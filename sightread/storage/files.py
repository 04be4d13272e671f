"""Files and folders, local or in a bucket."""

import errno
import io
import os
import uuid
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import pyarrow
from pyarrow import fs

from sightread.errors import SightreadError, UsageError, first_line
from sightread.storage.file_kinds import announce_others, other_kind
from sightread.storage.listing import walk
from sightread.storage.retries import with_retries

READ_AHEAD_BYTES = 8 * 2**20


@dataclass(frozen=True)
class StoredFile:
    """Each operation waits out errors that pass."""

    filesystem: fs.FileSystem
    path: str

    def info(self) -> fs.FileInfo:
        return with_retries(lambda: self.filesystem.get_file_info(self.path), self.path)

    def size(self) -> int:
        return int(self.info().size or 0)

    def exists(self) -> bool:
        return bool(self.info().type != fs.FileType.NotFound)

    def read_bytes(self) -> bytes:
        def read() -> bytes:
            with self.filesystem.open_input_stream(self.path, compression=None) as stream:
                return bytes(stream.read())

        return with_retries(read, self.path)

    def open(self, buffer_size: int = READ_AHEAD_BYTES) -> io.BufferedReader:
        """For files too large to read at once."""
        return io.BufferedReader(_Ranges(self), buffer_size)

    def write_bytes(self, content: bytes) -> None:
        """Whole or not at all. A bucket shows an object only once it is complete."""
        if isinstance(self.filesystem, fs.LocalFileSystem):
            return with_retries(lambda: _replace(Path(self.path), content), self.path)

        def upload() -> None:
            with self.filesystem.open_output_stream(self.path, compression=None) as stream:
                stream.write(content)

        return with_retries(upload, self.path)


def _replace(path: Path, content: bytes) -> None:
    partial = path.with_name(f"_partial-{uuid.uuid4().hex}")
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        with partial.open("wb") as file:
            file.write(content)
            file.flush()
            os.fsync(file.fileno())
        partial.replace(path)
    except OSError as error:
        if error.errno not in (errno.ENOSPC, errno.EDQUOT):
            raise
        raise SightreadError(
            f"The disk of {path.parent} is full. Make room and run this again; "
            "what was saved is kept."
        ) from error
    finally:
        partial.unlink(missing_ok=True)


class _Ranges(io.RawIOBase):
    """Each read names its own position, so that it can be tried again."""

    def __init__(self, stored: StoredFile) -> None:
        self.path, self.position = stored.path, 0
        self.file = with_retries(lambda: stored.filesystem.open_input_file(self.path), self.path)

    def readable(self) -> bool:
        return True

    def seekable(self) -> bool:
        return True

    def seek(self, offset: int, whence: int = os.SEEK_SET) -> int:
        self.position = offset + (0, self.position, self.file.size())[whence]
        return self.position

    def readinto(self, buffer: Any) -> int:
        if (wanted := min(len(buffer), self.file.size() - self.position)) <= 0:
            return 0
        content = with_retries(lambda: self.file.read_at(wanted, self.position), self.path)
        buffer[: len(content)] = content
        self.position += len(content)
        return len(content)


@dataclass(frozen=True)
class Folder:
    filesystem: fs.FileSystem
    path: str
    uri: str

    @classmethod
    def at(cls, location: str | Path) -> "Folder":
        """A path or a URI that pyarrow opens. It need not exist."""
        if "://" not in str(location):
            path = Path(location).expanduser().resolve().as_posix()
            return cls(fs.LocalFileSystem(), path, path)
        try:
            filesystem, path = fs.FileSystem.from_uri(location)
        except (pyarrow.ArrowException, OSError) as error:
            raise UsageError(f"Cannot open {location}: {first_line(error)}.") from error
        # The query and any password stay out of messages and stored results.
        return cls(
            filesystem, path.rstrip("/"), f"{str(location).partition(':')[0]}://{path.rstrip('/')}"
        )

    @classmethod
    def open(cls, location: str | Path) -> "Folder":
        folder = cls.at(location)
        if folder.must_exist() != fs.FileType.Directory:
            raise UsageError(f"{folder.uri} is not a folder. Check the path.")
        return folder

    def is_file(self) -> bool:
        return bool(self.kind() == fs.FileType.File)

    def must_exist(self) -> fs.FileType:
        if (kind := self.kind()) == fs.FileType.NotFound:
            raise UsageError(f"{self.uri} does not exist. Check the path.")
        return kind

    def kind(self) -> fs.FileType:
        """Asked without patience, as the first contact: a wrong address must fail soon."""
        return self.filesystem.get_file_info(self.path).type

    @property
    def is_local(self) -> bool:
        return isinstance(self.filesystem, fs.LocalFileSystem)

    @property
    def parent(self) -> "Folder":
        return Folder(self.filesystem, self.path.rpartition("/")[0], self.uri.rpartition("/")[0])

    def __truediv__(self, name: str) -> StoredFile:
        return StoredFile(self.filesystem, f"{self.path}/{name}")

    def child(self, name: str) -> "Folder":
        return Folder(self.filesystem, f"{self.path}/{name}", f"{self.uri}/{name}")

    def walk(self, recursive: bool = True) -> Iterator[str]:
        return walk(self.filesystem, self.path, recursive)

    def files(self) -> list[str]:
        """Names relative to the folder, at any depth, sorted."""
        return sorted(self.walk())

    def photos(self, quietly: bool = False) -> list[str]:
        kinds = {name: other_kind(name) for name in self.files()}
        if not quietly:
            announce_others(self.uri, Counter(filter(None, kinds.values())))
        if not (photos := [name for name, kind in kinds.items() if not kind]):
            raise UsageError(f"{self.uri} holds no photos. Check the path.")
        return photos
