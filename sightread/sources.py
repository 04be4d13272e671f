"""Folders, local or in a bucket, and which of their files are photos."""

import logging
import mimetypes
import os
import uuid
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path, PurePosixPath

import pyarrow
from pyarrow import fs

from sightread.errors import UsageError, first_line

log = logging.getLogger(__name__)

PHOTO_SUFFIXES = frozenset(
    ".jpg .jpeg .jpe .jfif .mpo .png .webp .tif .tiff .bmp .gif "
    ".avif .heic .heif .jp2 .pgm .ppm".split()
)
DRAWING_SUFFIX = ".spotted.jpg"
# Files of any other name are tried, since photos often have a wrong extension or none.
OTHER_SUFFIXES = frozenset(
    {
        suffix
        for suffix, kind in mimetypes.MimeTypes().types_map[True].items()
        if not kind.startswith("image/")
    }
    | set(".aae .cache .db .gz .ini .jsonl .lock .log .md .parquet .svg .xmp .yaml .yml".split())
) - {".bin"}


def is_hidden(relative: PurePosixPath) -> bool:
    return any(part.startswith(".") or part == "__MACOSX" for part in relative.parts)


def legible_name(name: str) -> str:
    """Bytes that are not UTF-8 are spelt out, since no record could hold them."""
    return os.fsencode(name).decode(errors="backslashreplace")


def _local_files(folder: str, above: tuple[str, ...] = ()) -> Iterator[str]:
    """Links are followed, but not in circles. A broken one is listed, to be reported."""
    real = os.path.realpath(folder)
    if real in above or not Path(real).is_dir():
        return
    with os.scandir(folder) as entries:
        for entry in entries:
            if entry.is_dir():
                yield from (
                    f"{entry.name}/{name}" for name in _local_files(entry.path, (*above, real))
                )
            elif entry.is_file() or entry.is_symlink():
                yield entry.name


@dataclass(frozen=True)
class StoredFile:
    filesystem: fs.FileSystem
    path: str

    def size(self) -> int:
        return int(self.filesystem.get_file_info(self.path).size or 0)

    def exists(self) -> bool:
        return bool(self.filesystem.get_file_info(self.path).type != fs.FileType.NotFound)

    def read_bytes(self) -> bytes:
        with self.filesystem.open_input_stream(self.path, compression=None) as stream:
            return bytes(stream.read())

    def write_bytes(self, content: bytes) -> None:
        """Whole or not at all. A bucket shows an object only once it is complete."""
        if not isinstance(self.filesystem, fs.LocalFileSystem):
            with self.filesystem.open_output_stream(self.path, compression=None) as stream:
                stream.write(content)
            return
        path = Path(self.path)
        path.parent.mkdir(parents=True, exist_ok=True)
        partial = path.with_name(f"_partial-{uuid.uuid4().hex}")
        try:
            with partial.open("wb") as file:
                file.write(content)
                file.flush()
                os.fsync(file.fileno())
            partial.replace(path)
        finally:
            partial.unlink(missing_ok=True)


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
        kind = folder.filesystem.get_file_info(folder.path).type
        if kind != fs.FileType.Directory:
            trouble = "does not exist" if kind == fs.FileType.NotFound else "is not a folder"
            raise UsageError(f"{folder.uri} {trouble}. Check the path.")
        return folder

    @property
    def is_local(self) -> bool:
        return isinstance(self.filesystem, fs.LocalFileSystem)

    def __truediv__(self, name: str) -> StoredFile:
        return StoredFile(self.filesystem, f"{self.path}/{name}")

    def child(self, name: str) -> "Folder":
        return Folder(self.filesystem, f"{self.path}/{name}", f"{self.uri}/{name}")

    def files(self) -> list[str]:
        """Names relative to the folder, at any depth, sorted."""
        if self.is_local:
            return sorted(map(legible_name, _local_files(self.path)))
        found = self.filesystem.get_file_info(
            fs.FileSelector(self.path, allow_not_found=True, recursive=True)
        )
        return sorted(info.path[len(self.path) :].lstrip("/") for info in found if info.is_file)

    def photos(self, quietly: bool = False) -> list[str]:
        photos, others = [], Counter[str]()
        for name in self.files():
            path = PurePosixPath(name)
            suffix = DRAWING_SUFFIX if name.endswith(DRAWING_SUFFIX) else path.suffix.lower()
            if is_hidden(path):
                others["hidden"] += 1
            elif suffix in OTHER_SUFFIXES or suffix == DRAWING_SUFFIX:
                others[suffix] += 1
            else:
                photos.append(name)
        if others and not quietly:
            kinds = ", ".join(f"{count} {kind}" for kind, count in others.most_common())
            log.info("Passed over files in %s that are not photos: %s.", self.uri, kinds)
        if not photos:
            raise UsageError(f"{self.uri} holds no photos. Check the path.")
        return photos
