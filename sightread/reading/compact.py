"""The compact reader: CTC on strips that are straightened along the polygon."""

import re
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from itertools import pairwise

import numpy as np

from sightread.arrays import Array, Pixels, Points
from sightread.config.schema import CompactReaderSettings
from sightread.geometry.ribbons import edges, extent, half_turn, pad, quarter_turn, straighten
from sightread.reading.base import Reading, Region
from sightread.reading.ctc import places
from sightread.reading.joining import rejoined
from sightread.reading.spec import STACKED, ReaderSpec
from sightread.reading.weighing import Candidates, at_a_glance, weighed
from sightread.scripts import scripts_in

SURE = 0.9  # a level word read this surely gets no second look
UPSIDE_DOWN_ODDS = 0.25
COLUMNS_PER_BATCH, COLUMNS_PER_GPU_BATCH = 2048, 65_536
REGIONS_AT_ONCE = 512
# B × H × W × 3 pixels to B × W/4 × classes log probabilities.
Predict = Callable[[Pixels], Array]


@dataclass(frozen=True)
class Framing:
    """A change to the usual strip: more margin, in text heights, and more width."""

    along: float = 0
    across: float = 0
    stretch: float = 1


USUAL = Framing()
WIDER, CLOSER = Framing(0.15, 0.06, 1.4), Framing(-0.1, -0.08, 1.25)


@dataclass(frozen=True)
class Effort:
    """What an unsure word is given. The limits are on the probability of its first reading."""

    framings: tuple[Framing, ...]
    hopeless: float  # below it, no other framing is tried
    upright: float  # from it on, a level word is not tried the other way up
    unjoined: float  # two neighbours of less confidence are not tried as one word


EFFORTS = {"full": Effort((WIDER, CLOSER), 0, SURE, 0), "light": Effort((WIDER,), 0.02, 0.1, 0.3)}
PLAIN = CompactReaderSettings(kind="compact", word_prior=0)


def strip(photo: Pixels, ribbon: Points, spec: ReaderSpec, framing: Framing = USUAL) -> Pixels:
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


def _ways_to_read(ribbon: Points) -> list[Points]:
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


class CompactReader:
    def __init__(
        self,
        predict: Predict,
        spec: ReaderSpec,
        settings: CompactReaderSettings = PLAIN,
        on_gpu: bool = False,
    ) -> None:
        self.predict, self.spec, self.settings, self.on_gpu = predict, spec, settings, on_gpu
        self.word_prior, self.effort = settings.word_prior, EFFORTS[settings.effort]
        self.scripts = scripts_in(spec.alphabet) | {"Symbols"}

    def reads(self, script: str) -> bool:
        return script in self.scripts

    def read(self, regions: Sequence[Region]) -> list[Reading]:
        readings = [self.conclude(look) for look in self.looks(regions)]
        return (
            rejoined(regions, readings, self._read_once, self.effort.unjoined)
            if self.word_prior
            else readings
        )

    def conclude(self, look: Look) -> Reading:
        return look.reading(self.spec, self.spec.calibration)

    def _read_once(self, regions: Sequence[Region]) -> list[Reading]:
        looks = (
            Look(region, views, weighed(views, self.spec, self.word_prior))
            for region, views in zip(regions, self._views(regions, [USUAL]), strict=True)
        )
        return [look.reading(self.spec, self.spec.calibration) for look in looks]

    def read_as_given(self, regions: Sequence[Region]) -> list[Reading]:
        """One glance that trusts each ribbon's direction, with the network's own confidence."""
        return [look.reading(self.spec, None) for look in self._glance(regions)]

    def looks(self, regions: Sequence[Region]) -> Iterator[Look]:
        for start in range(0, len(regions), REGIONS_AT_ONCE):
            best = self._right_way_up(regions[start : start + REGIONS_AT_ONCE])
            unsure = [index for index, look in enumerate(best) if look.doubtful(self.effort)]
            again = self._views([best[index].region for index in unsure], self.effort.framings)
            for index, more in zip(unsure, again, strict=True):
                views = best[index].views + more
                candidates = weighed(views, self.spec, self.word_prior)
                best[index] = Look(best[index].region, views, candidates)
            yield from best

    def _right_way_up(self, regions: Sequence[Region]) -> list[Look]:
        """Try the likeliest way up, then the others where in doubt."""
        ways = [[Region(one.photo, way) for way in _ways_to_read(one.ribbon)] for one in regions]
        best = self._glance([first for first, *_ in ways])
        doubts = [
            (index, way)
            for index, look in enumerate(best)
            if not look.settled(self.effort)
            for way in ways[index][1:]
        ]
        for (index, _), look in zip(doubts, self._glance([way for _, way in doubts]), strict=True):
            if look.merit > best[index].merit:
                best[index] = look
        return best

    def _glance(self, regions: Sequence[Region]) -> list[Look]:
        return [
            Look(region, views, at_a_glance(views[0], self.spec))
            for region, views in zip(regions, self._views(regions, [USUAL]), strict=True)
        ]

    def _views(self, regions: Sequence[Region], framings: Sequence[Framing]) -> list[list[Array]]:
        views = self._predict(
            [strip(one.photo, one.ribbon, self.spec, way) for one in regions for way in framings]
        )
        return [views[at : at + len(framings)] for at in range(0, len(views), len(framings))]

    def _predict(self, strips: Sequence[Pixels]) -> list[Array]:
        by_width = defaultdict(list)
        for index, pixels in enumerate(strips):
            by_width[pixels.shape[1]].append(index)
        predicted: dict[int, Array] = {}
        for width, indices in by_width.items():
            count = max((COLUMNS_PER_GPU_BATCH if self.on_gpu else COLUMNS_PER_BATCH) // width, 1)
            for start in range(0, len(indices), count):
                batch = indices[start : start + count]
                stack = np.stack([strips[index] for index in batch])
                predicted.update(zip(batch, self.predict(stack), strict=True))
        return [predicted[index] for index in range(len(strips))]
