"""Which photo a label file means, though it may name it from another folder or machine."""

import posixpath
import re
import unicodedata
from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cache
from pathlib import PurePosixPath

from sightread.datasets.entries import LabelEntry
from sightread.errors import UsageError
from sightread.storage.file_kinds import PHOTO_SUFFIXES

PREFIX = re.compile(r"^(gt|res|poly_gt)_")
SPLIT = re.compile(r"(?<![a-z])(train|val|test)(?:ing|id|idation)?(?![a-z])", re.IGNORECASE)
WHOLE = "\0"  # goes before a path's first part, so that an ending with it is the whole path
Parts = tuple[str, ...]
Closeness = tuple[int, int, bool, bool]


@dataclass(frozen=True, eq=False)
class Candidates:
    """The photos that fit an entry equally well."""

    photos: list[str]
    same_suffix: bool = False
    in_several_folders: bool = False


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


def split_of(path: str) -> str | None:
    """The last dataset split that a path names: train, val or test."""
    found = SPLIT.findall(path)
    return found[-1].lower() if found else None


def _of_other_splits(one: str, other: str) -> bool:
    splits = {split_of(posixpath.dirname(name)) for name in (one, other)}
    return len(splits - {None}) > 1


class _Photos:
    """Photos, indexed by each ending of their paths."""

    def __init__(self, photos: Iterable[str], strict: bool) -> None:
        self.strict, self.endings = strict, defaultdict[Parts, list[str]](list)
        for photo in photos:
            parts = (WHOLE, *_parts(photo))
            for start in range(len(parts)):
                self.endings[parts[start:]].append(photo)
        self.candidates = cache(self._candidates)  # many entries may share a base name

    def _candidates(self, ending: Parts, suffix: str) -> Candidates:
        found = self.endings[ending]
        alike = [photo for photo in found if suffix and photo.endswith(suffix)]
        return Candidates(alike or found, bool(alike), len(set(map(_parts, alike or found))) > 1)

    def nearest(self, entry: LabelEntry) -> tuple[Closeness, Candidates]:
        """The photos whose paths end most like the entry's."""
        for rank, name in enumerate(entry.names):
            parts, suffix = _parts(name), PurePosixPath(name).suffix
            for start in range(len(parts)):
                ending = parts[start:]
                usable = [(WHOLE, *ending)] + [ending] * (not (self.strict and start))
                if key := next((key for key in usable if key in self.endings), None):
                    found = self.candidates(key, suffix)
                    return (-rank, len(ending), not start, found.same_suffix), found
        return (0, 0, False, False), Candidates([])


def match_photos(
    entries: Sequence[LabelEntry], photos: Iterable[str], strict: bool = False
) -> list[str | None]:
    """Each entry's photo, or None. An entry that fits two photos equally is an error.

    If `strict`, one path must be the end of the other. Otherwise their folders may differ, as
    those of labels and their photos often do, unless they name different splits.
    """
    nearest = list(map(_Photos(photos, strict).nearest, entries))
    taken: dict[str, int] = {}
    settled = set[Candidates]()
    for index in sorted(range(len(entries)), key=lambda index: nearest[index][0], reverse=True):
        closeness, candidates = nearest[index]
        if candidates in settled:
            continue
        found, entry = candidates.photos, entries[index]
        free = [photo for photo in found if photo not in taken]
        if len(free) < len(found) and candidates.in_several_folders:
            settled.add(candidates)  # the folders matter, so what is left in another is no match
            continue
        if len(free) > 1:
            raise UsageError(
                f"{entry.where} fits both {free[0]} and {free[1]}. "
                "Rename one, or name a folder that holds only one."
            )
        if free and (strict or not _of_other_splits(entry.names[0], free[0])):
            taken[free[0]] = index
        elif (
            not free
            and len(found) == 1
            and nearest[rival := taken[found[0]]][0][:3] == closeness[:3]
        ):
            raise labelled_twice(entries[rival], entry)
    partners = {index: photo for photo, index in taken.items()}
    return [partners.get(index) for index in range(len(entries))]


def labelled_twice(one: LabelEntry, other: LabelEntry) -> UsageError:
    return UsageError(
        f"{one.where} and {other.where} label photos of the same name, {photo_key(one.names[0])}. "
        "Remove or rename one."
    )
