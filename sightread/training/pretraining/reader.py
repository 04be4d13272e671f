"""Strips of real and synthetic words for the compact reader."""

import random
from collections import defaultdict, deque
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import islice

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional
from torch.utils.data import IterableDataset

from sightread.core.arrays import Pixels
from sightread.core.rng import Rng
from sightread.reading.ctc.spec import ReaderSpec
from sightread.synth.materials import Materials
from sightread.training.augmentation.colour import jitter_colours
from sightread.training.pretraining.loaders import loader
from sightread.training.strips import Word, synthetic_words, training_strip
from sightread.training.tasks.compact_reader import CompactReaderTask

CHUNK = 64
KEPT_CHUNKS = 3000  # of each width
REUSE = 4  # a GPU reads faster than processors can draw, so it sees each strip so many times
WIDTH_OF_A_FULL_BATCH = 128  # wider strips come in smaller batches
Chunk = tuple[Tensor, list[str]]


@dataclass
class ReaderStrips(IterableDataset[Chunk]):
    """Yields chunks of equally wide strips with their texts. Each real set has its share."""

    real: Sequence[tuple[Sequence[Word], float]]
    materials: Materials
    spec: ReaderSpec

    def __iter__(self) -> Iterator[Chunk]:
        rng = Rng(torch.initial_seed())
        waiting = defaultdict[int, list[tuple[Pixels, str]]](list)
        for word in self.words(rng):
            pixels, text = training_strip(word, self.spec, rng)
            waiting[width := pixels.shape[1]].append((pixels, text))
            if len(waiting[width]) == CHUNK:
                strips, texts = zip(*waiting.pop(width), strict=True)
                yield torch.from_numpy(np.stack(strips)), list(texts)

    def words(self, rng: Rng) -> Iterator[Word]:
        synthetic_share = 1 - sum(share for _, share in self.real)
        while True:
            for word in synthetic_words(self.materials, self.spec, rng):
                yield word
                for words, share in self.real:
                    whole, part = divmod(share / synthetic_share, 1)
                    yield from rng.choices(words, k=int(whole) + rng.chance(part))


def _warped(strips: Tensor) -> Tensor:
    """A slight smooth warp, so that a strip that is used again is never the same."""
    count, _, height, width = strips.shape
    pixels = torch.randn(count, 2, 2, width // 24 + 2, device=strips.device) * 0.7
    pixels = functional.interpolate(pixels, (height, width), mode="bilinear", align_corners=True)
    x = torch.linspace(-1, 1, width, device=strips.device) + pixels[:, 0] * (2 / width)
    y = torch.linspace(-1, 1, height, device=strips.device)[:, None] + pixels[:, 1] * (2 / height)
    return functional.grid_sample(
        strips, torch.stack([x, y], -1), padding_mode="border", align_corners=True
    )


def reader_steps(
    task: CompactReaderTask, strips: ReaderStrips, processes: int
) -> Iterator[Iterable[Tensor]]:
    device, rng = task.process_group.device, random.Random(torch.initial_seed())
    # A CPU is slower than its own drawing, and its batches are too small for new statistics.
    reuse = 1 if device.type == "cpu" else REUSE
    task.network.train(reuse > 1 or not task.network.get_buffer("strokes.0.bn.num_batches_tracked"))
    kept = defaultdict[int, deque[Chunk]](lambda: deque(maxlen=KEPT_CHUNKS))
    credit = defaultdict[int, int](int)
    for pixels, texts in loader(strips, None, processes):
        width = pixels.shape[2]
        kept[width].append((pixels.to(device, non_blocking=True), texts))
        credit[width] += reuse
        count = max(task.schedule.batch * min(WIDTH_OF_A_FULL_BATCH, width) // width // CHUNK, 1)
        while credit[width] >= count:
            credit[width] -= count
            fresh = list(islice(reversed(kept[width]), max(count // reuse, 1)))
            chunks = [*fresh, *rng.choices(kept[width], k=count - len(fresh))]
            batch = torch.cat([pixels for pixels, _ in chunks]).permute(0, 3, 1, 2) / 255
            batch = jitter_colours(_warped(batch), invert=0.3).contiguous(
                memory_format=torch.channels_last
            )
            yield [
                task.strips_loss(batch, [text for _, texts in chunks for text in texts])
                / len(batch)
            ]
