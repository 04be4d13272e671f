"""The compact reader's samples: strips of labelled and of synthetic words."""

import math
from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from itertools import groupby, islice

import numpy as np
import torch

from sightread.config.training import CompactSchedule
from sightread.core.arrays import Pixels
from sightread.core.rng import Rng
from sightread.datasets.labelled import LabelledPhoto
from sightread.reading.ctc.spec import ReaderSpec
from sightread.synth.materials import Materials
from sightread.training.augmentation.colour import jitter_photos
from sightread.training.augmentation.warping import warped
from sightread.training.sources.base import Shares, Source, from_others, shuffled
from sightread.training.strips import Word, real_words, synthetic_words, training_strip

Strip = tuple[Pixels, str]
JITTERED_AT_ONCE = 32  # strips; more would not fit a processor's cache
LARGE_BATCH = 512


def words_of(photos: Sequence[LabelledPhoto], lines: bool = False) -> list[Word]:
    with ThreadPoolExecutor(4) as threads:
        each = threads.map(lambda photo: real_words(photo.load(), lines), photos)
        return [word for words in each for word in words]


@dataclass(frozen=True)
class WordMixture:
    """Words of the command's dataset, of other datasets and of synthetic signs, by their shares."""

    own: Sequence[Word]
    others: Shares[Word]
    synthetic_share: float
    materials: Materials
    spec: ReaderSpec
    seed: int
    reuse: int = 1

    def words(self, numbers: Sequence[int], rng: Rng) -> Iterator[Word]:
        """One word for each of the run's sample `numbers`."""
        synthetic = self._synthetic(rng)
        for number in numbers:
            if rng.chance(self.synthetic_share):
                yield next(synthetic)
            else:
                other = from_others(self.others, self.synthetic_share, rng)
                yield other or self.own[shuffled(self.seed, number, len(self.own))[0]]

    def _synthetic(self, rng: Rng) -> Iterator[Word]:
        while True:
            yield from list(synthetic_words(self.materials, self.spec, rng)) * self.reuse


def _augmented(strips: Sequence[Strip], rng: Rng) -> Iterator[Strip]:
    """Warps and recolours the strips, in batches where neighbours are equally wide."""
    generator = torch.Generator().manual_seed(rng.getrandbits(63))
    for _, alike in groupby(strips, lambda strip: strip[0].shape):
        while some := list(islice(alike, JITTERED_AT_ONCE)):
            pixels = np.stack([warped(pixels, rng) for pixels, _ in some])
            texts = (text for _, text in some)
            yield from zip(jitter_photos(pixels, generator, invert=0.3), texts, strict=True)


class StripSource(Source[Strip]):
    """Draws `sorted_steps` batches at once and sorts them by width, so most have just one.

    A large batch is drawn in up to eight interleaved parts, so that a worker draws only its own.
    """

    def __init__(self, mixture: WordMixture, schedule: CompactSchedule) -> None:
        self.mixture, self.batch, self.block = mixture, schedule.batch, schedule.sorted_steps
        self.parts = math.gcd(self.batch, 8) if self.batch >= LARGE_BATCH else 1
        self.drawn: dict[int, tuple[int, list[Strip]]] = {}  # each part's latest block

    def __getitem__(self, number: int) -> Strip:
        block, within = divmod(number, self.block * self.batch)
        index, part = divmod(within, self.parts)
        if part not in self.drawn or self.drawn[part][0] != block:
            self.drawn[part] = block, self._draw(block, part)
        return self.drawn[part][1][index]

    def _draw(self, block: int, part: int) -> list[Strip]:
        mixture, count = self.mixture, self.block * self.batch
        rng = Rng(f"{mixture.seed}/{block}/{part}")
        words = mixture.words(range(block * count + part, (block + 1) * count, self.parts), rng)
        strips = [training_strip(word, mixture.spec, rng) for word in words]
        rng.shuffle(strips)  # parts the words of one sign
        strips = list(_augmented(sorted(strips, key=lambda strip: strip[0].shape[1]), rng))
        size = self.batch // self.parts
        order = Rng(f"{mixture.seed}/{block}").sample(range(self.block), self.block)
        return [strip for step in order for strip in strips[step * size : (step + 1) * size]]
