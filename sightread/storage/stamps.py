"""Stamps: a file's size and times as one string, which changes when the file does."""

import os

from pyarrow import fs

from sightread.storage.files import StoredFile
from sightread.storage.listing import bucket_stamp

ABSENT = ""  # the stamp of a file that is not there
UNREACHABLE = "0 0"  # of one that may be, as when it is forbidden


def stamp_of(file: StoredFile) -> str:
    """On a disk it includes the time of the last change, which copying tools cannot set."""
    try:
        if isinstance(file.filesystem, fs.LocalFileSystem):
            found = os.stat(file.path)  # noqa: PTH116 (quicker, at millions of files)
            return f"{found.st_size} {found.st_mtime_ns // 10**9} {found.st_ctime_ns}"
        info = file.info()
    except (FileNotFoundError, NotADirectoryError):
        return ABSENT
    except (OSError, ValueError):
        return UNREACHABLE
    return bucket_stamp(info.size, (info.mtime_ns or 0) // 10**9) if info.is_file else ABSENT


def size_in(stamp: str) -> int:
    return int(stamp.split()[0]) if stamp else 0


def modified_in(stamp: str) -> int:
    """Seconds since 1970."""
    return int(stamp.split()[1]) if stamp else 0
