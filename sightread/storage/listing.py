"""List the files below a folder as a stream, since their names may not fit in memory."""

import os
from collections.abc import Iterator
from functools import partial
from pathlib import Path
from typing import Any

from pyarrow import fs

from sightread.storage.retries import with_retries
from sightread.storage.s3 import s3_client


def legible_name(name: str) -> str:
    """Escape the bytes of a file name that are not UTF-8, which no record could hold."""
    return os.fsencode(name).decode(errors="backslashreplace")


def walk(filesystem: fs.FileSystem, path: str, recursive: bool = True) -> Iterator[str]:
    """Names relative to `path`, in no order. A folder that does not exist has none."""
    if isinstance(filesystem, fs.LocalFileSystem):
        return map(legible_name, _on_disk(path, recursive))
    if filesystem.type_name == "s3":
        return _in_s3(filesystem, path, recursive)
    selector = fs.FileSelector(path, allow_not_found=True, recursive=recursive)
    found = with_retries(lambda: filesystem.get_file_info(selector), path)
    return (info.path[len(path) :].lstrip("/") for info in found if info.is_file)


def _on_disk(folder: str, recursive: bool, above: tuple[str, ...] = ()) -> Iterator[str]:
    """Links are followed, but not in circles. A broken one is listed, to be reported."""
    real = os.path.realpath(folder)
    if real in above or not Path(real).is_dir():
        return
    with os.scandir(folder) as entries:
        for entry in entries:
            if not entry.is_dir():
                if entry.is_file() or entry.is_symlink():
                    yield entry.name
            elif recursive:
                inner = _on_disk(entry.path, recursive, (*above, real))
                yield from (f"{entry.name}/{name}" for name in inner)


def _in_s3(filesystem: fs.FileSystem, path: str, recursive: bool) -> Iterator[str]:
    """A page at a time, which pyarrow cannot do."""
    bucket, _, prefix = f"{path}/".partition("/")
    request = {"Bucket": bucket, "Prefix": prefix} | ({} if recursive else {"Delimiter": "/"})
    while True:
        page = with_retries(partial(_s3_page, filesystem, path, request), path)
        keys = (item["Key"] for item in page.get("Contents", ()))
        yield from (key[len(prefix) :] for key in keys if not key.endswith("/"))
        if not page.get("IsTruncated"):
            return
        request["ContinuationToken"] = page["NextContinuationToken"]


def _s3_page(filesystem: fs.FileSystem, path: str, request: dict[str, str]) -> dict[str, Any]:
    with s3_client(filesystem, path) as client:
        return client.list_objects_v2(**request)
