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
NEWEST_FORMAT = 2  # of jobs; every other kind of folder is still of format 1
# Whether a setting has its default value. That is what a manifest means by not naming it.
IsDefault = Callable[[str, Any], bool]


def read_manifest(folder: Folder) -> dict[str, Any] | None:
    if not (folder / MANIFEST).exists():
        return None
    try:
        manifest: dict[str, Any] = json.loads((folder / MANIFEST).read_bytes())
        newer = manifest["format_version"] > NEWEST_FORMAT
    except (ValueError, KeyError, TypeError) as error:
        raise SightreadError(
            f"{folder.uri}/{MANIFEST} is damaged. Restore it, or use a new folder."
        ) from error
    if newer:
        raise SightreadError(f"{folder.uri} was written by a newer sightread. Upgrade to open it.")
    return manifest


def write_manifest(
    folder: Folder, kind: str, settings: Mapping[str, Any], format_version: int = 1, **more: object
) -> None:
    manifest = {
        "format_version": format_version,
        "made_by": f"sightread {version('sightread')}",
        "kind": kind,
        "settings": settings,
    }
    (folder / MANIFEST).write_bytes(json.dumps(manifest | more, indent=2).encode())


def differences(
    stored: Mapping[str, Any], wanted: Mapping[str, Any], is_default: IsDefault | None = None
) -> list[str]:
    """Each difference in words. Without `is_default`, only the keys of both are compared."""
    wanted = json.loads(json.dumps(wanted))

    def differs(key: str) -> bool:
        if key in stored and key in wanted:
            return bool(stored[key] != wanted[key])
        return is_default is not None and not is_default(key, stored.get(key, wanted.get(key)))

    def shown(settings: Mapping[str, Any], key: str) -> str:
        return json.dumps(settings[key]) if key in settings else "not set"

    return [
        f"{key} was {shown(stored, key)} and is now {shown(wanted, key)}"
        for key in filter(differs, {**wanted, **stored})
    ]


def check(
    folder: Folder, kind: str, settings: Mapping[str, Any], is_default: IsDefault | None = None
) -> bool:
    """Whether the folder holds this same work already. If it holds any other, that is an error."""
    manifest = read_manifest(folder)
    if manifest is None:
        check_empty(folder)
        return False
    stored = {"kind": manifest["kind"], **manifest["settings"]}
    if found := differences(stored, {"kind": kind, **settings}, is_default):
        raise made_differently(folder, found, "Use the same settings, or a new folder.")
    return True


def made_differently(folder: Folder, found: list[str], mend: str) -> UsageError:
    return UsageError(f"{folder.uri} was made differently: {'; '.join(found)}. {mend}")


def check_empty(folder: Folder) -> None:
    if folder.is_file():
        raise UsageError(f"{folder.uri} is a file. Name a folder.")
    if not all(map(is_hidden, folder.walk())):
        raise UsageError(f"{folder.uri} holds other files. Name a new or empty folder.")


@contextmanager
def claim(
    folder: Folder, kind: str, settings: Mapping[str, Any], is_default: IsDefault | None = None
) -> Iterator[Callable[[], None]]:
    """Start work in a new folder, or go on with the same work in an old one, as its only writer."""
    check(folder, kind, settings, is_default)
    with only_writer(folder) as verify:
        if not check(folder, kind, settings, is_default):
            write_manifest(folder, kind, settings)
        yield verify
