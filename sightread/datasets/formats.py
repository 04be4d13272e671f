"""Tell a label file's format from its content, and read it."""

import posixpath
import re
from collections.abc import Iterable
from dataclasses import dataclass, replace
from pathlib import PurePosixPath
from typing import Any

from sightread.datasets.coco import parse_coco
from sightread.datasets.curved_benchmarks import parse_ctw1500, parse_total_text
from sightread.datasets.entries import LabelEntry
from sightread.datasets.json_fields import load_json
from sightread.datasets.labelme import parse_labelme
from sightread.datasets.labelstudio import parse_labelstudio
from sightread.datasets.names import PREFIX
from sightread.datasets.polygon_files import parse_labels
from sightread.datasets.toolkits import PADDLE_START, parse_mmocr, parse_paddleocr
from sightread.errors import UsageError
from sightread.storage.text_files import decode_text

# What datasets and labelling tools leave beside the labels.
NOTES = re.compile(r"(readme(\.\w+)?|licen[cs]e|filestate|rec_gt|classes)\.txt", re.IGNORECASE)


@dataclass(frozen=True)
class LabelFile:
    entries: list[LabelEntry]
    is_list: bool = False  # made to hold many photos


def parse_file(name: str, content: bytes, where: str, need_text: bool) -> LabelFile | None:
    """None for a file that is not labels. `name` is its path within the dataset."""
    path = PurePosixPath(name)
    if path.suffix.lower() == ".xml":
        labels = parse_ctw1500(content, where)
        return None if labels is None else LabelFile([LabelEntry(_names(path), labels, where)])
    text = decode_text(content, where)
    if path.suffix.lower() == ".json":
        return _from_json(load_json(text, where), path, where)
    if PADDLE_START.search(text) and not re.match(r"\s*([-\d.]+,){6}", text):
        return _listed(parse_paddleocr(text, where), path)
    if text.lstrip().startswith("x:"):
        return LabelFile([LabelEntry(_names(path), parse_total_text(text, where), where)])
    try:
        icdar = path.name.startswith(("gt_", "res_"))
        labels = parse_labels(text, "icdar2015" if icdar else "polygons", where, need_text)
    except UsageError:
        if NOTES.fullmatch(path.name):
            return None
        raise
    return LabelFile([LabelEntry(_names(path), labels, where)])


def _names(path: PurePosixPath) -> tuple[str, ...]:
    """The photo names that a label file may stand for: `a`, then `gt_a`, for `gt_a.txt`."""
    stems = dict.fromkeys([PREFIX.sub("", path.stem), path.stem])
    return tuple(str(path.parent / stem) for stem in stems)


def _listed(entries: Iterable[LabelEntry], path: PurePosixPath) -> LabelFile:
    """Resolve a list's photo names against its own folder, with forward slashes."""
    folder = posixpath.dirname(path)

    def placed(entry: LabelEntry) -> LabelEntry:
        names = (posixpath.join(folder, name.replace("\\", "/")) for name in entry.names)
        return replace(entry, names=tuple(names))

    return LabelFile(list(map(placed, entries)), is_list=True)


def _from_json(document: Any, path: PurePosixPath, where: str) -> LabelFile | None:
    if isinstance(document, list):
        first = document[0] if document and isinstance(document[0], dict) else {}
        if "annotation_id" in first and "data" not in first:
            raise UsageError(f"{where} is Label Studio's JSON-MIN. Export as JSON instead.")
        return _listed(parse_labelstudio(document, where), path) if "data" in first else None
    keys = document.keys() if isinstance(document, dict) else set()
    if "shapes" in keys or "imagePath" in keys:
        return LabelFile([parse_labelme(document, str(path), where)])
    if "data_list" in keys:
        return _listed(parse_mmocr(document, where), path)
    if "data" in keys and keys & {"annotations", "completions", "predictions"}:
        return replace(_listed(parse_labelstudio([document], where), path), is_list=False)
    if keys >= {"images", "annotations"}:
        return _listed(parse_coco(document, where), path)
    return None
