"""A folder's record of what made it, which keeps different work from being mixed in it."""

import json
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from importlib.metadata import version
from pathlib import Path, PurePosixPath
from typing import Any

from filelock import FileLock, Timeout

from sightread.errors import SightreadError, UsageError
from sightread.sources import Folder, is_hidden

MANIFEST = "_sightread.json"
FORMAT_VERSION = 1


def read_manifest(folder: Folder) -> dict[str, Any] | None:
    if not (folder / MANIFEST).exists():
        return None
    try:
        manifest: dict[str, Any] = json.loads((folder / MANIFEST).read_bytes())
        newer = manifest["format_version"] > FORMAT_VERSION
    except (ValueError, KeyError, TypeError) as error:
        raise SightreadError(
            f"{folder.uri}/{MANIFEST} is damaged. Restore it, or use a new folder."
        ) from error
    if newer:
        raise SightreadError(f"{folder.uri} was written by a newer sightread. Upgrade to open it.")
    return manifest


def check(folder: Folder, kind: str, settings: Mapping[str, Any]) -> bool:
    """Whether the folder holds this same work already. If it holds any other, that is an error."""
    manifest = read_manifest(folder)
    if manifest is None:
        names = (PurePosixPath(name) for name in folder.files())
        if any(
            not is_hidden(name) and not name.name.startswith(("_lock", "_partial"))
            for name in names
        ):
            raise UsageError(f"{folder.uri} holds other files. Name a new or empty folder.")
        return False
    stored, wanted = {"kind": manifest["kind"], **manifest["settings"]}, {"kind": kind, **settings}
    # A key that only one side has is a setting that another release added.
    differences = [
        f"{key} was {json.dumps(stored[key])} and is now {json.dumps(value)}"
        for key, value in json.loads(json.dumps(wanted)).items()
        if stored.get(key, value) != value
    ]
    if differences:
        raise UsageError(
            f"{folder.uri} was made differently: {'; '.join(differences)}. "
            "Use the same settings, or a new folder."
        )
    return True


@contextmanager
def claim(folder: Folder, kind: str, settings: Mapping[str, Any]) -> Iterator[None]:
    """Start work in a new folder, or go on with the same work in an old one."""
    if folder.is_local and Path(folder.path).is_file():
        raise UsageError(f"{folder.uri} is a file. Name a folder.")
    check(folder, kind, settings)
    with _only_writer(folder):
        if not check(folder, kind, settings):
            manifest = {
                "format_version": FORMAT_VERSION,
                "made_by": f"sightread {version('sightread')}",
                "kind": kind,
                "settings": settings,
            }
            (folder / MANIFEST).write_bytes(json.dumps(manifest, indent=2).encode())
        yield


@contextmanager
def _only_writer(folder: Folder) -> Iterator[None]:
    """The system frees the lock when its holder dies. Buckets have no such lock."""
    if not folder.is_local:
        yield
        return
    try:
        lock = FileLock(Path(folder.path, "_lock")).acquire(timeout=2)
    except Timeout as error:
        raise SightreadError(
            f"Another job is writing to {folder.uri}. Wait for it to end."
        ) from error
    with lock:
        for partial in Path(folder.path).glob("_partial-*"):
            partial.unlink()
        yield
