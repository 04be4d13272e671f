"""An export's folder: new, written by one export, and marked as unfinished until the end."""

import json
import logging
import tempfile
from collections import Counter, deque
from collections.abc import Iterator, Mapping
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import ExitStack, contextmanager
from pathlib import Path, PurePosixPath
from typing import IO, Any

from pyarrow import fs

from sightread.datasets.folders import UNFINISHED
from sightread.errors import UsageError
from sightread.exporting.file_names import FileNames
from sightread.storage.file_kinds import is_hidden
from sightread.storage.files import Folder

log = logging.getLogger(__name__)
SUMMARY, NOTES = "_export.json", "_notes.jsonl"
UPLOADS = 16


class Destination:
    def __init__(self, folder: Folder, cleanup: ExitStack) -> None:
        self.folder, self.cleanup = folder, cleanup
        self.names = cleanup.enter_context(FileNames())
        self.threads = cleanup.enter_context(ThreadPoolExecutor(UPLOADS))
        self.uploads = deque[Future[None]]()
        self.streams: dict[str, IO[str]] = {}
        self.losses = Counter[str]()

    def write(self, name: str, content: bytes) -> None:
        if self.folder.is_local:
            path = Path(self.folder.path, name)
            path.parent.mkdir(parents=True, exist_ok=True)
            with path.open("xb") as file:
                file.write(content)
            return
        self.uploads.append(self.threads.submit((self.folder / name).write_bytes, content))
        if len(self.uploads) > 4 * UPLOADS:
            self.uploads.popleft().result()

    def name_for(self, photo: str, pattern: str) -> str:
        """A name of its own inside the folder, by a pattern such as `gt_{stem}.txt`."""
        name, is_plain = self.names.take(photo, pattern)
        if not is_plain:
            self.note("Photos whose file has a shortened or numbered name", photo, file=name)
        return name

    def spool(self) -> IO[str]:
        """A temporary text file, which is deleted when the export ends."""
        place = self.folder.path if self.folder.is_local else None
        return self.cleanup.enter_context(
            tempfile.NamedTemporaryFile(
                "w+", encoding="utf-8", newline="", dir=place, prefix="_partial-"
            )
        )

    def stream(self, name: str) -> IO[str]:
        """A file that grows with the export, and gets its name only when that is complete."""
        if name not in self.streams:
            self.streams[name] = self.spool()
        return self.streams[name]

    def note(self, what: str, photo: str, count: int = 1, **details: str) -> None:
        """Count and log something that the export changed or left out."""
        if count:
            self.losses[what] += count
            line = {"image": photo, "what": what, "count": count, **details}
            self.stream(NOTES).write(json.dumps(line, ensure_ascii=False) + "\n")

    def finish(self, summary: Mapping[str, Any]) -> None:
        for upload in self.uploads:
            upload.result()
        for name, stream in self.streams.items():
            stream.flush()
            self._publish(stream.name, name)
        content = json.dumps({**summary, "notes": self.losses}, indent=2)
        (self.folder / SUMMARY).write_bytes(content.encode())
        for what, count in self.losses.items():
            log.warning("%s: %d.", what, count)
        if self.losses:
            log.info("%s/%s names the photos.", self.folder.uri, NOTES)

    def _publish(self, spooled: str, name: str) -> None:
        # A copy, since a temporary file is private to its owner. Locally it is then renamed.
        final = f"{self.folder.path}/{name}"
        first = f"{self.folder.path}/_partial-{name}" if self.folder.is_local else final
        fs.copy_files(
            spooled,
            first,
            source_filesystem=fs.LocalFileSystem(),
            destination_filesystem=self.folder.filesystem,
        )
        if first != final:
            Path(first).rename(final)


def check_unused(folder: Folder, own: str = "") -> None:
    if folder.is_file():
        raise UsageError(f"{folder.uri} is a file. Name a new or empty folder.")
    listing = folder.filesystem.get_file_info(fs.FileSelector(folder.path, allow_not_found=True))
    found = {one.base_name for one in listing if not is_hidden(PurePosixPath(one.base_name))}
    if found := found - {own}:
        held = "an unfinished export" if UNFINISHED in found else "other files"
        raise UsageError(f"{folder.uri} holds {held}. Name a new or empty folder.")


@contextmanager
def destination(folder: Folder) -> Iterator[Destination]:
    check_unused(folder)
    if folder.is_local:
        Path(folder.path).mkdir(parents=True, exist_ok=True)
        Path(folder.path, UNFINISHED).touch(exist_ok=False)  # of two exports, one fails here
    else:
        (folder / UNFINISHED).write_bytes(b"")
    check_unused(folder, own=UNFINISHED)
    with ExitStack() as cleanup:
        yield Destination(folder, cleanup)
    folder.filesystem.delete_file((folder / UNFINISHED).path)
