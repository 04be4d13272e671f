"""List the files below a folder as a stream, since their names may not fit in memory."""

import logging
import os
from collections.abc import Iterator
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any

from sightread.storage.retries import with_retries

if TYPE_CHECKING:
    from pyarrow import fs

log = logging.getLogger(__name__)
Listed = tuple[str, str | None]  # a name, and its stamp if that is known


def legible_name(name: str) -> str:
    """Escape the bytes of a file name that are not UTF-8, which no record could hold."""
    return os.fsencode(name).decode(errors="backslashreplace")


def bucket_stamp(size: int, modified: float) -> str:
    return f"{size} {int(modified)}"


def walk(filesystem: "fs.FileSystem | None", path: str, recursive: bool = True) -> Iterator[str]:
    """Names relative to `path`, in no order. A folder that does not exist has none."""
    return (name for name, _ in walk_with_stamps(filesystem, path, recursive))


def walk_with_stamps(
    filesystem: "fs.FileSystem | None", path: str, recursive: bool = True
) -> Iterator[Listed]:
    """Like `walk`, with each file's stamp where the listing gives it for free."""
    if filesystem is None or filesystem.type_name == "local":
        return ((legible_name(name), None) for name in _on_disk(path, recursive))
    if filesystem.type_name == "s3":
        return _in_s3(filesystem, path, recursive)

    from pyarrow import fs

    selector = fs.FileSelector(path, allow_not_found=True, recursive=recursive)
    found = with_retries(lambda: filesystem.get_file_info(selector), path)
    return (
        (info.path[len(path) :].lstrip("/"), bucket_stamp(info.size, (info.mtime_ns or 0) // 10**9))
        for info in found
        if info.is_file
    )


def _on_disk(folder: str, recursive: bool, above: tuple[Path, ...] = ()) -> Iterator[str]:
    """A broken link, or one to itself, is listed as a file, so that it is reported."""
    if not os.path.isdir(folder):  # noqa: PTH112 (never raises)
        return
    above = (*above, Path(folder).resolve())
    with os.scandir(folder) as entries:
        for entry in entries:
            is_link = entry.is_symlink()
            if not (os.path.isdir(entry) if is_link else entry.is_dir()):  # noqa: PTH112
                if is_link or entry.is_file():
                    yield entry.name
            elif recursive and (not is_link or _is_followed(Path(entry), above)):
                inner = _on_disk(entry.path, recursive, above)
                yield from (f"{entry.name}/{name}" for name in inner)


def _is_followed(link: Path, above: tuple[Path, ...]) -> bool:
    """A link to a folder is followed unless it leads up, to a folder that holds the link."""
    target, name = link.resolve(), legible_name(str(link))
    if any(folder.is_relative_to(target) for folder in above):
        log.info("Passed over the link %s, which leads to a folder above it.", name)
        return False
    if not any(target.is_relative_to(folder) for folder in above):
        log.info("Following the link %s to %s.", name, legible_name(str(target)))
    return True


def _in_s3(filesystem: "fs.FileSystem", path: str, recursive: bool) -> Iterator[Listed]:
    """A page at a time, which pyarrow cannot do."""
    bucket, _, prefix = f"{path}/".partition("/")
    request = {"Bucket": bucket, "Prefix": prefix} | ({} if recursive else {"Delimiter": "/"})
    while True:
        page = with_retries(partial(_s3_page, filesystem, path, request), path)
        for item in page.get("Contents", ()):
            if not item["Key"].endswith("/"):
                stamp = bucket_stamp(item["Size"], item["LastModified"].timestamp())
                yield item["Key"][len(prefix) :], stamp
        if not page.get("IsTruncated"):
            return
        request["ContinuationToken"] = page["NextContinuationToken"]


def _s3_page(filesystem: "fs.FileSystem", path: str, request: dict[str, str]) -> dict[str, Any]:
    from sightread.storage.s3 import s3_client

    with s3_client(filesystem, path) as client:
        return client.list_objects_v2(**request)
