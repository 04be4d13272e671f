"""The photos that results were made from."""

import posixpath
from dataclasses import dataclass
from pathlib import Path

from sightread.errors import PhotoError
from sightread.images import DEFAULT_LIMITS, Limits, read_file
from sightread.sources import Folder, StoredFile


@dataclass(frozen=True)
class Photos:
    folder: Folder | None  # without one, a name is a path on this machine, as `spot` prints it
    limits: Limits = DEFAULT_LIMITS

    def file(self, name: str) -> StoredFile:
        """With a folder, only ever a file inside it."""
        if "\0" in name or (self.folder is None and not Path(name).is_file()):
            raise PhotoError("there is no such file")
        if self.folder is None:
            return Folder.at(Path(name).absolute().parent) / Path(name).name
        parts = [part for part in posixpath.normpath(name).split("/") if part not in ("", "..")]
        own, is_rooted = posixpath.basename(self.folder.path), name.startswith("/") or "://" in name
        for start in range(len(parts)):
            # A name may begin with the way to the folder, or to where the photos once were.
            file = self.folder / "/".join(parts[start:])
            if (is_rooted or not start or parts[start - 1] == own) and file.exists():
                return file
        raise PhotoError(f"it is not in {self.folder.uri}")

    def content(self, name: str) -> bytes:
        """Every export gets a photo's bytes here."""
        try:
            return read_file(self.file(name), self.limits)
        except OSError as error:
            raise PhotoError(f"its name cannot be looked up: {error}") from error
