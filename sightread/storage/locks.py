"""One writer for a folder. A writer that died never blocks the next."""

import threading
import time
import uuid
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager, suppress
from itertools import count
from pathlib import Path

from filelock import FileLock, Timeout

from sightread.errors import SightreadError
from sightread.storage.files import Folder

LOCK = "_lock"
BEAT_SECONDS = 2.0
SILENT_BEATS = 5  # after which the holder counts as dead


def only_writer(folder: Folder) -> AbstractContextManager[Callable[[], None]]:
    """Yields a function that raises if the folder has passed to another writer."""
    return _file_lock(folder) if folder.is_local else _lease(folder)


def _taken(folder: Folder) -> SightreadError:
    return SightreadError(f"Another job is writing to {folder.uri}. Wait for it to end.")


@contextmanager
def _file_lock(folder: Folder) -> Iterator[Callable[[], None]]:
    """Lock a folder on a disk. The system frees the lock when its holder dies."""
    try:
        lock = FileLock(Path(folder.path, LOCK)).acquire(timeout=2)
    except Timeout as error:
        raise _taken(folder) from error
    with lock:
        for partial in Path(folder.path).glob("_partial-*"):
            partial.unlink()
        yield lambda: None


@contextmanager
def _lease(folder: Folder) -> Iterator[Callable[[], None]]:
    """Lock a folder in a bucket, by rewriting an object every few seconds. It needs no clocks."""
    file, owner, ended = folder / LOCK, uuid.uuid4().hex, threading.Event()

    def read() -> str:
        try:
            return file.read_bytes().decode()
        except FileNotFoundError:
            return ""

    def verify() -> None:
        if not read().startswith(owner):
            raise _taken(folder)

    def beat() -> None:
        with suppress(SightreadError, OSError):  # the holder meets it too, at its next write
            for number in count(1):
                if ended.wait(BEAT_SECONDS):
                    return
                verify()
                file.write_bytes(f"{owner} {number}".encode())

    if last := read():
        for _ in range(SILENT_BEATS):
            time.sleep(BEAT_SECONDS)
            if read() not in (last, ""):
                raise _taken(folder)
    file.write_bytes(f"{owner} 0".encode())
    time.sleep(BEAT_SECONDS / 4)  # of two that start together, the later write stays
    verify()
    beating = threading.Thread(target=beat, daemon=True)
    beating.start()
    try:
        yield verify
    finally:
        ended.set()
        beating.join(BEAT_SECONDS)
        with suppress(OSError):  # at once or not at all, since a stale lease only costs a wait
            with file.filesystem.open_input_stream(file.path) as stream:
                held = stream.read().startswith(owner.encode())
            if held:
                file.filesystem.delete_file(file.path)
