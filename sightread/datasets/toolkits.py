"""The label lists of MMOCR and PaddleOCR."""

import re
from collections.abc import Iterator
from typing import Any

from sightread.datasets.entries import LabelEntry
from sightread.datasets.json_fields import (
    Box,
    Fields,
    FlatPoints,
    PhotoName,
    PointList,
    checked,
    corners,
    label_from,
    load_json,
    size_from,
)
from sightread.errors import UsageError
from sightread.storage.text_files import numbered_lines

PADDLE_DONT_CARE = "*"  # besides ###
PADDLE_START = re.compile(r'^[^\n]*\t *"?\[\s*(\{|\]"?\s*$)|\[\{"+(transcription|points)"', re.M)


class MmocrInstance(Fields):
    polygon: FlatPoints | None = None
    bbox: Box | None = None
    text: str | None = None
    ignore: bool | None = None


class MmocrPhoto(Fields):
    img_path: PhotoName
    instances: list[MmocrInstance]
    width: float | None = None
    height: float | None = None


class Mmocr(Fields):
    data_list: list[Any]


def parse_mmocr(document: Any, where: str) -> Iterator[LabelEntry]:
    """Read MMOCR's list, in stored pixels: it loads photos with `color_ignore_orientation`."""
    for index, fields in enumerate(checked(Mmocr, document, where).data_list):
        place, labels = f"{where}, data_list[{index}]", []
        photo = checked(MmocrPhoto, fields, place)
        for number, one in enumerate(photo.instances):
            if not (points := one.polygon or (one.bbox and corners(*one.bbox))):
                raise UsageError(
                    f"{place}, instances[{number}] has no polygon or bbox. "
                    "Use a textdet or textspotting file."
                )
            labels.append(label_from(points, one.text, bool(one.ignore)))
        yield LabelEntry(
            (photo.img_path,), labels, place, "stored", size_from(photo.width, photo.height)
        )


class PaddleInstance(Fields):
    points: PointList
    transcription: str | None
    difficult: bool | None = None


class PaddleLine(Fields):
    path: PhotoName
    instances: list[PaddleInstance]


def _unquoted(cell: str) -> str:
    return cell[1:-1].replace('""', '"') if cell.startswith('"') else cell


def parse_paddleocr(content: str, where: str) -> Iterator[LabelEntry]:
    """Read PaddleOCR's list, in viewed pixels: OpenCV applies EXIF orientation for it."""
    for number, line in numbered_lines(content).items():
        place = f"{where}, line {number}"
        path, tab, instances = line.strip().partition("\t")
        if not tab:
            raise UsageError(f"{place}: expected the photo's path, a tab and a JSON list.")
        if instances.startswith('"'):  # as a spreadsheet saves it
            path, instances = (_unquoted(cell.strip()) for cell in (path, instances))
        # A path may be a JSON list of one, which holds any character.
        name = load_json(path, where, number)[0] if path.startswith('["') else path.strip()
        fields = {"path": name, "instances": load_json(instances, where, number)}
        photo = checked(PaddleLine, fields, place)
        labels = [
            label_from(
                one.points,
                one.transcription,
                one.difficult or one.transcription == PADDLE_DONT_CARE,
            )
            for one in photo.instances
        ]
        yield LabelEntry((photo.path,), labels, place, "viewed")
