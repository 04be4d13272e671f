"""One way to read a region, with the network's output for it and the texts that it may say."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise

import numpy as np

from sightread.core.arrays import Array, Points
from sightread.geometry.ribbons import extent
from sightread.reading.base import Reading, Region
from sightread.reading.ctc.decoding import places
from sightread.reading.ctc.rescoring import Candidates
from sightread.reading.ctc.spec import STACKED, ReaderSpec


@dataclass(frozen=True)
class Hypothesis:
    region: Region  # its ribbon runs in the direction that was read
    outputs: list[Array]  # T × classes log probabilities, for each crop variant
    candidates: Candidates

    @property
    def length(self) -> int:
        """Of the best spelling, in characters."""
        return len(self.candidates.spellings[0].strip())

    @property
    def probability(self) -> float:
        """Of the best spelling, by the pixels alone."""
        return float(self.candidates.seen[0])

    @property
    def stacked(self) -> bool:
        """Whether upright letters stand one under another."""
        return self.length > 0 and self.candidates.spellings[0].startswith(STACKED)

    @property
    def outline(self) -> Points:
        """The ribbon from the text's top left. A stacked word's strip began at its top right."""
        return np.roll(self.region.ribbon, int(self.stacked), axis=0)

    def reading(self, spec: ReaderSpec, calibration: Sequence[float] | None) -> Reading:
        """The best spelling, with its confidence and the places of its spaces."""
        spelt = self.candidates.spellings[0]
        text = " ".join(spelt.replace(STACKED, "").split())
        confidence = self.candidates.confidence(calibration) if text else 0
        if self.stacked or " " not in text:
            return Reading(text, confidence, self.outline)
        length, height = extent(self.outline)
        margin = spec.margin_along * height / length
        middles = places(self.outputs[0], spec.encode(spelt)) * (1 + 2 * margin) - margin
        gaps = tuple(float(middles[gap.start()]) for gap in re.finditer(r"(?<=\S) +(?=\S)", spelt))
        known = len(gaps) == text.count(" ") and all(a < b for a, b in pairwise((0, *gaps, 1)))
        return Reading(text, confidence, self.outline, gaps if known else ())
