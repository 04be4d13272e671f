"""Words for the compact reader to learn from, cut as loosely as a detector cuts them."""

from collections.abc import Iterator
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from sightread.core.arrays import Pixels, Points
from sightread.core.rng import Rng
from sightread.datasets.scenes import Label, Scene
from sightread.geometry.fitting import as_ribbon
from sightread.geometry.ribbons import (
    edges,
    extent,
    from_edges,
    half_turn,
    lengths,
    pad,
    quarter_turn,
)
from sightread.imaging.loading import resized
from sightread.reading.ctc.settings import CropVariant
from sightread.reading.ctc.spec import STACKED, ReaderSpec
from sightread.reading.ctc.strips import strip
from sightread.synth import composition
from sightread.synth.materials import Materials
from sightread.synth.textures import false_print, picture

# Upside down, these are characters still, so a word of them alone cannot be taught as "no text".
TURNABLE = frozenset("0689HIMNOSWXZbdlmnopqsuwxz1.,-+=/:'*%#$")
TALLEST_KEPT = 64  # pixels


class Word(NamedTuple):
    photo: Pixels
    ribbon: Points
    text: str  # the reader's target; empty for what it must decline to read


def as_read(label: Label) -> tuple[Points, str]:
    """The label's ribbon and the reader's target for it."""
    ribbon = as_ribbon(label.polygon)
    text, (length, height) = label.text or "", extent(ribbon)
    if len(ribbon) == 4 and len(text) > 1 and height > length * (1.4 if len(text) > 2 else 1.8):
        return quarter_turn(ribbon), STACKED + text
    return ribbon, text


def real_words(scene: Scene) -> list[Word]:
    """Each on a small patch of its own, so that the photo need not be kept."""
    words, limit = [], np.array(scene.photo.shape[1::-1])
    for ribbon, text in (as_read(label) for label in scene.labels if label.is_word):
        height = extent(ribbon)[1]
        x0, y0 = low = np.clip(ribbon.min(axis=0) - 0.7 * height, 0, limit - 1).astype(int)
        x1, y1 = high = np.clip(ribbon.max(axis=0) + 0.7 * height, low + 1, limit).astype(int)
        size = np.ceil((high - low) * min(TALLEST_KEPT / height, 1)).astype(int)
        patch = resized(scene.photo[y0:y1, x0:x1], (int(size[0]), int(size[1])))
        words.append(Word(patch, (ribbon - low) * size / (high - low), text))
    return words


def loosened(ribbon: Points, rng: Rng, amount: float = 1) -> Points:
    """Moved, slanted, bent and resized by the errors that a detector makes."""
    length, height = extent(ribbon)
    top, bottom = edges(ribbon)
    if (
        len(top) > 2
        and rng.chance(0.25)
        and lengths(top[0] + top[-1] - 2 * top[len(top) // 2]) < height
    ):
        top, bottom = top[[0, -1]], bottom[[0, -1]]  # a gentle curve, taken for straight
    down = bottom - top
    forward = down[:, ::-1] * (1, -1)
    at = np.linspace(-1, 1, len(top))[:, None]
    noise = np.array([rng.gauss(0, amount) for _ in range(7)])
    drift = down * 0.05 * (noise[0] + noise[1] * at + noise[2] * (2 * at**2 - 1) * (len(top) > 2))
    swell = down * 0.04 * noise[3] * at
    slant = forward * min(length / height, 1) * (0.08 * noise[4] + 0.025 * noise[5] * at)
    shift = drift + forward * 0.05 * noise[6]
    ribbon = from_edges(top + shift - swell + slant, bottom + shift + swell - slant)
    across = rng.uniform(0.1, 0.3) if rng.chance(0.1) else rng.uniform(-0.09, 0.1)
    return pad(
        ribbon, height * rng.triangular(-0.36, 0.25, -0.04) * amount, height * across * amount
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


def synthetic_words(materials: Materials, spec: ReaderSpec, rng: Rng) -> Iterator[Word]:
    """The words of one sign, and sometimes a piece of background."""
    scene = composition.close_up(materials, rng)
    pairs = [_joined(*pair) for pair in pairwise(scene.labels) if rng.chance(0.15)]
    for label in filter(None, [*scene.labels, *pairs]):
        if set(spec.alphabet).issuperset(label.text or ""):
            yield Word(scene.photo, *as_read(label))
    if not scene.labels or rng.chance(0.04):
        width, photo = rng.randint(24, 160), scene.photo
        if scene.labels:
            plain = rng.chance(0.75)
            photo = picture(materials, width, 40, rng) if plain else false_print(width, 40, rng)
        middle = np.array([[0.15, 0.2], [0.85, 0.2], [0.85, 0.8], [0.15, 0.8]])
        yield Word(photo, middle * photo.shape[1::-1], "")


def training_strip(word: Word, spec: ReaderSpec, rng: Rng) -> tuple[Pixels, str]:
    photo, ribbon, text = word
    if len(text) > 1 and not TURNABLE.issuperset(text) and rng.chance(0.03):
        ribbon, text = half_turn(ribbon), ""  # so that only one way up gives a reading
    return strip(
        photo, loosened(ribbon, rng), spec, CropVariant(stretch=rng.scale(0.8, 1.35))
    ), text
