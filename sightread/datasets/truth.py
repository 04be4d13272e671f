"""Labels to score against, and the photos that they belong to."""

import logging
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from pathlib import Path

from sightread.datasets.entries import LabelEntry
from sightread.datasets.folders import by_key, read_files
from sightread.datasets.names import match_photos, photo_key
from sightread.datasets.nearby import photos_near
from sightread.datasets.scenes import Label
from sightread.errors import PhotoError
from sightread.imaging.limits import DEFAULT_LIMITS
from sightread.imaging.loading import read_file
from sightread.storage.files import Folder, StoredFile
from sightread.storage.photo_folders import photos_in

log = logging.getLogger(__name__)


def _locate(
    source: str | Path, photos: str | Path | None, need_text: bool
) -> tuple[dict[str, LabelEntry], dict[str, StoredFile]]:
    """The entries and their photos, by the photo's key or, if it is not found, the entry's."""
    entries = read_files(source, need_text).entries
    if photos:
        folder = Folder.open(photos)
        files = {name: folder / name for name in photos_in(folder, quietly=True)}
    else:
        files = photos_near(source, entries)
    names = match_photos(entries, files)
    return (
        by_key((name or one.names[0], one) for name, one in zip(names, entries, strict=True)),
        {photo_key(name): files[name] for name in names if name},
    )


def find_photos(source: str | Path, photos: str | Path | None = None) -> dict[str, StoredFile]:
    """The labelled photos by `read_truth`'s keys, from the folder `photos` or near the labels."""
    return _locate(source, photos, need_text=False)[1]


def read_truth(
    source: str | Path, photos: str | Path | None = None, need_text: bool = True
) -> dict[str, list[Label]]:
    """By `photo_key`, in pixels of the photo as a viewer shows it if the photo can be found."""
    entries, files = _locate(source, photos, need_text)

    def viewed(key: str) -> list[Label] | None:
        with suppress(PhotoError):
            if key in files:
                return entries[key].as_viewed(read_file(files[key], DEFAULT_LIMITS), DEFAULT_LIMITS)
        return None

    with ThreadPoolExecutor(8) as threads:
        found = dict(zip(entries, threads.map(viewed, entries), strict=True))
    if unseen := sum(found[key] is None and one.frame == "stored" for key, one in entries.items()):
        log.info(
            "Photos of %s that are not at hand, and are taken to have no EXIF rotation: %d.",
            source,
            unseen,
        )
    return {key: labels or entries[key].as_stated() for key, labels in found.items()}
