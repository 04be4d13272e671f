"""What the detector learns to predict.

PSENet shrinks a polygon by area × (1 − r²) / perimeter for each ratio r. So one map serves every
kernel: each pixel's depth inside its instance, in units of area / perimeter.
"""

from collections.abc import Sequence

import cv2
import numpy as np

from sightread.core.arrays import Array
from sightread.datasets.scenes import Label
from sightread.detection.settings import OUTPUT_STRIDE
from sightread.text.writing_systems import script_of

DEPTH_STEPS = 200  # a depth of 1, as stored
WEIGHT_STEPS = 50  # a weight of 1, as stored
SUBPIXEL_BITS = 4
WORD_WEIGHT = 6000  # of all the cells of a word of middling size, in the script loss


def kernel_depths(kernels: int, smallest_ratio: float) -> list[float]:
    """The stored depth that each kernel starts above, smallest kernel first."""
    ratios = np.linspace(1, smallest_ratio, kernels)[::-1]
    return [float(DEPTH_STEPS * (1 - ratio**2)) for ratio in ratios]


def targets(labels: Sequence[Label], width: int, height: int, stride: int) -> Array:
    """2 × H/stride × W/stride, uint8: depth, and the loss's weight, which is 0 for don't-care.

    Small text weighs more, so that a photo's large words do not drown out its small ones.
    """
    depth, weight = maps = np.zeros((2, height // stride, width // stride), np.uint8)
    weight[:] = WEIGHT_STEPS
    ignored = []
    for label in labels:
        polygon = (label.polygon / stride).astype(np.float32)
        if (polygon.max(axis=0) < 0).any() or (polygon.min(axis=0) > depth.shape[::-1]).any():
            continue
        if not label.is_word:
            ignored.append(polygon)
        else:
            _draw(polygon, depth, weight)
    for polygon in ignored:
        cover = cv2.fillPoly(np.zeros_like(depth), [np.round(polygon - 0.5).astype(np.int32)], 1)
        weight[cover > depth] = 0
    return maps


def with_scripts(maps: Array, labels: Sequence[Label], scripts: Sequence[str]) -> Array:
    """`targets`, and for a detector that knows `scripts` two maps more, at its output's stride.

    One has each word's script, counted from 1. The other has weights that let a large word count
    little more than a small one.
    """
    if not scripts:
        return maps
    numbers, weight = more = np.zeros_like(maps)
    for label in labels:
        script = label.is_word and (label.script or script_of(label.text or ""))
        if script and script in scripts:
            polygon = (label.polygon / OUTPUT_STRIDE).astype(np.float32)
            area = max(cv2.contourArea(polygon), 1)
            corners = [np.round(polygon - 0.5).astype(np.int32)]
            cv2.fillPoly(numbers, corners, scripts.index(script) + 1)
            cv2.fillPoly(weight, corners, int(np.clip(WORD_WEIGHT / area**0.8 / 3, 1, 255)))
    return np.concatenate([maps, more * (maps[1] > 0)])


def _draw(polygon: Array, depth: Array, weight: Array) -> None:
    unit = max(cv2.contourArea(polygon) / max(cv2.arcLength(polygon, True), 1e-3), 0.1)
    # Drawn at an odd multiple of the size and sampled at the centres, for depths finer than a cell.
    fine = 5 if unit < 3 else 3 if unit < 10 else 1
    limit = np.array(depth.shape[::-1])
    low = np.maximum(np.floor(polygon.min(axis=0) - unit - 1), -np.ceil(2 * unit)).astype(int)
    high = np.minimum(np.ceil(polygon.max(axis=0) + unit + 1), limit + np.ceil(2 * unit)).astype(
        int
    )
    (x0, y0), (x1, y1) = np.maximum(low, 0), np.minimum(high, limit)
    mask = np.zeros((high - low)[::-1] * fine, np.uint8)
    corners = np.round(((polygon - low) * fine - 0.5) * 2**SUBPIXEL_BITS).astype(np.int32)
    cv2.fillPoly(mask, [corners], 1, shift=SUBPIXEL_BITS)
    inside = cv2.distanceTransform(mask, cv2.DIST_L2, 5)[fine // 2 :: fine, fine // 2 :: fine]
    inside = inside[y0 - low[1] : y1 - low[1], x0 - low[0] : x1 - low[0]]
    if not inside.size:
        return
    steps = np.ceil(np.maximum(inside - 0.75, 0) * (DEPTH_STEPS / fine / unit)).clip(0, 255)
    np.maximum(depth[y0:y1, x0:x1], steps.astype(np.uint8), out=depth[y0:y1, x0:x1])
    near = cv2.dilate((inside > 0).astype(np.uint8), np.ones((2 * int(unit) + 1,) * 2, np.uint8))
    weight[y0:y1, x0:x1][near > 0] = WEIGHT_STEPS * np.clip(9 / unit, 0.4, 3)
