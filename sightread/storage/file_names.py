"""File names made from a record's `image`, which may be any path, URI or id."""

import hashlib
import posixpath
from pathlib import PurePath

LONGEST_NAME = 255  # bytes, on every usual file system


def name_inside(image: str, suffix: str = "") -> str:
    """`image` and `suffix` as a relative path that stays in its folder and that a disk accepts."""
    path = PurePath(image.replace("\0", "_"))
    parts = ["__" if part == ".." else part for part in path.parts if part != path.anchor]
    *folders, name = parts or ["_"]
    stem, ending = (name, suffix) if suffix else posixpath.splitext(name)
    return "/".join([*map(_shortened, folders), _shortened(stem, ending)])


def _shortened(stem: str, ending: str = "") -> str:
    """A name that is too long is cut, and a hash keeps it apart from others."""
    whole = (stem + ending).encode(errors="surrogateescape")
    if len(whole) <= LONGEST_NAME:
        return stem + ending
    start = whole[: LONGEST_NAME - 100].decode(errors="ignore")
    return f"{start}-{hashlib.sha256(whole).hexdigest()[:12]}{ending[-20:]}"
