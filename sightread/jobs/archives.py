"""Photos in tar files, as WebDataset stores them."""

import tarfile
import zlib
from collections.abc import Container, Iterator

from sightread.errors import LimitError, first_line
from sightread.imaging.limits import Limits
from sightread.jobs.rows import check_in_reach
from sightread.jobs.source import Source
from sightread.storage.file_kinds import PHOTO_SUFFIXES, other_kind, suffix_of
from sightread.storage.listing import legible_name

ARCHIVE_ENDINGS = (".tar", ".tar.gz", ".tgz")
Member = tuple[str, bytes | None, str | None]  # image, content, error


def is_archive(name: str) -> bool:
    return name.lower().endswith(ARCHIVE_ENDINGS)


def members(source: Source, name: str, skipped: Container[str], limits: Limits) -> Iterator[Member]:
    """Each photo as `shard.tar/key`. A damaged tar ends with an error under its own name."""
    try:
        with (source.root / name).open() as file, tarfile.open(fileobj=file) as archive:
            taken = set[str]()
            for member in archive:
                path = legible_name(member.name).removeprefix("./")
                if not member.isdir() and not other_kind(path):
                    taken.add(image := _unique(f"{name}/{path}", taken))
                    if image not in skipped:
                        yield image, *_content(archive, member, limits)
            # tarfile takes a cut-off or damaged header for the end, where two blank blocks belong.
            if archive.fileobj.read(tarfile.BLOCKSIZE) != bytes(tarfile.BLOCKSIZE):
                raise tarfile.ReadError("it has no end mark")
            if not taken:
                yield name, None, "the tar holds no photos"
    except (tarfile.TarError, EOFError, zlib.error) as error:
        yield name, None, f"the tar is cut off or damaged: {first_line(error).rstrip(':')}"
    except OSError as error:
        check_in_reach(source)
        yield name, None, f"the tar cannot be read: {first_line(error)}"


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
