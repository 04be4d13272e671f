"""The pass that joins a word that the detector cut in two, as it may a widely spaced one."""

import re
from collections.abc import Callable, Iterator, Sequence
from itertools import groupby, pairwise

import numpy as np

from sightread.core.arrays import Points
from sightread.geometry.lines import reading_order
from sightread.geometry.ribbons import edges, from_edges
from sightread.reading.base import Reading, Region
from sightread.text.word_prior import latin_prior

LEAST_CONFIDENCE = 0.7
LEAST_GAIN = 7  # nats by which the whole must be likelier than its halves
CUT_NUMBER = re.compile(r"\d([.,:] | [.,:])\d")


def _one_ribbon(first: Points, second: Points) -> Points:
    pairs = zip(edges(first), edges(second), strict=True)
    return from_edges(*(np.concatenate([a[:-1], [(a[-1] + b[0]) / 2], b[1:]]) for a, b in pairs))


def _neighbours(
    regions: Sequence[Region], readings: Sequence[Reading]
) -> Iterator[tuple[int, int]]:
    for _, same_photo in groupby(range(len(regions)), lambda at: id(regions[at].photo)):
        own = [at for at in same_photo if readings[at].text and regions[at].contour is None]
        for line in reading_order([readings[at].polygon for at in own]):
            yield from pairwise(own[at] for at in line)


def _suspect(first: Reading, second: Reading, hopeless: float) -> bool:
    letters = first.text + second.text
    if max(first.confidence, second.confidence) < hopeless:
        return False
    if not letters.isalpha():
        return bool(CUT_NUMBER.search(f"{first.text} {second.text}"))
    doubt = min(first.confidence, second.confidence) < LEAST_CONFIDENCE
    return doubt or latin_prior().knows(letters)


def _one_word(first: Reading, second: Reading, whole: Reading) -> bool:
    if not whole.text.isalpha():
        together = first.text + second.text
        return whole.text == together and " " not in together
    prior = latin_prior()
    apart = prior.log_probability(first.text) + prior.log_probability(second.text)
    return (
        prior.knows(whole.text)
        and len(whole.text) > max(len(first.text), len(second.text))
        and whole.confidence >= LEAST_CONFIDENCE
        and prior.log_probability(whole.text) - apart >= LEAST_GAIN
    )


def join_words(
    regions: Sequence[Region],
    readings: Sequence[Reading],
    read: Callable[[Sequence[Region]], list[Reading]],
    hopeless: float = 0,
) -> list[list[Reading]]:
    """Read suspect neighbours as one region, unless both are less sure than `hopeless`.

    Returns each region's words. Where the whole is the better word, the first half has it, and the
    second has none.
    """
    pairs = [
        (a, b)
        for a, b in _neighbours(regions, readings)
        if _suspect(readings[a], readings[b], hopeless)
    ]
    ribbons = [_one_ribbon(readings[a].polygon, readings[b].polygon) for a, b in pairs]
    wholes = read(
        [Region(regions[a].photo, one) for (a, _), one in zip(pairs, ribbons, strict=True)]
    )
    mended = [[reading] for reading in readings]
    for (a, b), whole in zip(pairs, wholes, strict=True):
        if mended[a] and _one_word(readings[a], readings[b], whole):
            mended[a], mended[b] = [whole], []
    return mended
