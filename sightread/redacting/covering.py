"""Choose the text to cover in a record, and draw its mask."""

import re
from collections.abc import Container, Sequence
from dataclasses import dataclass
from itertools import accumulate, groupby

import cv2
import numpy as np
import shapely

from sightread.config.schema import Config
from sightread.core.arrays import Array
from sightread.records import Instance, Result

# The detector's thresholds are lowered to these, since a word that is left costs more than a
# patch that is covered in vain.
THRESHOLDS = {"min_score": 0.0, "seed_threshold": 0.2, "kernel_threshold": 0.2, "min_area": 4.0}
PADDING = 0.25  # of the text's height, on every side
PATTERN_PADDING = 0.4  # a word that is read has one outline, and not one from each scale
LEAST_PADDING = 3  # pixels
SURE = 0.7  # a reading with less confidence may be wrong, so no pattern clears it


def for_redacting(config: Config, reads: bool, given: Container[str] = ()) -> Config:
    """The config with thresholds that favour recall, except for the keys that the user has `given`.

    It keeps its readers only if it `reads`, and then keeps even their most doubtful words.
    """
    lowered = {
        key: min(value, getattr(config.detector, key))
        for key, value in THRESHOLDS.items()
        if f"detector.{key}" not in given
    }
    config = config.replace(detector=config.detector.replace(**lowered), min_confidence=0)
    return config if reads else config.replace(reader=None, script_readers={})


@dataclass(frozen=True)
class Cover:
    """What is covered: all text, or what matches any of the `patterns`."""

    patterns: Sequence[re.Pattern[str]] = ()
    unread: bool = True  # whether patterns also cover what was not read, or read with doubt
    padding: float | None = None

    @property
    def margin(self) -> float:
        usual = PATTERN_PADDING if self.patterns else PADDING
        return usual if self.padding is None else self.padding

    def chosen(self, result: Result) -> list[Instance]:
        if not self.patterns:
            return result.instances
        lines = (list(line) for _, line in groupby(result.instances, lambda one: one.line))
        return [
            word
            for line in lines
            for word, matches in zip(line, self._matching(line), strict=True)
            if matches or (self.unread and not (word.text and (word.confidence or 0) >= SURE))
        ]

    def _matching(self, line: Sequence[Instance]) -> list[bool]:
        """Each word is tried alone, and as a part of its line, with and without the spaces."""
        texts = [word.text or "" for word in line]
        found = [any(pattern.search(text) for pattern in self.patterns) for text in texts]
        for gap in (" ", ""):
            starts = accumulate((len(text) + len(gap) for text in texts), initial=0)
            places = [
                (start, start + len(text)) for text, start in zip(texts, starts, strict=False)
            ]
            for pattern in self.patterns:
                for match in pattern.finditer(gap.join(texts)):
                    for at, (start, end) in enumerate(places):
                        found[at] |= match.start() < end and start < match.end()
        return found

    def mask(self, instances: Sequence[Instance], size: tuple[int, int]) -> Array:
        """Height × width: 255 inside the padded outlines, and 0 elsewhere."""
        mask = np.zeros(size[::-1], np.uint8)
        for instance in instances:
            points = np.array(instance.polygon)
            outline = shapely.LineString([*points, points[0]])
            reach = max(self.margin * _height(points, outline.length), LEAST_PADDING)
            for part in shapely.get_parts(
                outline.buffer(reach, join_style="mitre", mitre_limit=1.5)
            ):
                cv2.fillPoly(mask, [np.round(part.exterior.coords).astype(np.int32)], [255])
        return mask


def _height(points: Array, perimeter: float) -> float:
    """The short side of the rectangle with this area and perimeter, which suits curved text too."""
    area = cv2.contourArea(points.astype(np.float32))
    return perimeter / 4 - float(np.sqrt(max(perimeter**2 / 16 - area, 0)))
