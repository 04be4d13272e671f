"""What the stages share: their interface, their warm-up, and the retry of a batch that failed."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from typing import Generic, TypeVar

import numpy as np
from PIL import Image, ImageDraw, ImageFont

from sightread.core.arrays import Pixels

Given = TypeVar("Given")
Made = TypeVar("Made")
SAMPLE_SIZE = 160, 64
SAMPLE_WORD = np.array([[10.0, 10], [150, 10], [150, 54], [10, 54]])


class Stage(ABC, Generic[Given, Made]):
    """One step of inference. It loads its models when it is built."""

    name: str

    @abstractmethod
    def __call__(self, photos: Sequence[Pixels], given: Sequence[Given]) -> list[Made]:
        """One output for each photo, from it and from what the stage before made of it."""

    def warm_up(self, size: tuple[int, int] = SAMPLE_SIZE) -> None:
        """Run on a sample photo, so that kernels are compiled and memory is in place.

        An error here is the fault of the model or the machine, and of no user's photo.
        """
        picture = Image.new("RGB", size, "white")
        ImageDraw.Draw(picture).text((16, 12), "READY", "black", ImageFont.load_default(36))
        self._run_sample(np.array(picture))

    @abstractmethod
    def _run_sample(self, photo: Pixels) -> None:
        """Run on a photo with one word, at `SAMPLE_WORD`."""


def isolating_faults(
    work: Callable[[Sequence[Given]], list[Made]],
    items: Sequence[Given],
    failure: Callable[[Given, Exception], Made],
    fatal: tuple[type[Exception], ...] = (),
) -> list[Made]:
    """Do `work` on all items together or, if that fails, on one at a time.

    An item that fails alone gives its `failure`. A `fatal` error is raised at once.
    """
    try:
        return work(items)
    except fatal:
        raise
    except Exception as error:  # such as a GPU out of memory, which one photo can cause
        if len(items) == 1:
            return [failure(items[0], error)]
    return [made for item in items for made in isolating_faults(work, [item], failure, fatal)]
