"""Where the photos are, given where their labels are."""

import posixpath
import re
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path, PurePosixPath

from pyarrow import fs

from sightread.datasets.entries import LabelEntry
from sightread.errors import UsageError
from sightread.storage.file_kinds import PHOTO_SUFFIXES, is_hidden
from sightread.storage.files import Folder, StoredFile
from sightread.storage.photo_folders import photos_in

FOR_LABELS = re.compile(r"(?<![a-z])(labels?|annotations?|gts?)$", re.IGNORECASE)
FOR_PHOTOS = re.compile(r"(?<![a-z])(images?|imgs?|photos?)$", re.IGNORECASE)


def _photos_below(folder: Folder, prefix: str = "") -> dict[str, StoredFile]:
    with suppress(UsageError):  # it has none
        return {prefix + name: folder / name for name in photos_in(folder, quietly=True)}
    return {}


def _parent(place: Folder) -> Folder:
    return Folder(place.filesystem, posixpath.dirname(place.path), posixpath.dirname(place.uri))


def _around(folder: Folder, stem: str, entries: Sequence[LabelEntry]) -> dict[str, StoredFile]:
    """The photos beside a label file. It may lie in a home folder, so few subfolders count."""
    named = {part for entry in entries for part in entry.names[0].split("/")[:-1]}
    photos, children = {}, []
    for info in folder.filesystem.get_file_info(fs.FileSelector(folder.path)):
        if is_hidden(PurePosixPath(info.base_name)):
            continue
        if info.type == fs.FileType.Directory:
            children.append(info.base_name)
        elif PurePosixPath(info.base_name).suffix.lower() in PHOTO_SUFFIXES:
            photos[info.base_name] = folder / info.base_name
    likely = [name for name in children if name in named or f"_{name}_" in f"_{stem}_"]
    for name in sorted(likely or filter(FOR_PHOTOS.search, children)):
        photos |= _photos_below(folder.child(name), f"{name}/")
    return photos


def photos_near(source: str | Path, entries: Sequence[LabelEntry]) -> dict[str, StoredFile]:
    """The photos by name, from among the labels or a sister folder such as `train_images`."""
    place = Folder.at(source)
    above, name = _parent(place), PurePosixPath(place.path)
    if not place.is_file():
        sister, renamed = FOR_LABELS.subn("images", name.name)
        return _photos_below(place) or (_photos_below(above.child(sister)) if renamed else {})
    photos = _around(above, name.stem, entries)
    if not photos and FOR_LABELS.search(name.parent.name):
        return _around(_parent(above), name.stem, entries)
    return photos
