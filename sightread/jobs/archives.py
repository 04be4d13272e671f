"""Photos in tar files, as WebDataset stores them."""

import gzip
import tarfile
import zlib
from collections.abc import Callable, Container, Iterator
from typing import BinaryIO, NamedTuple

from sightread.errors import LimitError, first_line
from sightread.imaging.limits import Limits
from sightread.jobs.fetching import check_in_reach
from sightread.jobs.source import Source
from sightread.storage.file_kinds import PHOTO_SUFFIXES, other_kind, suffix_of
from sightread.storage.listing import legible_name
from sightread.storage.stamps import UNREACHABLE

ARCHIVE_ENDINGS = (".tar", ".tar.gz", ".tgz")


class Member(NamedTuple):
    image: str
    content: bytes | None
    error: str | None
    stamp: str | None = None  # set for a tar that could not be read, so that it is tried again


def is_archive(name: str) -> bool:
    return name.lower().endswith(ARCHIVE_ENDINGS)


def members(
    source: Source, name: str, wanted: Callable[[str], bool], limits: Limits, names: list[str]
) -> Iterator[Member]:
    """The wanted photos, each as `shard.tar/key`. All that it meets are added to `names`.

    A damaged tar ends with an error under its own name.
    """
    taken, fault = set[str](), None
    try:
        with (source.root / name).open() as file:
            for archive, member in _entries(file):
                path = legible_name(member.name).removeprefix("./")
                if not member.isdir() and not other_kind(path):
                    taken.add(image := _unique(f"{name}/{path}", taken))
                    content = _content(archive, member, limits) if wanted(image) else None
                    names.append(image)
                    if content:
                        yield Member(image, *content)
        if not taken:
            fault = Member(name, None, "the tar holds no photos")
    except (tarfile.TarError, EOFError, zlib.error, gzip.BadGzipFile) as error:
        cause = first_line(error).rstrip(":")
        fault = Member(name, None, f"the tar is cut off or damaged: {cause}")
    except OSError as error:
        check_in_reach(source)
        fault = Member(name, None, f"the tar cannot be read: {first_line(error)}", UNREACHABLE)
    if fault:
        names.append(name)
        yield fault


def _entries(file: BinaryIO) -> Iterator[tuple[tarfile.TarFile, tarfile.TarInfo]]:
    """Every member, also of tars that were joined with `cat`."""
    with tarfile.open(fileobj=file) as first:
        archive, stream = first, first.fileobj
        while True:
            yield from ((archive, member) for member in archive)
            # tarfile takes a cut-off or damaged header for the end, where two blank blocks belong.
            if stream.read(tarfile.BLOCKSIZE) != bytes(tarfile.BLOCKSIZE):
                raise tarfile.ReadError("it has no end mark")
            while (block := stream.read(tarfile.BLOCKSIZE)) and not any(block):
                pass
            if not block:
                return
            stream.seek(stream.tell() - len(block))
            archive = tarfile.TarFile(fileobj=stream)


def _unique(path: str, taken: Container[str]) -> str:
    """The key, which lacks the extension; or the whole name where two photos share a key."""
    suffix = suffix_of(path)
    image, copy = path[: -len(suffix)] if suffix in PHOTO_SUFFIXES else path, 1
    while image in taken:
        image, copy = path if copy == 1 else f"{path}#{copy}", copy + 1
    return image


def _content(
    archive: tarfile.TarFile, member: tarfile.TarInfo, limits: Limits
) -> tuple[bytes | None, str | None]:
    try:
        if (file := archive.extractfile(member)) is None:
            return None, "the member is not a file"
        limits.check_file(file.raw.size)  # type: ignore[attr-defined]
    except LimitError as error:
        return None, str(error)
    except (KeyError, RecursionError):
        return None, "the member is a link to a file that is not in the tar"
    return file.read(), None
