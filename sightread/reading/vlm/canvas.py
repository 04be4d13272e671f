"""The crops that a vision-language model is shown."""

import cv2
import numpy as np

from sightread.core.arrays import Array, Pixels, Points
from sightread.geometry.fitting import as_ribbon
from sightread.geometry.ribbons import extent, pad, straighten
from sightread.reading.vlm.settings import VlmSettings

STRIP_HEIGHT = 0.14  # of the canvas, at most: enlarged further, blurred text reads worse


def canvas_transform(polygon: Points, size: int, padding: int) -> Array:
    """2 × 3, from photo to canvas: the padded polygon's box, centred and as large as fits."""
    low, high = polygon.min(axis=0) - padding, polygon.max(axis=0) + padding
    zoom = size / max(float((high - low).max()), 1)
    return np.column_stack([np.eye(2) * zoom, size / 2 - zoom * (low + high) / 2])


def masked_canvas(photo: Pixels, polygon: Points, size: int, padding: int) -> Pixels:
    """size × size × 3: what lies within `padding` pixels of the polygon, on white."""
    transform = canvas_transform(polygon, size, padding)
    zoom, shift = transform[0, 0], transform[:, 2]
    limit = np.array(photo.shape[1::-1])
    x0, y0 = low = np.clip(polygon.min(axis=0) - padding, 0, limit - 1).astype(int)
    x1, y1 = high = np.clip(np.ceil(polygon.max(axis=0) + padding), low + 1, limit).astype(int)
    left, top = corner = np.clip(np.round(low * zoom + shift), 0, size - 1).astype(int)
    right, bottom = np.clip(np.round(high * zoom + shift), corner + 1, size).astype(int)

    canvas = np.full((size, size, 3), 255, np.uint8)
    method = cv2.INTER_AREA if zoom < 1 else cv2.INTER_CUBIC
    canvas[top:bottom, left:right] = cv2.resize(
        photo[y0:y1, x0:x1], (right - left, bottom - top), interpolation=method
    )
    outside = cv2.fillPoly(
        np.ones((size, size), np.uint8), [np.round(polygon * zoom + shift).astype(np.int32)], 0
    )
    canvas[cv2.distanceTransform(outside, cv2.DIST_L2, cv2.DIST_MASK_PRECISE) > padding * zoom] = (
        255
    )
    return canvas


def _with_margin(ribbon: Points) -> Points:
    height = extent(ribbon)[1]
    return pad(ribbon, 0.3 * height, 0.2 * height)


def strip_canvas(photo: Pixels, ribbon: Points, size: int) -> Pixels:
    """size × size × 3: the text unrolled, level and upright, on white."""
    length, height = extent(ribbon := _with_margin(ribbon))
    zoom = size * min(STRIP_HEIGHT / height, 1 / length)
    columns, rows = max(int(length * zoom), 1), max(int(height * zoom), 1)
    canvas = np.full((size, size, 3), 255, np.uint8)
    top, left = (size - rows) // 2, (size - columns) // 2
    canvas[top : top + rows, left : left + columns] = straighten(photo, ribbon, columns, rows)
    return canvas


def canvas_for(photo: Pixels, polygon: Points, settings: VlmSettings) -> Pixels:
    """The paper's masked crop, one of the two that its ablation compares with it, or a strip."""
    size, padding = settings.canvas, settings.padding
    if settings.crop == "polygon":
        return masked_canvas(photo, polygon, size, padding)
    if settings.crop == "strip":
        return strip_canvas(photo, as_ribbon(polygon), size)
    if settings.crop == "tight":
        return straighten(photo, _with_margin(as_ribbon(polygon)), size * 3 // 4, size // 4)
    if settings.crop == "box":
        return masked_canvas(photo, _box(polygon.min(axis=0), polygon.max(axis=0)), size, padding)
    whole = _box(np.zeros(2), np.array(photo.shape[1::-1]))
    outline = cv2.transform(polygon[None].astype(float), canvas_transform(whole, size, 0))
    return cv2.polylines(
        masked_canvas(photo, whole, size, 0),
        [outline.round().astype(np.int32)],
        True,
        (255, 0, 0),
        2,
    )


def _box(low: Points, high: Points) -> Points:
    return np.array([low, (high[0], low[1]), high, (low[0], high[1])], float)
