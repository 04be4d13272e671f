"""A vision-language model's samples: words on its canvas."""

from collections.abc import Sequence
from functools import cached_property

import torch
from torch import Tensor

from sightread.core.arrays import Pixels, Points
from sightread.core.rng import Rng
from sightread.datasets.labelled import LabelledPhoto
from sightread.datasets.scenes import Scene
from sightread.reading.base import Region
from sightread.reading.ctc.reader import CompactReader
from sightread.reading.ctc.settings import CompactReaderSettings
from sightread.reading.ctc.spec import STACKED
from sightread.reading.vlm.canvas import canvas_for
from sightread.reading.vlm.settings import VlmSettings
from sightread.training.sources.base import Source, shuffled
from sightread.training.sources.words import WordMixture
from sightread.training.strips import loosened

Crop = tuple[Tensor, str]
DOUBTED = (0.02, 0.8)  # the compact reader's confidence; below it, few words can be read at all
MOST_TRIED = 64  # words for one sample


def picture_of(photo: Pixels, polygon: Points, settings: VlmSettings) -> Tensor:
    return torch.from_numpy(canvas_for(photo, polygon, settings)).permute(2, 0, 1)


class LabelledWords(Source[Crop]):
    """Every word of the photos at its true polygon, once in each epoch."""

    def __init__(self, photos: Sequence[LabelledPhoto], settings: VlmSettings, seed: int) -> None:
        self.settings, self.seed = settings, seed
        self.words = [
            (photo, index)
            for photo in photos
            for index, label in enumerate(photo.labels)
            if label.is_word
        ]
        self.latest: tuple[LabelledPhoto, Scene] | None = None

    def crop(self, word: int) -> Crop:
        photo, index = self.words[word]
        if not self.latest or self.latest[0] is not photo:
            self.latest = photo, photo.load()
        scene = self.latest[1]
        label = scene.labels[index]
        return picture_of(scene.photo, label.polygon, self.settings), label.text or ""

    def __getitem__(self, number: int) -> Crop:
        return self.crop(shuffled(self.seed, number, len(self.words))[0])


class DoubtedWords(Source[Crop]):
    """Words that the compact reader doubts, or the last one tried if it doubts none."""

    def __init__(
        self, mixture: WordMixture, reader: CompactReaderSettings, settings: VlmSettings
    ) -> None:
        self.mixture, self.reader_settings, self.settings = mixture, reader, settings

    @cached_property
    def reader(self) -> CompactReader:
        return CompactReader.load(self.reader_settings, "cpu")

    def __getitem__(self, number: int) -> Crop:
        rng, word = Rng(f"{self.mixture.seed}/{number}"), self.mixture.own[0]
        ribbon = word.ribbon
        for tried in self.mixture.words(range(number * MOST_TRIED, (number + 1) * MOST_TRIED), rng):
            if tried.text and STACKED not in tried.text:
                word, ribbon = tried, loosened(tried.ribbon, rng, 0.7)
                (reading,) = self.reader.read_greedily([Region(word.photo, ribbon)])
                if DOUBTED[0] < reading.confidence < DOUBTED[1]:
                    break
        return picture_of(word.photo, ribbon, self.settings), word.text.removeprefix(STACKED)
