"""COCO JSON, with the `bezier_pts` and `rec` that ABCNet and DeepSolo add."""

import math
from collections.abc import Iterator
from functools import cache
from typing import Annotated, Any

import cv2
import numpy as np
from numpy.typing import ArrayLike
from pydantic import AliasChoices, AliasPath, Field, field_validator

from sightread.core.arrays import Array
from sightread.datasets.entries import LabelEntry
from sightread.datasets.json_fields import (
    Box,
    Fields,
    FlatPoints,
    PhotoName,
    checked,
    corners,
    label_from,
    size_from,
)
from sightread.datasets.scenes import Label
from sightread.errors import UsageError

FIRST_CODE, UNKNOWN, PADDING = 32, 95, 96
SMALL_ALPHABET_PADDING = 37
POINTS_ON_A_CURVE = 8
TEXT_FIELDS = ("text", "transcription", "utf8_string")


@cache
def bezier_basis(count: int) -> Array:
    """count × 4: the weights of a cubic's control points at even steps along it."""
    t = np.linspace(0, 1, count)
    return np.stack([math.comb(3, k) * t**k * (1 - t) ** (3 - k) for k in range(4)], axis=1)


class CocoImage(Fields):
    id: str
    file_name: PhotoName
    width: float | None = None
    height: float | None = None


class Annotation(Fields):
    image_id: str
    segmentation: list[FlatPoints] | None = None
    bezier_pts: Annotated[list[float], Field(min_length=16, max_length=16)] | None = None
    bbox: Box | None = None
    rec: list[Annotated[int, Field(ge=0, le=PADDING)]] | None = None
    text: str | None = Field(
        default=None,
        validation_alias=AliasChoices(
            *TEXT_FIELDS, *(AliasPath("attributes", name) for name in TEXT_FIELDS)
        ),
    )
    iscrowd: bool | None = None
    ignore: bool | None = None

    @field_validator("segmentation", mode="before")
    @classmethod
    def _outlines(cls, value: Any) -> Any:
        if isinstance(value, dict):  # a run-length mask, whose box stands in for it
            return None
        is_flat = isinstance(value, list) and value and not isinstance(value[0], list)
        return [value] if is_flat else value

    def points(self, where: str) -> ArrayLike:
        if self.segmentation and len(self.segmentation) > 1:
            parts = np.concatenate(self.segmentation).astype(np.float32)
            return cv2.convexHull(parts.reshape(-1, 2))
        if self.segmentation:
            return self.segmentation[0]
        if self.bezier_pts:
            return bezier_basis(POINTS_ON_A_CURVE) @ np.reshape(self.bezier_pts, (2, 4, 2))
        if not self.bbox:
            raise UsageError(f"{where} has no segmentation, bezier_pts or bbox. Give it one.")
        x, y, width, height = self.bbox
        return corners(x, y, x + width, y + height)

    def label(self, where: str) -> Label:
        text, ignored = self.text, bool(self.iscrowd or self.ignore)
        if text is None and self.rec is not None:
            codes = [code for code in self.rec if code != PADDING]
            text = "".join("\ufffd" if c == UNKNOWN else chr(FIRST_CODE + c) for c in codes)
            ignored = ignored or not codes
        return label_from(self.points(where), text, ignored)


class Coco(Fields):
    images: list[CocoImage]
    annotations: list[Any]


def parse_coco(document: Any, where: str) -> Iterator[LabelEntry]:
    coco = checked(Coco, document, where)
    labels: dict[str, list[Label]] = {}
    for index, photo in enumerate(coco.images):
        if photo.id in labels:
            raise UsageError(f"{where}, images[{index}]: two images have the id {photo.id}.")
        labels[photo.id] = []
    for index, fields in enumerate(coco.annotations):
        place = f"{where}, annotations[{index}]"
        one = checked(Annotation, fields, place)
        if one.image_id not in labels:
            raise UsageError(f"{place}: no image has the id {one.image_id}. Add it to images.")
        if one.text is None and one.rec and one.rec[-5:] == [SMALL_ALPHABET_PADDING] * 5:
            raise UsageError(f"{place}: rec is in the 37-letter alphabet. Use the 96voc file.")
        labels[one.image_id].append(one.label(place))
    for index, photo in enumerate(coco.images):
        place, size = f"{where}, images[{index}]", size_from(photo.width, photo.height)
        yield LabelEntry((photo.file_name,), labels[photo.id], place, "viewed", size)
