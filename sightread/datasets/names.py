"""Which photo a label file means, though it may name it from another folder or machine."""

import re
import unicodedata
from collections import defaultdict
from collections.abc import Iterable, Sequence
from pathlib import PurePosixPath

from sightread.datasets.entries import LabelEntry
from sightread.errors import UsageError
from sightread.storage.file_kinds import PHOTO_SUFFIXES

PREFIX = re.compile(r"^(gt|res|poly_gt)_")
Parts = tuple[str, ...]
Closeness = tuple[int, int, bool, bool]


def photo_key(name: str) -> str:
    """What a photo's name and its label file's name have in common: `a/img_1`."""
    path = PurePosixPath(name)
    stem = path.name
    if path.suffix.lower() in (".txt", ".xml"):
        stem = PREFIX.sub("", path.stem)
    if PurePosixPath(stem).suffix.lower() in PHOTO_SUFFIXES:
        stem = PurePosixPath(stem).stem
    return "/".join(
        [*(part for part in path.parent.parts if part not in ("images", "labels")), stem]
    )


def _parts(name: str) -> Parts:
    """The path components of a name's key, in NFC, since macOS decomposes accents."""
    return tuple(photo_key(unicodedata.normalize("NFC", name).replace("\\", "/")).split("/"))


def _nearest(entry: LabelEntry, endings: dict[Parts, list[str]]) -> tuple[Closeness, list[str]]:
    """The photos whose paths end most like the entry's."""
    for rank, name in enumerate(entry.names):
        parts, suffix = _parts(name), PurePosixPath(name).suffix
        for start in range(len(parts)):
            if found := endings.get(ending := parts[start:]):
                found = endings.get(("", *ending), found)
                alike = [photo for photo in found if suffix and photo.endswith(suffix)]
                return (-rank, len(ending), not start, bool(alike)), alike or found
    return (0, 0, False, False), []


def match_photos(entries: Sequence[LabelEntry], photos: Iterable[str]) -> list[str | None]:
    """Each entry's photo, or None. An entry that fits two photos equally is an error."""
    endings = defaultdict[Parts, list[str]](list)
    for photo in photos:
        parts = ("", *_parts(photo))  # the empty part marks a whole path
        for start in range(len(parts)):
            endings[parts[start:]].append(photo)
    nearest = [_nearest(entry, endings) for entry in entries]
    taken: dict[str, int] = {}
    for index in sorted(range(len(entries)), key=lambda index: nearest[index][0], reverse=True):
        closeness, found = nearest[index]
        free = [photo for photo in found if photo not in taken]
        if len(free) < len(found) and len(set(map(_parts, found))) > 1:
            free = []  # here the folders matter, so what is left over in another is no match
        if len(free) > 1:
            raise UsageError(
                f"{entries[index].where} fits both {free[0]} and {free[1]}. "
                "Rename one, or name a folder that holds only one."
            )
        if free:
            taken[free[0]] = index
        elif len(found) == 1 and nearest[rival := taken[found[0]]][0][:3] == closeness[:3]:
            raise labelled_twice(entries[rival], entries[index])
    partners = {index: photo for photo, index in taken.items()}
    return [partners.get(index) for index in range(len(entries))]


def labelled_twice(one: LabelEntry, other: LabelEntry) -> UsageError:
    return UsageError(
        f"{one.where} and {other.where} label photos of the same name, {photo_key(one.names[0])}. "
        "Remove or rename one."
    )
