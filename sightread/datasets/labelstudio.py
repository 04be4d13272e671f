"""Label Studio's JSON export: regions in percent of the photo as a browser shows it."""

import logging
import math
import re
from collections.abc import Iterator
from pathlib import PurePosixPath
from typing import Any
from urllib.parse import unquote

import numpy as np
from pydantic import AliasChoices, Field

from sightread.core.arrays import Points
from sightread.datasets.entries import LabelEntry, Size
from sightread.datasets.json_fields import (
    Fields,
    PointList,
    checked,
    corners,
    label_from,
    size_from,
)
from sightread.datasets.scenes import Label
from sightread.errors import UsageError
from sightread.storage.file_kinds import PHOTO_SUFFIXES

log = logging.getLogger(__name__)
LOCAL_FILES = "/data/local-files/?d="
UPLOAD = re.compile(r"/data/upload/(\d+/)?(?P<stored>([0-9a-f]{8}-)?(?P<name>.+))")
OTHER_SHAPES = ("ellipse", "brush", "keypoint", "bitmask", "vector")


class Value(Fields):
    points: PointList | None = None
    x: float | None = None
    y: float | None = None
    width: float | None = None
    height: float | None = None
    rotation: float | None = None
    text: list[str] | str | None = None


class Part(Fields):
    """A region's shape, its class or its text. The parts of one region share an id."""

    id: str | None = None
    type: str = ""
    value: Value = Value()
    original_width: float | None = None
    original_height: float | None = None


class Annotation(Fields):
    result: list[Part]
    was_cancelled: bool | None = None
    ground_truth: bool | None = None


class Task(Fields):
    data: dict[str, Any]
    annotations: list[Annotation] = Field(
        default=[], validation_alias=AliasChoices("annotations", "completions")
    )
    predictions: list[Annotation | int] = Field(default=[])  # an export may hold their ids alone


def _names(data: dict[str, Any], where: str) -> tuple[str, ...]:
    def path(url: str) -> str:
        if LOCAL_FILES in url:
            return unquote(url.partition(LOCAL_FILES)[2])
        return unquote(url.partition("?")[0]) if url.startswith(("http", "/data/")) else url

    paths = {key: path(url) for key, url in data.items() if isinstance(url, str) and url}
    photos = (one for one in paths.values() if PurePosixPath(one).suffix.lower() in PHOTO_SUFFIXES)
    if not (name := paths.get("ocr") or paths.get("image") or next(photos, None)):
        raise UsageError(f"{where}: data names no photo. Put its address in data.image.")
    upload = UPLOAD.search(name)
    found = (upload["name"], upload["stored"]) if upload else (name,)
    return (data["file_name"], *found) if "file_name" in paths else found


def _outline(value: Value, size: Size | None, where: str) -> Points | None:
    scale = np.divide(size or (100, 100), 100)
    if value.points:
        return np.array(value.points) * scale
    if value.x is None or value.y is None or value.width is None or value.height is None:
        return None
    if value.rotation and not size:
        raise UsageError(f"{where} is rotated, so it needs original_width and original_height.")
    # Clockwise about the first corner, in pixels: a percent is not as long in x as in y.
    angle = math.radians(value.rotation or 0)
    turn = np.array([[math.cos(angle), math.sin(angle)], [-math.sin(angle), math.cos(angle)]])
    box = np.reshape(corners(0, 0, value.width, value.height), (4, 2)) * scale
    return box @ turn + scale * (value.x, value.y)


def _labels(parts: list[Part], size: Size | None, where: str) -> list[Label]:
    outlines, texts = dict[str | int, Points](), dict[str | int, str]()
    for index, part in enumerate(parts):
        region, place = part.id or index, f"{where}, result[{index}]"
        if part.type.startswith(OTHER_SHAPES):
            raise UsageError(f"{place}: {part.type} is not read. Draw a polygon or a rectangle.")
        if (outline := _outline(part.value, size, place)) is not None:
            outlines.setdefault(region, outline.round(6))
        elif part.type.startswith(("polygon", "rectangle")):
            raise UsageError(f"{place}: expected points, or x, y, width and height.")
        if text := part.value.text:
            texts.setdefault(region, text if isinstance(text, str) else " ".join(text))
    return [label_from(outline, texts.get(region)) for region, outline in outlines.items()]


def parse_labelstudio(document: list[Any], where: str) -> Iterator[LabelEntry]:
    """Read the tasks' annotations or, in a file that has none at all, their predictions."""
    annotated = any(
        isinstance(task, dict) and (task.get("annotations") or task.get("completions"))
        for task in document
    )
    unfinished = repeated = 0
    for index, fields in enumerate(document):
        task = checked(Task, fields, place := f"{where}, task [{index}]")
        offered = task.annotations if annotated else task.predictions
        done = [one for one in offered if isinstance(one, Annotation) and not one.was_cancelled]
        done = [one for one in done if one.ground_truth] or done
        unfinished, repeated = unfinished + (not done), repeated + (len(done) > 1)
        if done:
            parts = done[-1].result
            sizes = (size_from(part.original_width, part.original_height) for part in parts)
            size = next(filter(None, sizes), None)
            labels = _labels(parts, size, place)
            yield LabelEntry(_names(task.data, place), labels, place, "relative", size)
    if not annotated:
        log.info("%s has no annotations, so its predictions are read.", where)
    if unfinished:
        log.warning("Skipped or unlabelled tasks in %s, which are left out: %d.", where, unfinished)
    if repeated:
        log.warning("Tasks in %s labelled twice or more, whose last is read: %d.", where, repeated)
