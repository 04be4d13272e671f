"""The compact reader: CTC on strips that are straightened along the polygon."""

from collections import defaultdict
from collections.abc import Sequence
from itertools import groupby

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from sightread.arrays import Pixels, Points
from sightread.geometry.ribbons import edges, extent, half_turn, pad, quarter_turn, straighten
from sightread.reading.base import Reading, Region
from sightread.reading.network import ReaderNetwork
from sightread.reading.spec import BLANK, STACKED, ReaderSpec

SURE = 0.9  # a level word read this surely is not tried any other way up
UNUSUAL = 0.25  # the prior odds of text that is upside down
COLUMNS_PER_BATCH = {"cpu": 2048}


def strip(photo: Pixels, ribbon: Points, spec: ReaderSpec, stretch: float = 1) -> Pixels:
    height = extent(ribbon)[1]
    ribbon = pad(ribbon, spec.margin_along * height, spec.margin_across * height)
    length, height = extent(ribbon)
    return straighten(photo, ribbon, spec.strip_width(stretch * length / height), spec.strip_height)


def text_log_probabilities(predicted: Tensor, texts: Sequence[Sequence[int]]) -> Tensor:
    """log P(text), summed over alignments, from B × T × classes log probabilities."""
    classes = torch.tensor([index for text in texts for index in text], dtype=torch.long)
    steps, counts = [predicted.shape[1]] * len(texts), [len(text) for text in texts]
    classes = classes.to(predicted.device, non_blocking=True)
    return -functional.ctc_loss(predicted.transpose(0, 1), classes, steps, counts, reduction="none", zero_infinity=True)  # type: ignore[arg-type]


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
    heading = _heading(reading.polygon)
    prior = UNUSUAL ** ((1 - heading) / 2)
    return reading.confidence * prior * min(len(reading.text), 3)


class CompactReader:
    def __init__(self, network: ReaderNetwork, spec: ReaderSpec) -> None:
        self.network, self.spec = network, spec
        self.device = next(network.parameters()).device

    def read(self, regions: Sequence[Region]) -> list[Reading]:
        ways = [[Region(region.photo, way) for way in _ways_to_read(region.ribbon)] for region in regions]
        best = self.read_as_given([first for first, *_ in ways])
        retries = [
            (index, other)
            for index, (_, *others) in enumerate(ways)
            if best[index].confidence < SURE or len(best[index].text) < 3 or _heading(best[index].polygon) < 0.7
            for other in others
        ]
        readings = self.read_as_given([other for _, other in retries])
        for (index, _), reading in zip(retries, readings, strict=True):
            best[index] = max(best[index], reading, key=_merit)
        return best

    def read_as_given(self, regions: Sequence[Region]) -> list[Reading]:
        """Trust each ribbon's direction."""
        strips = [strip(region.photo, region.ribbon, self.spec) for region in regions]
        by_width = defaultdict(list)
        for index, pixels in enumerate(strips):
            by_width[pixels.shape[1]].append(index)
        readings = {}
        for width, indices in by_width.items():
            count = max(COLUMNS_PER_BATCH.get(self.device.type, 65_536) // width, 1)
            for start in range(0, len(indices), count):
                batch = indices[start : start + count]
                decoded = self._decode(np.stack([strips[index] for index in batch]))
                for index, (text, confidence) in zip(batch, decoded, strict=True):
                    readings[index] = _reading(text, confidence, regions[index].ribbon)
        return [readings[index] for index in range(len(regions))]

    @torch.inference_mode()
    def _decode(self, strips: Pixels) -> list[tuple[str, float]]:
        predicted = self.network(torch.from_numpy(strips).to(self.device).permute(0, 3, 1, 2) / 255).cpu()
        paths = predicted.argmax(-1).tolist()
        classes = [[index for index, _ in groupby(path) if index != BLANK] for path in paths]
        confidences = text_log_probabilities(predicted, classes).exp().clamp(max=1).tolist()
        texts = ["".join(self.spec.alphabet[index - 1] for index in text) for text in classes]
        return list(zip(texts, confidences, strict=True))


def _reading(text: str, confidence: float, ribbon: Points) -> Reading:
    if text.startswith(STACKED):  # the strip ran downwards, from the top right corner
        ribbon = np.roll(ribbon, 1, axis=0) if len(ribbon) > 4 else quarter_turn(ribbon, -1)
    text = " ".join(text.replace(STACKED, "").split())
    return Reading(text, confidence if text else 0.0, ribbon)
