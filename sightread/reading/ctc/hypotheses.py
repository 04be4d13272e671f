"""The ways to look at one word, and what the compact reader makes of each."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise

import numpy as np

from sightread.core.arrays import Array, Pixels, Points
from sightread.geometry.ribbons import edges, extent, half_turn, pad, quarter_turn, straighten
from sightread.reading.base import Reading, Region
from sightread.reading.ctc.decoding import places
from sightread.reading.ctc.rescoring import Candidates
from sightread.reading.ctc.spec import STACKED, ReaderSpec

SURE = 0.9  # a level word read this surely gets no second look
UPSIDE_DOWN_ODDS = 0.25


@dataclass(frozen=True)
class CropVariant:
    """A change to the usual strip: more margin, in text heights, and more width."""

    along: float = 0
    across: float = 0
    stretch: float = 1


USUAL = CropVariant()
WIDER, CLOSER = CropVariant(0.15, 0.06, 1.4), CropVariant(-0.1, -0.08, 1.25)


@dataclass(frozen=True)
class Effort:
    """What an unsure word is given. The limits are on the probability of its first reading."""

    framings: tuple[CropVariant, ...]
    hopeless: float  # below it, no other framing is tried
    upright: float  # from it on, a level word is not tried the other way up
    unjoined: float  # two neighbours of less confidence are not tried as one word


EFFORTS = {"full": Effort((WIDER, CLOSER), 0, SURE, 0), "light": Effort((WIDER,), 0.02, 0.1, 0.3)}


def strip(photo: Pixels, ribbon: Points, spec: ReaderSpec, framing: CropVariant = USUAL) -> Pixels:
    height = extent(ribbon)[1]
    margins = spec.margin_along + framing.along, spec.margin_across + framing.across
    ribbon = pad(ribbon, margins[0] * height, margins[1] * height)
    length, height = extent(ribbon)
    return straighten(
        photo, ribbon, spec.strip_width(framing.stretch * length / height), spec.strip_height
    )


def _heading(ribbon: Points) -> float:
    """The cosine of the reading direction: 1 is rightwards."""
    top = edges(ribbon)[0]
    x, y = top[-1] - top[0]
    return float(x / max(np.hypot(x, y), 1e-6))


def ways_to_read(ribbon: Points) -> list[Points]:
    """The likeliest first. A short word may be taller than it is wide, so it has four."""
    ways = [ribbon, half_turn(ribbon)]
    length, height = extent(ribbon)
    if len(ribbon) == 4 and length < (3.5 if _heading(ribbon) < 0.6 else 1.3) * height:
        ways += [quarter_turn(ribbon, 1), quarter_turn(ribbon, -1)]
    return sorted(ways, key=_heading, reverse=True)


@dataclass(frozen=True)
class Look:
    """What the network made of one way to read a region: T × classes for each framing."""

    region: Region
    views: list[Array]
    candidates: Candidates

    @property
    def length(self) -> int:
        return len(self.candidates.spellings[0].strip())

    def doubtful(self, effort: Effort) -> bool:
        return self.length > 0 and bool(effort.hopeless <= self.candidates.seen[0] < SURE)

    def settled(self, effort: Effort) -> bool:
        likely = bool(self.candidates.seen[0] >= effort.upright)
        return likely and self.length > 2 and _heading(self._outline) > 0.7

    @property
    def merit(self) -> float:
        """Most text is upright, and one letter says little about which way up it is."""
        prior: float = UPSIDE_DOWN_ODDS ** ((1 - _heading(self._outline)) / 2)
        return float(self.candidates.seen[0]) * prior * min(self.length, 3)

    @property
    def stacked(self) -> bool:
        return self.length > 0 and self.candidates.spellings[0].startswith(STACKED)

    @property
    def _outline(self) -> Points:
        """A stacked word's strip ran downwards, from the top right corner."""
        return np.roll(self.region.ribbon, int(self.stacked), axis=0)

    def reading(self, spec: ReaderSpec, calibration: Sequence[float] | None) -> Reading:
        spelt = self.candidates.spellings[0]
        text = " ".join(spelt.replace(STACKED, "").split())
        confidence = self.candidates.confidence(calibration) if text else 0
        if self.stacked or " " not in text:
            return Reading(text, confidence, self._outline)
        length, height = extent(self._outline)
        margin = spec.margin_along * height / length
        middles = places(self.views[0], spec.encode(spelt)) * (1 + 2 * margin) - margin
        gaps = tuple(float(middles[gap.start()]) for gap in re.finditer(r"(?<=\S) +(?=\S)", spelt))
        known = len(gaps) == text.count(" ") and all(a < b for a, b in pairwise((0, *gaps, 1)))
        return Reading(text, confidence, self._outline, gaps if known else ())
