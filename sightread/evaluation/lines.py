"""Line-level truth, as in CTW1500: predicted words are joined before they are scored."""

from collections.abc import Sequence

import numpy as np
import shapely

from sightread.core.arrays import Points
from sightread.datasets.scenes import Label
from sightread.evaluation.matching import shapes
from sightread.evaluation.predictions import Prediction


def _outline(words: Sequence[Label]) -> Points:
    """The words and a bridge over each gap. One hull would also cover the inside of a curve."""
    parts = shapes(words)
    parts = parts[shapely.area(parts) > 0]
    if not len(parts):
        return words[0].polygon
    before, after = parts[:-1], parts[1:]
    heights = 2 * shapely.area(parts) / shapely.length(parts)
    reach = 1.1 * shapely.distance(before, after) + np.minimum(heights[:-1], heights[1:])
    ends = [
        shapely.intersection(word, shapely.buffer(neighbour, reach, quad_segs=4))
        for word, neighbour in ((before, after), (after, before))
    ]
    line = shapely.union_all([*parts, *shapely.convex_hull(shapely.union(*ends))])
    if not isinstance(line, shapely.Polygon):  # a word's outline crosses itself
        line = line.convex_hull
    return shapely.get_coordinates(line.exterior)[:-1]


def _joined(words: list[Prediction]) -> Prediction:
    if len(words) == 1:
        return words[0]
    scripts = {word.script for word in words if word.script}
    scripts = scripts - {"Symbols"} or scripts
    confidences = [word.confidence for word in words if word.confidence is not None]
    return Prediction(
        _outline(words),
        " ".join(word.text for word in words if word.text) or None,
        script="Mixed" if len(scripts) > 1 else next(iter(scripts), None),
        confidence=min(confidences, default=None),
    )


def join_lines(words: Sequence[Prediction]) -> list[Prediction]:
    """Words that share a `line` become one prediction, in their order. The others stay."""
    lines: dict[tuple[bool, int], list[Prediction]] = {}
    for index, word in enumerate(words):
        key = (False, index) if word.line is None else (True, word.line)
        lines.setdefault(key, []).append(word)
    return list(map(_joined, lines.values()))
