"""LabelMe's JSON, one file a photo. LabelMe applies EXIF orientation."""

from pathlib import PurePosixPath, PureWindowsPath
from typing import Any, Literal

import numpy as np

from sightread.datasets.entries import LabelEntry
from sightread.datasets.json_fields import (
    Fields,
    PointList,
    checked,
    corners,
    label_from,
    size_from,
)
from sightread.datasets.scenes import Label

Kind = Literal["polygon", "rectangle", "oriented_rectangle", "rotation", "quadrilateral"]


class Shape(Fields):
    label: str | None
    points: PointList
    shape_type: Kind | None = None
    description: str | None = None
    difficult: bool | None = None

    def as_label(self) -> Label:
        points = np.array(self.points)
        if self.shape_type == "rectangle":  # two corners, dragged in any direction
            points = np.array(corners(*points.min(axis=0), *points.max(axis=0)))
        # X-AnyLabeling calls every shape "text", and keeps the reading in its description.
        text = self.description if self.label == "text" and self.description else self.label
        return label_from(points, text, bool(self.difficult))


class LabelMe(Fields):
    shapes: list[Shape]
    imagePath: str | None = None
    imageWidth: float | None = None
    imageHeight: float | None = None


def parse_labelme(document: Any, name: str, where: str) -> LabelEntry:
    fields, own = checked(LabelMe, document, where), PurePosixPath(name).with_suffix("")
    # imagePath is often from another machine, so only its last part is trusted.
    stated = PureWindowsPath(fields.imagePath or "").name or own.name
    return LabelEntry(
        (str(own.parent / stated), str(own)),
        [shape.as_label() for shape in fields.shapes],
        where,
        "viewed",
        size_from(fields.imageWidth, fields.imageHeight),
    )
