"""The compact reader: CTC on strips that are straightened along the polygon."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor

from sightread.arrays import Pixels, Points
from sightread.geometry.ribbons import edges, extent, half_turn, pad, quarter_turn, straighten
from sightread.reading.base import Reading, Region
from sightread.reading.ctc import consensus
from sightread.reading.network import ReaderNetwork
from sightread.reading.spec import STACKED, ReaderSpec

SURE = 0.9  # a level word read this surely gets no second look
UPSIDE_DOWN_ODDS = 0.25
COLUMNS_PER_BATCH = {"cpu": 2048}  # a GPU takes many more
REGIONS_AT_ONCE = 512


@dataclass(frozen=True)
class Framing:
    """A change to the usual strip: more margin, in text heights, and more width."""

    along: float = 0
    across: float = 0
    stretch: float = 1


USUAL = Framing()
SECOND_LOOKS = (Framing(0.15, 0.06, 1.4), Framing(-0.1, -0.08, 1.25))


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


def _merit(reading: Reading) -> float:
    """Most text is upright, and one letter says little about which way up it is."""
    prior: float = UPSIDE_DOWN_ODDS ** ((1 - _heading(reading.polygon)) / 2)
    return reading.confidence * prior * min(len(reading.text), 3)


def _settled(reading: Reading) -> bool:
    return reading.confidence >= SURE and len(reading.text) > 2 and _heading(reading.polygon) > 0.7


class CompactReader:
    def __init__(self, network: ReaderNetwork, spec: ReaderSpec) -> None:
        self.network, self.spec = network, spec
        self.device = next(network.parameters()).device

    def read(self, regions: Sequence[Region]) -> list[Reading]:
        starts = range(0, len(regions), REGIONS_AT_ONCE)
        return [
            reading for at in starts for reading in self._read(regions[at : at + REGIONS_AT_ONCE])
        ]

    def _read(self, regions: Sequence[Region]) -> list[Reading]:
        """Try the likeliest way up, then the others where in doubt, then other framings."""
        ways = [
            [Region(region.photo, way) for way in _ways_to_read(region.ribbon)]
            for region in regions
        ]
        chosen = [first for first, *_ in ways]
        best = self.read_as_given(chosen)

        doubts = [
            (index, way)
            for index, reading in enumerate(best)
            if not _settled(reading)
            for way in ways[index][1:]
        ]
        for (index, way), reading in zip(
            doubts, self.read_as_given([way for _, way in doubts]), strict=True
        ):
            if _merit(reading) > _merit(best[index]):
                chosen[index], best[index] = way, reading

        unsure = [
            index
            for index, reading in enumerate(best)
            if reading.text and reading.confidence < SURE
        ]
        again = self.read_as_given([chosen[index] for index in unsure], (USUAL, *SECOND_LOOKS))
        for index, reading in zip(unsure, again, strict=True):
            best[index] = reading
        return best

    def read_as_given(
        self, regions: Sequence[Region], framings: Sequence[Framing] = (USUAL,)
    ) -> list[Reading]:
        """Trust each ribbon's direction."""
        strips = [
            strip(r.photo, r.ribbon, self.spec, framing) for r in regions for framing in framings
        ]
        views, count = self._predict(strips), len(framings)
        return [
            self._reading(views[i * count : (i + 1) * count], r.ribbon)
            for i, r in enumerate(regions)
        ]

    @torch.inference_mode()
    def _predict(self, strips: Sequence[Pixels]) -> list[Tensor]:
        by_width = defaultdict(list)
        for index, pixels in enumerate(strips):
            by_width[pixels.shape[1]].append(index)
        predicted: dict[int, Tensor] = {}
        for width, indices in by_width.items():
            count = max(COLUMNS_PER_BATCH.get(self.device.type, 65_536) // width, 1)
            for start in range(0, len(indices), count):
                batch = indices[start : start + count]
                stack = torch.from_numpy(np.stack([strips[index] for index in batch])).to(
                    self.device
                )
                predicted.update(
                    zip(batch, self.network(stack.permute(0, 3, 1, 2) / 255).cpu(), strict=True)
                )
        return [predicted[index] for index in range(len(strips))]

    def _reading(self, views: Sequence[Tensor], ribbon: Points) -> Reading:
        spelling, confidence = consensus(views)
        spelt = "".join(self.spec.alphabet[index - 1] for index in spelling.classes)
        text = " ".join(spelt.replace(STACKED, "").split())
        if not text:
            return Reading("", 0, ribbon)
        if spelt.startswith(STACKED):  # the strip ran downwards, from the top right corner
            return Reading(text, confidence, np.roll(ribbon, 1, axis=0))
        length, height = extent(ribbon)
        margin = self.spec.margin_along * height / length
        spaces = [
            place
            for place, character in zip(spelling.places, spelt, strict=True)
            if character == " "
        ]
        gaps = tuple(place * (1 + 2 * margin) - margin for place in spaces)
        known = len(gaps) == text.count(" ") and all(0 < gap < 1 for gap in gaps)
        return Reading(text, confidence, ribbon, gaps if known else ())
