"""The label files in a folder, a zip or a single file."""

import logging
import posixpath
import zipfile
from collections.abc import Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from io import BytesIO
from pathlib import Path, PurePosixPath

from sightread.datasets.entries import DONT_CARE, LabelEntry
from sightread.datasets.formats import LabelFile, parse_file
from sightread.datasets.names import labelled_twice
from sightread.datasets.names import photo_key as photo_key
from sightread.datasets.scenes import Label
from sightread.errors import UsageError, first_line
from sightread.storage.file_kinds import is_hidden
from sightread.storage.files import Folder, StoredFile

log = logging.getLogger(__name__)
LABEL_SUFFIXES = (".txt", ".xml", ".json")
UNFINISHED = "_UNFINISHED"  # lies in an export until its last file is written


def _wanted(names: list[str], source: str | Path) -> list[str]:
    if any(posixpath.basename(name) == UNFINISHED for name in names):
        raise UsageError(f"{source} holds an unfinished export. Delete it and export again.")
    return [
        name
        for name in names
        if name.lower().endswith(LABEL_SUFFIXES) and not is_hidden(PurePosixPath(name))
    ]


def _contents(source: str | Path) -> Iterator[tuple[str, bytes, str]]:
    """Each file's name within the source, its content, and its name for messages."""
    if not (place := Folder.at(source)).is_file():
        folder = Folder.open(source)
        names = _wanted(folder.files(), source)
        with ThreadPoolExecutor(1 if folder.is_local else 16) as threads:
            contents = threads.map(lambda name: (folder / name).read_bytes(), names)
            yield from zip(names, contents, (f"{folder.uri}/{n}" for n in names), strict=True)
        return
    content = StoredFile(place.filesystem, place.path).read_bytes()
    if not content.startswith(b"PK"):
        name = posixpath.basename(place.path)
        yield from ((name, content, place.uri) for name in _wanted([name], source))
        return
    try:
        with zipfile.ZipFile(BytesIO(content)) as archive:
            for name in _wanted(archive.namelist(), source):
                yield name.replace("\\", "/"), archive.read(name), f"{place.uri}/{name}"
    except (zipfile.BadZipFile, RuntimeError) as error:
        raise UsageError(f"Cannot unzip {source}: {first_line(error)}. Zip it anew.") from error


def read_files(source: str | Path, need_text: bool = True) -> LabelFile:
    """All of the source's labels, as if they were in one file."""
    entries, lists, others = list[LabelEntry](), dict[str, str](), list[str]()
    for name, content, where in _contents(source):
        if not (file := parse_file(name, content, where, need_text)):
            others += [] if name.startswith("_") else [name]
            continue
        # Lists side by side are a dataset's splits, and merging them would train on its test.
        if file.is_list and (first := lists.setdefault(posixpath.dirname(name), name)) != name:
            raise UsageError(f"{source} holds both {first} and {name}. Name the one file to read.")
        entries += file.entries
    if not entries:
        seen = f" ({others[0]} is in none)" if others else ""
        raise UsageError(
            f"{source} holds no labels in a known format{seen}. "
            "Name a folder, a zip, or a .txt, .xml or .json file of labels."
        )
    if others:
        log.info("Passed over files that are not labels: %d, such as %s.", len(others), others[0])
    if need_text:
        _check_texts(entries, source)
    return LabelFile(entries, is_list=bool(lists))


def _check_texts(entries: list[LabelEntry], source: str | Path) -> None:
    """Refuse a label with no text among labels that have one. Warn if none has."""
    blank = next((one for one in entries if any(label.text == "" for label in one.labels)), None)
    if blank and any(label.text for entry in entries for label in entry.labels):
        x, y = next(label.polygon[0] for label in blank.labels if label.text == "")
        raise UsageError(
            f"{blank.where}: the region at {x:.0f},{y:.0f} has no text. "
            f"Write {DONT_CARE} where it cannot be read."
        )
    if blank:
        log.warning("%s has no transcriptions, so only detection can be scored.", source)


def by_key(named: Iterable[tuple[str, LabelEntry]]) -> dict[str, LabelEntry]:
    entries: dict[str, LabelEntry] = {}
    for name, entry in named:
        if (first := entries.setdefault(photo_key(name), entry)) is not entry:
            raise labelled_twice(first, entry)
    return entries


def read_labels(source: str | Path, need_text: bool = True) -> dict[str, list[Label]]:
    """By `photo_key`, as the files state them. `read_truth` also turns them with their photos."""
    entries = by_key((entry.names[0], entry) for entry in read_files(source, need_text).entries)
    return {key: entry.as_stated() for key, entry in entries.items()}
