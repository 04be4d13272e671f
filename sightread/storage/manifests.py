"""A folder's record of what made it, which keeps different work from being mixed in it."""

import json
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from importlib.metadata import version
from typing import Any

from sightread.errors import SightreadError, UsageError
from sightread.storage.file_kinds import is_hidden
from sightread.storage.files import Folder
from sightread.storage.locks import only_writer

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
        if not all(map(is_hidden, folder.walk())):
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
def claim(folder: Folder, kind: str, settings: Mapping[str, Any]) -> Iterator[Callable[[], None]]:
    """Start work in a new folder, or go on with the same work in an old one, as its only writer."""
    if folder.is_file():
        raise UsageError(f"{folder.uri} is a file. Name a folder.")
    check(folder, kind, settings)
    with only_writer(folder) as verify:
        if not check(folder, kind, settings):
            manifest = {
                "format_version": FORMAT_VERSION,
                "made_by": f"sightread {version('sightread')}",
                "kind": kind,
                "settings": settings,
            }
            (folder / MANIFEST).write_bytes(json.dumps(manifest, indent=2).encode())
        yield verify
