"""Words and lines for the compact reader to learn from, cut as loosely as a detector cuts them."""

from collections.abc import Iterator, Sequence
from itertools import pairwise
from typing import NamedTuple

import numpy as np
import shapely

from sightread.core.arrays import Pixels, Points
from sightread.core.rng import Rng
from sightread.datasets.scenes import Label, Scene
from sightread.geometry.fitting import as_ribbon
from sightread.geometry.ribbons import (
    bounding_ribbon,
    chord,
    edges,
    extent,
    from_edges,
    half_turn,
    lengths,
    line_ribbon,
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
from sightread.text.writing_systems import SCRIPT_MARKS

# Upside down, these are characters still, so a word of them alone cannot be taught as "no text".
TURNABLE = frozenset("0689HIMNOSWXZbdlmnopqsuwxz1.,-+=/:'*%#$")
TALLEST_KEPT = 64  # pixels
# In text heights.
WIDEST_GAP = 1.3  # between the words of one strip
REACH = 1.3  # of a line's strip, past its ends
LONGEST = 30
DOCUMENTS = 0.22  # the share of a line reader's signs that are dense print


class Word(NamedTuple):
    photo: Pixels
    ribbon: Points
    text: str  # of a word or a line; empty for what the reader must decline to read


def as_read(label: Label) -> tuple[Points, str]:
    """The label's ribbon and text. A stacked word is marked, and its ribbon runs downwards."""
    ribbon = as_ribbon(label.polygon)
    text, (length, height) = label.text or "", extent(ribbon)
    if len(ribbon) == 4 and len(text) > 1 and height > length * (1.4 if len(text) > 2 else 1.8):
        return quarter_turn(ribbon), STACKED + text
    return ribbon, text


def _follows(first: Label, second: Label) -> bool:
    """Whether the second is the next word of the first's line."""
    if not (first.text and second.text):
        return False
    (before, text), (after, more) = as_read(first), as_read(second)
    (top, bottom), (next_top, next_bottom) = edges(before), edges(after)
    down, gap = bottom[-1] - top[-1], (next_top[0] + next_bottom[0] - top[-1] - bottom[-1]) / 2
    height = max(extent(before)[1], extent(after)[1])
    level = abs(gap @ down) < 0.5 * height * lengths(down)
    return STACKED not in text + more and bool(level and lengths(gap) < WIDEST_GAP * height)


def _lines(labels: Sequence[Label]) -> Iterator[list[Label]]:
    """Runs of labels that follow each other in the list and in the photo."""
    line = list[Label]()
    for label in labels:
        span = sum(extent(as_ribbon(one.polygon))[0] for one in line)
        if line and not (_follows(line[-1], label) and span < LONGEST * _height(label)):
            yield line
            line = []
        line.append(label)
    if line:
        yield line


def _height(label: Label) -> float:
    return extent(as_ribbon(label.polygon))[1]


def _as_one(words: Sequence[Label]) -> tuple[Points, str]:
    ribbons, texts = zip(*map(as_read, words), strict=True)
    return line_ribbon(ribbons), " ".join(texts)


def real_words(scene: Scene, lines: bool = False) -> list[Word]:
    """Each word, and with `lines` each line too, on a small patch so that the photo can go."""
    labels = [label for label in scene.labels if label.is_word]
    runs = [[label] for label in labels] + [run for run in _lines(labels) if lines and len(run) > 1]
    words, limit = [], np.array(scene.photo.shape[1::-1])
    for ribbon, text in map(_as_one, runs):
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


def _reaching(ribbon: Points, others: Sequence[Label], rng: Rng) -> Points:
    """Lengthened, as a line is read in case a sign or a short word lies past its ends."""
    longer = pad(ribbon, extent(ribbon)[1] * rng.uniform(0.3, REACH), 0)
    shape = shapely.Polygon(longer).convex_hull
    touched = any(shape.intersects(shapely.MultiPoint(one.polygon).convex_hull) for one in others)
    return ribbon if touched else longer


def synthetic_words(materials: Materials, spec: ReaderSpec, rng: Rng) -> Iterator[Word]:
    """The words or lines of one sign, and sometimes a piece of background."""
    scene = composition.close_up(materials, rng, DOCUMENTS if spec.lines else 0.03)
    for line in _lines(scene.labels):
        if spec.lines and rng.chance(0.45):
            runs = [line]
        else:  # now and then the detector fails to part two words
            pairs = [list(pair) for pair in pairwise(line) if rng.chance(0.1)]
            runs = [[word] for word in line] + pairs
        for run in runs:
            ribbon, text = _as_one(run)
            if spec.lines and len(run) == len(line) and STACKED not in text and rng.chance(0.4):
                others = [one for one in scene.labels if all(one is not word for word in run)]
                ribbon = _reaching(ribbon, others, rng)
            if spec.knows(text):
                yield Word(scene.photo, ribbon, text)
    if not scene.labels or rng.chance(0.04):
        width, photo = rng.randint(24, 160), scene.photo
        if scene.labels:
            plain = rng.chance(0.75)
            photo = picture(materials, width, 40, rng) if plain else false_print(width, 40, rng)
        middle = np.array([[0.15, 0.2], [0.85, 0.2], [0.85, 0.8], [0.15, 0.8]])
        yield Word(photo, middle * photo.shape[1::-1], "")


def _unstraightened(ribbon: Points, rng: Rng) -> Points:
    """A tilted rectangle around a word, as other tools crop, unless the text would be too small."""
    length, height = extent(ribbon)
    forward = complex(*chord(ribbon)) * np.exp(1j * rng.gauss(0, 0.35 * height / length))
    box = bounding_ribbon(ribbon, np.array([forward.real, forward.imag]))
    return box if extent(box)[1] < 2.2 * height else ribbon


def training_strip(word: Word, spec: ReaderSpec, rng: Rng) -> tuple[Pixels, str]:
    """A randomly loose crop, and the reader's target for it."""
    photo, ribbon, text = word.photo, word.ribbon, spec.spell(word.text)
    if set(text).issubset([*SCRIPT_MARKS.values(), " "]):
        ribbon = half_turn(ribbon) if rng.chance(0.15) else ribbon  # a script is one either way up
    elif len(text) > 1 and not TURNABLE.issuperset(text) and rng.chance(0.03):
        ribbon, text = half_turn(ribbon), ""  # so that only one way up gives a reading
    if " " not in text and extent(ribbon)[0] > 1.5 * extent(ribbon)[1] and rng.chance(0.12):
        ribbon = _unstraightened(ribbon, rng)
    variant = CropVariant(stretch=rng.scale(0.8, 1.35))
    return strip(photo, loosened(ribbon, rng), spec, variant), text
