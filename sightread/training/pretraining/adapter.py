"""Words that the compact reader doubts, for the adapter that takes the second look."""

from collections.abc import Iterable, Iterator
from itertools import islice

from torch import Tensor

from sightread.core.rng import Rng
from sightread.reading.base import Region
from sightread.reading.ctc.reader import CompactReader
from sightread.reading.ctc.spec import STACKED
from sightread.training.strips import Word, loosened
from sightread.training.tasks.vlm_reader import Crop, VlmReaderTask, picture_of

DOUBTED = (0.02, 0.8)  # below it, few words can be read at all


def _doubted(
    task: VlmReaderTask, reader: CompactReader, words: Iterator[Word], rng: Rng
) -> Iterator[Crop]:
    while True:
        some = [word for word in islice(words, 64) if word.text and STACKED not in word.text]
        regions = [Region(word.photo, loosened(word.ribbon, rng, 0.7)) for word in some]
        with task.mixed_precision():
            readings = reader.read_greedily(regions)
        for word, region, reading in zip(some, regions, readings, strict=True):
            if DOUBTED[0] < reading.confidence < DOUBTED[1]:
                yield picture_of(word.photo, region.ribbon, task.lora.settings), word.text


def adapter_steps(
    task: VlmReaderTask, reader: CompactReader, words: Iterator[Word], rng: Rng
) -> Iterator[Iterable[Tensor]]:
    crops = _doubted(task, reader, words, rng)
    while True:
        yield [task.loss(list(islice(crops, task.schedule.batch))) / task.schedule.batch]
