"""The compact reader: orient each region, crop the doubtful ones again, and rescore their texts."""

from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from itertools import groupby

import numpy as np

from sightread.core.arrays import Array, Pixels, Points
from sightread.geometry.fitting import as_ribbon
from sightread.models.weight_files import is_onnx, locate
from sightread.reading.base import Reader, Reading, Region
from sightread.reading.ctc.hypotheses import Hypothesis
from sightread.reading.ctc.line_words import LineWord, words_in
from sightread.reading.ctc.orientation import orient
from sightread.reading.ctc.rescoring import greedy_decode, rescore
from sightread.reading.ctc.settings import EFFORTS, SURE, USUAL, CompactReaderSettings, CropVariant
from sightread.reading.ctc.spec import ReaderSpec
from sightread.reading.ctc.strips import strip
from sightread.text.writing_systems import scripts_in

COLUMNS_PER_BATCH, COLUMNS_PER_GPU_BATCH = 2048, 65_536
REGIONS_AT_ONCE = 512
# B × H × W × 3 pixels to B × W/4 × classes log probabilities.
Predict = Callable[[Pixels], Array]
PLAIN = CompactReaderSettings(kind="compact", word_prior=0)


def _in_groups(regions: Sequence[Region]) -> Iterator[list[list[Region]]]:
    """Groups of pages that stay small in memory. A page is a photo's regions, or many of them."""
    pages = list[list[Region]]()
    for _, same_photo in groupby(regions, lambda region: id(region.photo)):
        own = list(same_photo)
        for start in range(0, len(own), REGIONS_AT_ONCE):
            pages.append(own[start : start + REGIONS_AT_ONCE])
            if sum(map(len, pages)) >= REGIONS_AT_ONCE:
                yield pages
                pages = []
    yield pages


class CompactReader(Reader):
    def __init__(
        self,
        predict: Predict,
        spec: ReaderSpec,
        settings: CompactReaderSettings = PLAIN,
        on_gpu: bool = False,
    ) -> None:
        self.predict, self.spec, self.on_gpu = predict, spec, on_gpu
        self.word_prior, self.effort = settings.word_prior, EFFORTS[settings.effort]
        self.scripts, self.glyphs = scripts_in(spec.alphabet) | {"Symbols"}, spec.glyphs
        self.lines = spec.lines and settings.read_lines

    @classmethod
    def load(cls, settings: CompactReaderSettings, device: str) -> "CompactReader":
        """PyTorch takes seconds to import, so ONNX weights do without it."""
        spec = ReaderSpec.stored_in(path := locate(settings.weights))
        if is_onnx(settings.weights):
            from sightread.models.onnx_network import OnnxNetwork

            return cls(OnnxNetwork(path), spec, settings)

        from sightread.models.devices import choose_device, placed
        from sightread.reading.ctc.network import load_network

        network = placed(load_network(path), place := choose_device(device))
        return cls(network.predict, spec, settings, place.type != "cpu")

    def reads(self, script: str) -> bool:
        return script in self.scripts

    def crop(self, photo: Pixels, polygon: Points) -> Pixels:
        return strip(photo, as_ribbon(polygon), self.spec)

    def read(self, regions: Sequence[Region]) -> list[Reading]:
        return [self.reading(hypothesis) for hypothesis in self.hypotheses(regions)]

    def read_as_given(self, regions: Sequence[Region]) -> list[Reading]:
        return [
            self.reading(Hypothesis(region, outputs, rescore(outputs, self.spec, self.word_prior)))
            for region, outputs in zip(regions, self._outputs(regions, [USUAL]), strict=True)
        ]

    def read_lines(self, regions: Sequence[Region]) -> list[list[Reading]]:
        return [
            [self._in_line(word) for word in words_in(line, self.spec)]
            for pages in _in_groups(regions)
            for line in orient(pages, self._greedy, self.effort.upright)
        ]

    def _in_line(self, word: LineWord) -> Reading:
        hypothesis = Hypothesis(word.region, [word.output], greedy_decode(word.output, self.spec))
        reading = self.reading(hypothesis)
        return replace(reading, confidence=reading.confidence * word.parted)

    def read_greedily(self, regions: Sequence[Region]) -> list[Reading]:
        """The network alone: one crop in the given direction, no prior and no calibration."""
        return [hypothesis.reading(self.spec, None) for hypothesis in self._greedy(regions)]

    def reading(self, hypothesis: Hypothesis) -> Reading:
        return hypothesis.reading(self.spec, self.spec.calibration)

    def hypotheses(self, regions: Sequence[Region]) -> Iterator[Hypothesis]:
        """The best for each region, with the candidates that it leaves open."""
        for pages in _in_groups(regions):
            yield from self._rescored(orient(pages, self._greedy, self.effort.upright))

    def _rescored(self, hypotheses: list[Hypothesis]) -> list[Hypothesis]:
        """Doubtful words get more crops, a beam search and the word prior."""
        doubtful = [
            index
            for index, one in enumerate(hypotheses)
            if one.length and self.effort.hopeless <= one.probability < SURE
        ]
        again = self._outputs([hypotheses[at].region for at in doubtful], self.effort.variants)
        for index, more in zip(doubtful, again, strict=True):
            outputs = hypotheses[index].outputs + more
            candidates = rescore(outputs, self.spec, self.word_prior)
            hypotheses[index] = Hypothesis(hypotheses[index].region, outputs, candidates)
        return hypotheses

    def _greedy(self, regions: Sequence[Region]) -> list[Hypothesis]:
        return [
            Hypothesis(region, outputs, greedy_decode(outputs[0], self.spec))
            for region, outputs in zip(regions, self._outputs(regions, [USUAL]), strict=True)
        ]

    def _outputs(
        self, regions: Sequence[Region], variants: Sequence[CropVariant]
    ) -> list[list[Array]]:
        """The network's output for each variant of each region."""
        outputs = self._predict(
            [strip(one.photo, one.ribbon, self.spec, way) for one in regions for way in variants]
        )
        return [outputs[at : at + len(variants)] for at in range(0, len(outputs), len(variants))]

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
