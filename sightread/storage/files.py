"""Files and folders, local or in a bucket. Reading and writing local ones needs no pyarrow."""

import errno
import io
import os
import re
import shutil
import uuid
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any, BinaryIO
from urllib.parse import quote

from sightread.errors import SightreadError, UsageError, first_line
from sightread.storage.listing import walk
from sightread.storage.retries import with_retries

if TYPE_CHECKING:
    from pyarrow import fs

    from sightread.storage.s3 import S3Object

READ_AHEAD_BYTES = 8 * 2**20
URI = re.compile(r"(?P<host>.*?://[^/?]*)(?P<path>.*?)(?P<query>\?\w+=[^?]*)?", re.DOTALL)
BARE_PERCENT = re.compile(r"%(?![0-9A-Fa-f]{2})")


def split_uri(uri: str) -> tuple[str, str, str]:
    """Its scheme and host, its path, and its query with the `?`. Joined, they are the URI."""
    parts = URI.fullmatch(uri)
    assert parts, uri
    return parts["host"], parts["path"], parts["query"] or ""


@dataclass(frozen=True)
class _Location:
    remote: "fs.FileSystem | None"  # None for this machine's own files
    path: str

    def __post_init__(self) -> None:
        if self.remote and self.remote.type_name == "local":
            object.__setattr__(self, "remote", None)

    @property
    def filesystem(self) -> "fs.FileSystem":
        from pyarrow import fs

        return self.remote or fs.LocalFileSystem()

    @property
    def is_local(self) -> bool:
        return self.remote is None


@dataclass(frozen=True)
class StoredFile(_Location):
    """A file, local or in a bucket. Each operation retries transient errors."""

    @property
    def _s3_object(self) -> "S3Object | None":
        """Set for a key that S3 allows and pyarrow refuses."""
        if not (self.remote and "//" in self.path and self.remote.type_name == "s3"):
            return None

        from sightread.storage.s3 import S3Object

        return S3Object(self.remote, self.path)

    def info(self) -> "fs.FileInfo":
        if self._s3_object:
            return with_retries(self._s3_object.info, self.path)
        return with_retries(lambda: self.filesystem.get_file_info(self.path), self.path)

    def size(self) -> int:
        """0 if there is no such file."""
        if self.is_local:
            return Path(self.path).stat().st_size if self.exists() else 0
        return int(self.info().size or 0)

    def exists(self) -> bool:
        if self.is_local:
            return with_retries(Path(self.path).exists, self.path)
        return bool(self.info().type.name != "NotFound")

    def read_bytes(self) -> bytes:
        def read() -> bytes:
            if self.is_local:
                return Path(self.path).read_bytes()
            if self._s3_object:
                return self._s3_object.read()
            with self.filesystem.open_input_stream(self.path, compression=None) as stream:
                return bytes(stream.read())

        return with_retries(read, self.path)

    def open(self, buffer_size: int = READ_AHEAD_BYTES) -> io.BufferedReader:
        """A seekable stream, for files too large to read at once."""
        return io.BufferedReader(_Ranges(self), buffer_size)

    def write_bytes(self, content: bytes) -> None:
        """Write atomically. A bucket shows an object only once it is complete."""
        if self.is_local:
            return with_retries(
                lambda: replace_file(Path(self.path), io.BytesIO(content)), self.path
            )

        if s3_object := self._s3_object:
            return with_retries(lambda: s3_object.write(content), self.path)

        def upload() -> None:
            with self.filesystem.open_output_stream(self.path, compression=None) as stream:
                stream.write(content)

        return with_retries(upload, self.path)


def replace_file(path: Path, content: BinaryIO) -> None:
    """Stream `content` into a local file, atomically."""
    partial = path.with_name(f"_partial-{uuid.uuid4().hex}")
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        with partial.open("wb") as file:
            shutil.copyfileobj(content, file, READ_AHEAD_BYTES)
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
    """A file read by ranges. Each read names its position, so that it can be retried."""

    def __init__(self, stored: StoredFile) -> None:
        self.path, self.position = stored.path, 0
        self.file = stored._s3_object or with_retries(
            lambda: stored.filesystem.open_input_file(self.path), self.path
        )
        self.size = with_retries(self.file.size, self.path)

    def readable(self) -> bool:
        return True

    def seekable(self) -> bool:
        return True

    def seek(self, offset: int, whence: int = os.SEEK_SET) -> int:
        self.position = offset + (0, self.position, self.size)[whence]
        return self.position

    def readinto(self, buffer: Any) -> int:
        if (wanted := min(len(buffer), self.size - self.position)) <= 0:
            return 0
        content = with_retries(lambda: self.file.read_at(wanted, self.position), self.path)
        buffer[: len(content)] = content
        self.position += len(content)
        return len(content)


@dataclass(frozen=True)
class Folder(_Location):
    """A folder, local or in a bucket. `uri` names it in messages and stored results."""

    uri: str

    @classmethod
    def at(cls, location: str | Path) -> "Folder":
        """A path, or a URI that pyarrow opens, as typed or percent-encoded. It need not exist."""
        if "://" not in str(location):
            path = Path(location).expanduser().resolve().as_posix()
            return cls(None, path, path)

        import pyarrow
        from pyarrow import fs

        host, path, query = split_uri(str(location))
        encoded = quote(BARE_PERCENT.sub("%25", path), safe="/:@%", errors="surrogateescape")
        try:
            filesystem, path = fs.FileSystem.from_uri(host + encoded + query)
        except (pyarrow.ArrowException, OSError) as error:
            raise UsageError(f"Cannot open {location}: {first_line(error)}.") from error
        if filesystem.type_name == "s3" and "//" in path.rstrip("/"):
            raise UsageError(
                f"s3://{path} has two slashes in a row. Remove one, or name the folder above them."
            )
        # The query and any password stay out of messages and stored results.
        return cls(
            filesystem, path.rstrip("/"), f"{str(location).partition(':')[0]}://{path.rstrip('/')}"
        )

    @classmethod
    def open(cls, location: str | Path) -> "Folder":
        folder = cls.at(location)
        if not folder.is_folder():
            folder.must_exist()
            raise UsageError(f"{folder.uri} is not a folder. Check the path.")
        return folder

    def is_file(self) -> bool:
        return Path(self.path).is_file() if self.is_local else self.kind().name == "File"

    def is_folder(self) -> bool:
        return Path(self.path).is_dir() if self.is_local else self.kind().name == "Directory"

    def must_exist(self) -> "fs.FileType":
        is_missing = self.is_local and not Path(self.path).exists()
        if is_missing or (kind := self.kind()).name == "NotFound":
            raise UsageError(f"{self.uri} does not exist. Check the path.")
        return kind

    def kind(self) -> "fs.FileType":
        """File, folder or not found. It is not retried, so that a wrong address fails soon."""
        return self.filesystem.get_file_info(self.path).type

    @property
    def parent(self) -> "Folder":
        return Folder(self.remote, self.path.rpartition("/")[0], self.uri.rpartition("/")[0])

    def __truediv__(self, name: str) -> StoredFile:
        return StoredFile(self.remote, f"{self.path}/{name}")

    def child(self, name: str) -> "Folder":
        return Folder(self.remote, f"{self.path}/{name}", f"{self.uri}/{name}")

    def walk(self, recursive: bool = True) -> Iterator[str]:
        return walk(self.remote, self.path, recursive)

    def files(self) -> list[str]:
        """Names relative to the folder, at any depth, sorted."""
        return sorted(self.walk())
