"""Which files are photos, and finding them in local folders."""

from collections.abc import Iterable
from pathlib import Path, PurePath

from sightread.errors import UsageError

PHOTO_SUFFIXES = frozenset(
    ".jpg .jpeg .jpe .jfif .mpo .png .webp .tif .tiff .bmp .gif .avif .heic .heif .jp2 .pgm .ppm".split()
)


def is_hidden(relative: PurePath) -> bool:
    return any(part.startswith(".") or part == "__MACOSX" for part in relative.parts)


def is_photo(relative: PurePath) -> bool:
    """Judged by the path below the folder that is searched."""
    return relative.suffix.lower() in PHOTO_SUFFIXES and not is_hidden(relative)


def find_photos(paths: Iterable[Path]) -> list[Path]:
    """Files as they are named, and the photos at any depth in folders."""
    found = []
    for path in paths:
        if path.is_dir():
            found += sorted(p for p in path.rglob("*") if is_photo(p.relative_to(path)))
        elif path.exists():
            found.append(path)
        else:
            raise UsageError(f"{path} does not exist. Check the path.")
    return found
