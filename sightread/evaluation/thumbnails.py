"""A photo as the report shows it: cut to its text, and small enough to mail."""

import base64
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from sightread.core.arrays import Points
from sightread.errors import PhotoError
from sightread.imaging.loading import load_photo, resized, to_jpeg
from sightread.storage.files import StoredFile

PIXELS = 700_000
MOST_BYTES = 150_000
Box = tuple[int, int, int, int]  # left, top, width and height, in the photo's pixels


def frame(points: Points, shape: float, margin: float) -> Box:
    """Around the points, `shape` times as wide as high, and `margin` times as large as needed."""
    points = points.reshape(-1, 2) if points.size else np.zeros((1, 2))
    low, high = points.min(axis=0), points.max(axis=0)
    height = margin * max((high - low)[0] / shape, (high - low)[1], 16)
    left, top = (low + high - (shape * height, height)) / 2
    return round(left), round(top), round(shape * height), round(height)


@dataclass(frozen=True)
class Thumbnail:
    box: Box
    jpeg: str | None = None  # in base 64
    error: str | None = None  # why there is no picture

    @classmethod
    def of(cls, file: StoredFile | None, polygons: Sequence[Points]) -> "Thumbnail":
        box = frame(np.concatenate([one.reshape(-1, 2) for one in polygons]), 1.5, 1.3)
        if file is None:
            return cls(box, error="it was not found. Name its folder with --photos")
        try:
            photo = load_photo(file)
        except PhotoError as error:
            return cls(box, error=str(error))
        size, extent = np.array(photo.shape[1::-1]), np.array(box[2:])
        extent = np.minimum(extent, size)
        (left, top), (width, height) = np.clip(box[:2], 0, size - extent).tolist(), extent.tolist()
        photo = photo[top : top + height, left : left + width]
        zoom = min((PIXELS / (width * height)) ** 0.5, 4000 / max(width, height), 1)
        while True:
            jpeg = to_jpeg(
                resized(photo, (round(width * zoom) or 1, round(height * zoom) or 1)), 75
            )
            if len(jpeg) <= MOST_BYTES:
                return cls((left, top, width, height), base64.b64encode(jpeg).decode())
            zoom *= 0.8
