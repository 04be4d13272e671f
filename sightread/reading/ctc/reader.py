"""The compact reader: CTC on strips that are straightened along the polygon."""

from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence

import numpy as np

from sightread.config.schema import CompactReaderSettings
from sightread.core.arrays import Array, Pixels
from sightread.reading.base import Reading, Region
from sightread.reading.ctc.hypotheses import EFFORTS, USUAL, CropVariant, Look, strip, ways_to_read
from sightread.reading.ctc.rescoring import greedy_decode, rescore
from sightread.reading.ctc.spec import ReaderSpec
from sightread.reading.joining import rejoined
from sightread.text.writing_systems import scripts_in

COLUMNS_PER_BATCH, COLUMNS_PER_GPU_BATCH = 2048, 65_536
REGIONS_AT_ONCE = 512
# B × H × W × 3 pixels to B × W/4 × classes log probabilities.
Predict = Callable[[Pixels], Array]
PLAIN = CompactReaderSettings(kind="compact", word_prior=0)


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
            Look(region, views, rescore(views, self.spec, self.word_prior))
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
                candidates = rescore(views, self.spec, self.word_prior)
                best[index] = Look(best[index].region, views, candidates)
            yield from best

    def _right_way_up(self, regions: Sequence[Region]) -> list[Look]:
        """Try the likeliest way up, then the others where in doubt."""
        ways = [[Region(one.photo, way) for way in ways_to_read(one.ribbon)] for one in regions]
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
            Look(region, views, greedy_decode(views[0], self.spec))
            for region, views in zip(regions, self._views(regions, [USUAL]), strict=True)
        ]

    def _views(
        self, regions: Sequence[Region], framings: Sequence[CropVariant]
    ) -> list[list[Array]]:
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
