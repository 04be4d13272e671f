"""A file name for each photo, though photos' names may be paths, URIs, or nearly alike."""

import itertools
import posixpath
import re
import sqlite3
import unicodedata

from sightread.storage.file_kinds import PHOTO_SUFFIXES

# What Windows forbids, and what would hide a file or pass for an export's own.
UNSAFE = re.compile(r'[\x00-\x1f<>:"|?*]|^\.|^_(?=_MACOSX|UNFINISHED|export\b|notes\b|partial-)')
DEVICE = re.compile(r"(con|prn|aux|nul|com\d|lpt\d)(?=\.|$)", re.IGNORECASE)
LONGEST_PART, LONGEST_FOLDER = 200, 500  # bytes


def _safe(part: str) -> str:
    part = UNSAFE.sub("-", f"-{part}" if DEVICE.match(part) else part)
    return part.encode()[-LONGEST_PART:].decode(errors="ignore").lstrip(".") or "-"


class FileNames:
    """Names are remembered on disk, so that memory does not grow with the photos."""

    def __init__(self) -> None:
        self.taken = sqlite3.connect("")
        self.taken.execute("CREATE TABLE names (name TEXT PRIMARY KEY, uses INT) WITHOUT ROWID")

    def __enter__(self) -> "FileNames":
        return self

    def __exit__(self, *_: object) -> None:
        self.taken.close()

    def _uses(self, name: str) -> int:
        """Count one more use of a name, ignoring case and Unicode form as some disks do."""
        folded = unicodedata.normalize("NFC", name).casefold()
        row = self.taken.execute("SELECT uses FROM names WHERE name = ?", (folded,)).fetchone()
        uses = row[0] + 1 if row else 1
        self.taken.execute("REPLACE INTO names VALUES (?, ?)", (folded, uses))
        return uses

    def take(self, photo: str, pattern: str) -> tuple[str, bool]:
        """A relative path that nothing else has, and whether it is what the pattern asks for."""
        parts = re.split(r"[/\\]", photo.split("://")[-1])
        given = [part for part in parts if part not in ("", ".", "..")] or [""]
        *folders, name = map(_safe, given)
        # Files end in the pattern's suffix and folders never do, so the two cannot clash.
        ending = posixpath.splitext(pattern)[1]
        folders = [f"{part}-" if part.lower().endswith(ending) else part for part in folders]
        while len("/".join(folders).encode()) > LONGEST_FOLDER:
            del folders[0]
        stem, suffix = posixpath.splitext(name)
        stem = stem if suffix.lower() in PHOTO_SUFFIXES else name

        def path(stem: str, name: str) -> str:
            return "/".join([*folders, pattern.format(stem=stem, name=name)])

        wanted = path(stem, name)
        if (uses := self._uses(wanted)) == 1:
            return wanted, [*folders, name] == given
        numbered = (f"{name}~{number}" for number in itertools.count(uses))
        others = (path(one, one) for one in itertools.chain([name] * (stem != name), numbered))
        return next(other for other in others if self._uses(other) == 1), False
