"""Runs a PaddlePaddle recogniser on ONNX Runtime, on lines straightened along their ribbons."""

from collections.abc import Sequence
from dataclasses import replace
from itertools import groupby, pairwise
from pathlib import Path

import numpy as np
import yaml

from sightread.core.arrays import Pixels, Points
from sightread.errors import SightreadError, first_line
from sightread.geometry.fitting import as_ribbon
from sightread.geometry.ribbons import (
    chord,
    extent,
    half_turn,
    pad,
    quarter_turn,
    straighten,
)
from sightread.models.hub import PADDLE_FILES
from sightread.models.onnx_network import OnnxNetwork
from sightread.reading.base import Reader, Reading, Region
from sightread.storage.text_files import read_text
from sightread.text.bidi import logical_order
from sightread.text.writing_systems import script_of

HEIGHT, LEAST_WIDTH = 48, 320  # of the network's input
MARGINS = 0.25, 0.08  # along and across, in text heights
SURE = 0.9  # a line that is read this surely is tried in no other direction
UNLIKELY_WAY = 0.5  # the odds of any direction but the first


def _directions(ribbon: Points) -> list[Points]:
    """Rightwards or downwards first. The models read vertical text as a line turned on its side."""
    ways, (length, height) = [ribbon, half_turn(ribbon)], extent(ribbon)
    if len(ribbon) == 4 and length < 1.5 * height:  # a character or two
        ways += [quarter_turn(ribbon, 1), quarter_turn(ribbon, -1)]
        return [max(ways, key=lambda way: chord(way)[0] / np.hypot(*chord(way)))]
    return sorted(ways, key=lambda way: -chord(way).sum())


class PaddleReader(Reader):
    def __init__(self, folder: Path, in_words: bool) -> None:
        """`in_words`: its lines will be split at their spaces, so words stay in the order seen."""
        network, description = (folder / name for name in PADDLE_FILES)
        try:
            listed = yaml.load(read_text(description), yaml.BaseLoader)["PostProcess"]
            self.classes = ["", *listed["character_dict"], " "]
        except (yaml.YAMLError, KeyError, TypeError) as error:
            raise SightreadError(
                f"{description} lists no characters: {first_line(error)}"
            ) from error
        self.network, self.in_words = OnnxNetwork(network), in_words
        if self.network(np.zeros((1, 3, HEIGHT, 32), np.float32)).shape[-1] != len(self.classes):
            raise SightreadError(f"{description} lists the characters of another model.")

    def crop(self, photo: Pixels, polygon: Points) -> Pixels:
        ribbon = as_ribbon(polygon)
        ribbon = pad(ribbon, *(margin * extent(ribbon)[1] for margin in MARGINS))
        length, height = extent(ribbon)
        return straighten(photo, ribbon, max(round(HEIGHT * length / height), 8), HEIGHT)

    def read(self, regions: Sequence[Region]) -> list[Reading]:
        return [self._best_way(region) for region in regions]

    def _best_way(self, region: Region) -> Reading:
        first, *others = _directions(region.ribbon)
        best = self._read(region.photo, first)
        for way in others if best.confidence < SURE else ():
            other = self._read(region.photo, way)
            best = other if UNLIKELY_WAY * other.confidence > best.confidence else best
        x, y = chord(best.polygon)
        if (
            y > abs(x)
            and len(best.polygon) == 4
            and script_of(best.text) in ("Chinese", "Japanese")
        ):
            return replace(best, polygon=np.roll(best.polygon, 1, 0), gaps=())  # a column
        return best

    def _read(self, photo: Pixels, ribbon: Points) -> Reading:
        """Greedy CTC decoding. The confidence is that of the least sure character."""
        strip = self.crop(photo, ribbon)
        pixels = np.zeros((1, 3, HEIGHT, max(strip.shape[1], LEAST_WIDTH)), np.float32)
        pixels[0, ..., : strip.shape[1]] = strip[..., ::-1].transpose(2, 0, 1) / 127.5 - 1
        chances = self.network(pixels)[0]
        best, peaks = chances.argmax(1), chances.max(1)
        runs = [(index, list(run)) for index, run in groupby(range(len(best)), best.__getitem__)]
        seen = [(self.classes[index], columns) for index, columns in runs if index]
        words = [
            list(word) for blank, word in groupby(seen, lambda one: one[0].isspace()) if not blank
        ]
        if not words:
            return Reading("", 0, ribbon)
        confidence = float(min(peaks[columns].max() for word in words for _, columns in word))
        texts = ["".join(character for character, _ in word) for word in words]
        if not self.in_words:
            return Reading(logical_order(" ".join(texts)), confidence, ribbon)
        middles = np.array([a[-1][1][-1] + b[0][1][0] + 1 for a, b in pairwise(words)]) / 2
        margin = MARGINS[0] * extent(ribbon)[1] / extent(ribbon)[0]
        shares = middles / len(best) * pixels.shape[3] / strip.shape[1] * (1 + 2 * margin) - margin
        gaps = tuple(shares.tolist()) if ((shares > 0) & (shares < 1)).all() else ()
        return Reading(" ".join(map(logical_order, texts)), confidence, ribbon, gaps)
