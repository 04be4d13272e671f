"""Which files are photos, by their names."""

import logging
import mimetypes
import os
import re
from collections import Counter
from pathlib import PurePosixPath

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
    | {".cls", ".npy", ".npz", ".tgz", DRAWING_SUFFIX}
) - {".bin"}
HIDDEN = re.compile(r"(^|/)(\.[^./]|__MACOSX/|_partial-|(_lock|_SUCCESS)$)")


def is_hidden(relative: PurePosixPath | str) -> bool:
    return bool(HIDDEN.search(str(relative)))


def suffix_of(name: str) -> str:
    """The extension in lower case. It avoids pathlib, which is slow at millions of names."""
    return DRAWING_SUFFIX if name.endswith(DRAWING_SUFFIX) else os.path.splitext(name)[1].lower()  # noqa: PTH122


def other_kind(name: str) -> str | None:
    """What a file is, if its name says that it is no photo."""
    if is_hidden(name):
        return "hidden"
    return suffix if (suffix := suffix_of(name)) in OTHER_SUFFIXES else None


def announce_others(uri: str, others: Counter[str]) -> None:
    if others:
        kinds = ", ".join(f"{count} {kind}" for kind, count in others.most_common())
        log.info("Passed over files in %s that are not photos: %s.", uri, kinds)
