"""Local copies of trained files and folders that lie in a bucket."""

import hashlib
import os
from pathlib import Path

from pyarrow import fs

from sightread.errors import UsageError
from sightread.storage.files import Folder, StoredFile


def is_remote(location: object) -> bool:
    return "://" in str(location)


def joined(uri: str, name: str) -> str:
    """`name` below a URI, before its query."""
    address, mark, query = uri.partition("?")
    return f"{address.rstrip('/')}/{name}{mark}{query}"


def local_copy(uri: str) -> Path:
    """Of a file, or of the files directly in a folder. It is fetched again when they change."""
    place = Folder.at(uri)
    found = place.filesystem.get_file_info(place.path)
    if found.type == fs.FileType.NotFound:
        raise UsageError(f"{place.uri} does not exist. Check the path.")
    listed = (
        [found] if found.is_file else place.filesystem.get_file_info(fs.FileSelector(place.path))
    )
    files = sorted((file for file in listed if file.is_file), key=lambda file: file.path)
    version = repr([place.uri, *((file.path, file.size, file.mtime_ns) for file in files)])
    cache = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache", "sightread")
    copy = Folder.at(cache / hashlib.sha256(version.encode()).hexdigest()[:24])
    for file in files:
        if not (copy / file.base_name).exists():
            (copy / file.base_name).write_bytes(
                StoredFile(place.filesystem, file.path).read_bytes()
            )
    return Path(copy.path, found.base_name if found.is_file else "")
