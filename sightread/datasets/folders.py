"""Label files in a folder or a zip, and the photos that they belong to."""

import re
import zipfile
from collections.abc import Iterator
from pathlib import Path, PurePosixPath

from sightread.datasets.polygon_files import Format, parse_labels
from sightread.datasets.scenes import Label, Scene
from sightread.errors import UsageError
from sightread.images import load_photos
from sightread.sources import PHOTO_SUFFIXES, Folder, is_hidden
from sightread.textfiles import decode_text

ICDAR_PREFIX = re.compile(r"^(gt|res)_")


def photo_key(name: str) -> str:
    """What a photo's name and its label file's name have in common: `a/img_1`."""
    path = PurePosixPath(name)
    if path.suffix.lower() == ".txt":
        path = path.with_name(ICDAR_PREFIX.sub("", path.stem))
    if path.suffix.lower() in PHOTO_SUFFIXES:
        path = path.with_suffix("")
    return "/".join(part for part in path.parts if part not in ("images", "labels"))


def _text_files(source: Path) -> Iterator[tuple[str, bytes]]:
    def wanted(name: str) -> bool:
        return name.lower().endswith(".txt") and not is_hidden(PurePosixPath(name))

    if source.is_dir():
        names = sorted(path.relative_to(source).as_posix() for path in source.rglob("*"))
        yield from ((name, (source / name).read_bytes()) for name in filter(wanted, names))
    elif zipfile.is_zipfile(source):
        with zipfile.ZipFile(source) as archive:
            yield from ((name, archive.read(name)) for name in filter(wanted, archive.namelist()))
    elif not source.exists():
        raise UsageError(f"{source} does not exist. Check the path.")
    elif wanted(source.name):
        yield source.name, source.read_bytes()


def read_labels(source: Path, need_text: bool = True) -> dict[str, list[Label]]:
    """By `photo_key`. Files named gt_… or res_… are ICDAR 2015's; others hold plain polygons."""
    labels, origins = {}, dict[str, str]()
    for name, content in _text_files(source):
        key, where = photo_key(name), str(source if source.name == name else source / name)
        if key in origins:
            raise UsageError(f"{origins[key]} and {where} label the same photo. Remove one.")
        form: Format = "icdar2015" if ICDAR_PREFIX.match(PurePosixPath(name).name) else "polygons"
        labels[key], origins[key] = (
            parse_labels(decode_text(content, where), form, where, need_text),
            where,
        )
    if not labels:
        raise UsageError(f"{source} holds no .txt label files.")
    return labels


def read_scenes(folder: Path) -> dict[str, Scene]:
    """Every photo of a dataset, decoded, with its labels."""
    labels = read_labels(folder)
    photos = {photo_key(name): folder / name for name in Folder.open(folder).photos()}
    for key in sorted(photos.keys() ^ labels.keys())[:1]:
        lacking = "label file" if key in photos else "photo"
        raise UsageError(f"{key} in {folder} has no {lacking}.")
    decoded = zip(photos, load_photos(photos.values()), strict=True)
    return {key: Scene(photo, labels[key]) for key, photo in decoded}
