"""Label files in a folder or a zip, and which photo each belongs to."""

import re
import zipfile
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path, PurePosixPath

from sightread.datasets.curved_benchmarks import parse_ctw1500, parse_total_text
from sightread.datasets.polygon_files import parse_labels
from sightread.datasets.scenes import Label
from sightread.errors import UsageError
from sightread.sources import PHOTO_SUFFIXES, Folder, is_hidden
from sightread.textfiles import decode_text

PREFIX = re.compile(r"^(gt|res|poly_gt)_")
LABEL_SUFFIXES = (".txt", ".xml")


def photo_key(name: str) -> str:
    """What a photo's name and its label file's name have in common: `a/img_1`."""
    path = PurePosixPath(name)
    stem = path.name
    if path.suffix.lower() in LABEL_SUFFIXES:
        stem = PREFIX.sub("", path.stem)
    if PurePosixPath(stem).suffix.lower() in PHOTO_SUFFIXES:
        stem = PurePosixPath(stem).stem
    return "/".join(
        [*(part for part in path.parent.parts if part not in ("images", "labels")), stem]
    )


def _label_files(source: str | Path) -> Iterator[tuple[str, bytes]]:
    def wanted(name: str) -> bool:
        return name.lower().endswith(LABEL_SUFFIXES) and not is_hidden(PurePosixPath(name))

    if not (path := Path(source)).is_file():
        folder = Folder.open(source)
        names = list(filter(wanted, folder.files()))
        with ThreadPoolExecutor(1 if folder.is_local else 16) as threads:
            yield from zip(
                names, threads.map(lambda name: (folder / name).read_bytes(), names), strict=True
            )
    elif zipfile.is_zipfile(path):
        with zipfile.ZipFile(path) as archive:
            yield from ((name, archive.read(name)) for name in filter(wanted, archive.namelist()))
    elif wanted(path.name):
        yield path.name, path.read_bytes()


def _parse(name: str, content: bytes, where: str, need_text: bool) -> list[Label]:
    if name.lower().endswith(".xml"):
        return parse_ctw1500(content, where)
    text = decode_text(content, where)
    if text.lstrip().startswith("x:"):
        return parse_total_text(text, where)
    icdar = PurePosixPath(name).name.startswith(("gt_", "res_"))
    return parse_labels(text, "icdar2015" if icdar else "polygons", where, need_text)


def read_labels(source: str | Path, need_text: bool = True) -> dict[str, list[Label]]:
    """By `photo_key`."""
    labels, origins = {}, dict[str, str]()
    for name, content in _label_files(source):
        key, where = (
            photo_key(name),
            str(source) if Path(source).name == name else f"{source}/{name}",
        )
        if key in origins:
            raise UsageError(f"{origins[key]} and {where} label the same photo. Remove one.")
        labels[key], origins[key] = _parse(name, content, where, need_text), where
    if not labels:
        raise UsageError(f"{source} holds no .txt or .xml label files.")
    return labels
