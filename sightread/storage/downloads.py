"""Local copies of trained files and folders that lie in a bucket."""

import hashlib
import os
from pathlib import Path

from filelock import FileLock

from sightread.storage.files import Folder, StoredFile, replace_file, split_uri
from sightread.storage.retries import with_retries


def is_remote(location: object) -> bool:
    return "://" in str(location)


def joined(uri: str, name: str) -> str:
    """`name` below a URI, before its query."""
    host, path, query = split_uri(uri)
    return f"{host}{path.rstrip('/')}/{name}{query}"


def local_copy(uri: str) -> Path:
    """Download a file, or the files directly in a folder, unless the cache has this version.

    Of a machine's processes, one downloads while the others wait.
    """
    from pyarrow import fs  # every config is loaded through this module, and few need it

    place = Folder.at(uri)
    is_file = place.must_exist() == fs.FileType.File
    selector = [place.path] if is_file else fs.FileSelector(place.path)
    listed = with_retries(lambda: place.filesystem.get_file_info(selector), place.path)
    files = sorted((file for file in listed if file.is_file), key=lambda file: file.path)
    version = repr([place.uri, *((file.path, file.size, file.mtime_ns) for file in files)])
    cache = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache", "sightread")
    copy = (cache / hashlib.sha256(version.encode()).hexdigest()[:24]).resolve()

    def missing() -> list[fs.FileInfo]:
        return [file for file in files if not (copy / file.base_name).exists()]

    if missing():
        with FileLock(copy.with_suffix(".lock")):
            for abandoned in copy.glob("_partial-*"):
                abandoned.unlink()
            for file in missing():
                with StoredFile(place.filesystem, file.path).open() as content:
                    replace_file(copy / file.base_name, content)
    return copy / files[0].base_name if is_file else copy
