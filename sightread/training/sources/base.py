"""What every source of samples shares: its interface, the data, and the mixing of datasets."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path
from typing import Generic, TypeVar

import numpy as np

from sightread.config.schema import Config
from sightread.core.arrays import Array
from sightread.core.rng import Rng
from sightread.datasets.labelled import LabelledPhoto
from sightread.errors import UsageError
from sightread.synth.materials import Materials, scripts_named
from sightread.training.views import LiveViews, Views

Sample = TypeVar("Sample")
Item = TypeVar("Item")
Shares = Sequence[tuple[Sequence[Item], float]]  # datasets, each with its share of all samples


class Source(ABC, Generic[Sample]):
    """Gives a run's samples by number.

    A sample depends on its number alone, so a run is the same on any number of workers and after
    a resume. A source is pickled to the loading processes, so it holds nothing on a GPU.
    """

    block = 1  # so many consecutive steps are drawn together, by one process

    @abstractmethod
    def __getitem__(self, number: int) -> Sample: ...


@dataclass(frozen=True)
class TrainingData:
    """The command's dataset or store, and the other datasets that the schedule names."""

    views: Views
    others: Shares[LabelledPhoto] = ()

    @property
    def live(self) -> LiveViews:
        """For the tasks that cannot train from a store."""
        assert isinstance(self.views, LiveViews)
        return self.views


@lru_cache(maxsize=4)
def _order(seed: int, epoch: int, count: int) -> Array:
    return np.random.default_rng([abs(seed), epoch]).permutation(count)


def shuffled(seed: int, number: int, count: int) -> tuple[int, int]:
    """Which of `count` items the run's sample `number` is, and its epoch."""
    epoch, place = divmod(number, count)
    return int(_order(seed, epoch, count)[place]), epoch


def from_others(others: Shares[Item], synthetic_share: float, rng: Rng) -> Item | None:
    """For a real sample: an item of one of the other datasets, or None for the command's own."""
    left = rng.uniform(0, 1 - synthetic_share)
    for items, share in others:
        if (left := left - share) < 0:
            return rng.choice(items)
    return None


def load_materials(config: Config, fonts: str | None = None) -> Materials:
    """What `training.materials` holds. Parts that it lacks are the machine's, or built in."""
    training, parts = config.training, dict[str, Path]()
    if training.materials:
        paths = (Path(training.materials, name) for name in ("fonts", "words.txt", "backgrounds"))
        parts = {path.stem: path for path in paths if path.exists()}
        if not parts:
            raise UsageError(
                f"training.materials: {training.materials} holds none of fonts/, words.txt "
                "and backgrounds/."
            )
    if fonts:
        parts["fonts"] = Path(fonts)
    return Materials.load(**parts, scripts=scripts_named(training.scripts))
