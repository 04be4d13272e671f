"""An endless stream of training strips for the compact reader, cut as loosely as a detector cuts."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import pairwise

import numpy as np
import torch
from torch import Tensor
from torch.utils.data import IterableDataset

from sightread.arrays import Pixels, Points
from sightread.datasets.scenes import Label, Scene
from sightread.geometry.fitting import fit_ribbon
from sightread.geometry.ribbons import (
    edges,
    extent,
    from_edges,
    half_turn,
    lengths,
    pad,
    quarter_turn,
)
from sightread.reading.compact import Framing, strip
from sightread.reading.spec import STACKED, ReaderSpec
from sightread.synth import staging
from sightread.synth.dice import Dice
from sightread.synth.materials import Materials
from sightread.synth.textures import picture

CHUNK = 64
# Upside down, these are characters still, so a word of them alone cannot be taught as "no text".
TURNABLE = frozenset("0689HIMNOSWXZbdlmnopqsuwxz1.,-+=/:'*%#$")
Word = tuple[Pixels, Points, str]


def as_read(label: Label) -> tuple[Points, str]:
    """The label's ribbon and the reader's target for it."""
    ribbon = fit_ribbon(label.polygon) if len(label.polygon) % 2 else label.polygon
    text, (length, height) = label.text or "", extent(ribbon)
    if len(ribbon) == 4 and len(text) > 1 and height > length * (1.4 if len(text) > 2 else 1.8):
        return quarter_turn(ribbon), STACKED + text
    return ribbon, text


def real_words(scenes: Sequence[Scene], spec: ReaderSpec) -> list[Word]:
    known = set(spec.alphabet)
    return [
        (scene.photo, *as_read(label))
        for scene in scenes
        for label in scene.labels
        if label.text and len(label.polygon) > 2 and known.issuperset(label.text)
    ]


def loosened(ribbon: Points, dice: Dice, amount: float = 1) -> Points:
    """Moved, slanted, bent and resized by the errors that a detector makes."""
    length, height = extent(ribbon)
    top, bottom = edges(ribbon)
    if (
        len(top) > 2
        and dice.chance(0.25)
        and lengths(top[0] + top[-1] - 2 * top[len(top) // 2]) < height
    ):
        top, bottom = top[[0, -1]], bottom[[0, -1]]  # a gentle curve, taken for straight
    down = bottom - top
    forward = down[:, ::-1] * (1, -1)
    at = np.linspace(-1, 1, len(top))[:, None]
    noise = np.array([dice.gauss(0, amount) for _ in range(7)])
    drift = down * 0.05 * (noise[0] + noise[1] * at + noise[2] * (2 * at**2 - 1) * (len(top) > 2))
    swell = down * 0.04 * noise[3] * at
    slant = forward * min(length / height, 1) * (0.08 * noise[4] + 0.025 * noise[5] * at)
    shift = drift + forward * 0.05 * noise[6]
    ribbon = from_edges(top + shift - swell + slant, bottom + shift + swell - slant)
    across = dice.uniform(0.1, 0.3) if dice.chance(0.1) else dice.uniform(-0.09, 0.1)
    return pad(
        ribbon, height * dice.triangular(-0.36, 0.25, -0.04) * amount, height * across * amount
    )


def _joined(first: Label, second: Label) -> Label | None:
    """Two neighbours in one ribbon, as when the detector fails to part them."""
    (top, bottom), (next_top, next_bottom) = edges(first.polygon), edges(second.polygon)
    if (
        not (first.text and second.text)
        or lengths(bottom[-1] - next_bottom[0]) > 0.7 * extent(first.polygon)[1]
    ):
        return None
    ribbon = from_edges(
        np.concatenate([top[:-1], next_top[1:]]), np.concatenate([bottom[:-1], next_bottom[1:]])
    )
    return Label(ribbon, f"{first.text} {second.text}")


@dataclass
class ReaderStrips(IterableDataset[tuple[Tensor, list[str]]]):
    """Yields chunks of equally wide strips with their texts. Each real set is drawn by its share."""

    real: Sequence[tuple[Sequence[Word], float]]
    materials: Materials
    spec: ReaderSpec

    def __iter__(self) -> Iterator[tuple[Tensor, list[str]]]:
        dice = Dice(torch.initial_seed())
        waiting = defaultdict[int, list[tuple[Pixels, str]]](list)
        for photo, ribbon, text in self._words(dice):
            if len(text) > 1 and not TURNABLE.issuperset(text) and dice.chance(0.03):
                ribbon, text = half_turn(ribbon), ""  # so that only one way up gives a reading
            pixels = strip(
                photo, loosened(ribbon, dice), self.spec, Framing(stretch=dice.scale(0.8, 1.35))
            )
            chunk = waiting[pixels.shape[1]]
            chunk.append((pixels, text))
            if len(chunk) == CHUNK:
                strips, texts = zip(*waiting.pop(pixels.shape[1]), strict=True)
                yield torch.from_numpy(np.stack(strips)), list(texts)

    def _words(self, dice: Dice) -> Iterator[Word]:
        synthetic_share = 1 - sum(share for _, share in self.real)
        while True:
            for word in self._synthetic(dice):
                yield word
                for words, share in self.real:
                    whole, part = divmod(share / synthetic_share, 1)
                    yield from dice.choices(words, k=int(whole) + dice.chance(part))

    def _synthetic(self, dice: Dice) -> Iterator[Word]:
        scene = staging.close_up(self.materials, dice)
        pairs = [_joined(*pair) for pair in pairwise(scene.labels) if dice.chance(0.1)]
        for label in filter(None, [*scene.labels, *pairs]):
            if set(self.spec.alphabet).issuperset(label.text or ""):
                yield scene.photo, *as_read(label)
        if not scene.labels or dice.chance(0.04):
            photo = (
                picture(self.materials, dice.randint(24, 160), 40, dice)
                if scene.labels
                else scene.photo
            )
            rows, columns = photo.shape[:2]
            yield (
                photo,
                np.array([[0.15, 0.2], [0.85, 0.2], [0.85, 0.8], [0.15, 0.8]]) * (columns, rows),
                "",
            )
