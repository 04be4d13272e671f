"""Decide which way up each word is.

A word is read in its likeliest direction, and in the others if that leaves doubt. Most text runs as
its page does, so a prior favours the page's direction. Without it, `0.99` on a page that lies on
its head would become `660`. The page's direction is the one that its sure words share.
"""

from collections.abc import Callable, Sequence
from itertools import islice

import numpy as np

from sightread.core.arrays import Points
from sightread.geometry.ribbons import chord, extent, half_turn, quarter_turn
from sightread.reading.base import Region
from sightread.reading.ctc.hypotheses import Hypothesis

UPSIDE_DOWN_ODDS = 0.25
SURE = 0.8  # the probability from which a word votes on its page's direction
FEWEST_VOTES = 3
MAJORITY = 0.6
RIGHTWARDS = 1 + 0j  # directions are complex numbers of length 1, with y down
Decode = Callable[[Sequence[Region]], list[Hypothesis]]


def _direction(ribbon: Points) -> complex:
    run = complex(*chord(ribbon))
    return run / max(abs(run), 1e-6)


def _alignment(ribbon: Points, page: complex) -> float:
    """The cosine of the angle between the reading direction and the page's."""
    return (_direction(ribbon) / page).real


def _nearest_axis(hypothesis: Hypothesis) -> complex:
    return 1j ** round(np.angle(_direction(hypothesis.outline)) / (np.pi / 2))


def orientations(ribbon: Points, page: complex = RIGHTWARDS) -> list[Points]:
    """The ribbon in each direction that it may be read in, the likeliest first.

    There are two, or four for a short word, which may be taller than it is wide.
    """
    ways = [ribbon, half_turn(ribbon)]
    length, height = extent(ribbon)
    if len(ribbon) == 4 and length < (3.5 if _alignment(ribbon, page) < 0.6 else 1.3) * height:
        ways += [quarter_turn(ribbon, 1), quarter_turn(ribbon, -1)]
    return sorted(ways, key=lambda way: _alignment(way, page), reverse=True)


def _score(hypothesis: Hypothesis, page: complex) -> float:
    """One letter says little about which way up it is, so short texts score less."""
    prior: float = UPSIDE_DOWN_ODDS ** ((1 - _alignment(hypothesis.outline, page)) / 2)
    return hypothesis.probability * prior * min(hypothesis.length, 3)


def _best_ways(
    regions: Sequence[Region], page: complex, decode: Decode, enough: float
) -> list[Hypothesis]:
    """A word along the page that is read with probability `enough` is tried no other way."""
    ways = [[Region(one.photo, way) for way in orientations(one.ribbon, page)] for one in regions]
    best = decode([first for first, *_ in ways])
    others = [
        (index, way)
        for index, one in enumerate(best)
        if one.probability < enough or one.length < 3 or _alignment(one.outline, page) <= 0.7
        for way in ways[index][1:]
    ]
    for (index, _), other in zip(others, decode([way for _, way in others]), strict=True):
        if _score(other, page) > _score(best[index], page):
            best[index] = other
    return best


def _page_direction(words: Sequence[Hypothesis]) -> complex:
    votes = [_nearest_axis(one) for one in words if one.probability >= SURE and one.length > 2]
    if len(votes) < FEWEST_VOTES:
        return RIGHTWARDS
    winner = max(votes, key=votes.count)
    return winner if votes.count(winner) >= MAJORITY * len(votes) else RIGHTWARDS


def orient(pages: Sequence[Sequence[Region]], decode: Decode, enough: float) -> list[Hypothesis]:
    """The best hypothesis for each region, page after page. `decode` reads ribbons as given."""
    every = [region for page in pages for region in page]
    upright, oriented = iter(_best_ways(every, RIGHTWARDS, decode, enough)), []
    for page in pages:
        words = list(islice(upright, len(page)))
        if (direction := _page_direction(words)) != RIGHTWARDS:
            strays = [at for at, one in enumerate(words) if _nearest_axis(one) != direction]
            again = _best_ways([page[at] for at in strays], direction, decode, enough)
            for at, hypothesis in zip(strays, again, strict=True):
                words[at] = hypothesis
        oriented += words
    return oriented
