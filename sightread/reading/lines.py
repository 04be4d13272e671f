"""The pass that reads a line at once, so that the reader places the spaces and the detector not.

A detector cuts an address at its punctuation, and misses a sign or a short word beside a longer
one. The line's strip shows all of those. What it leaves in doubt is read word by word.
"""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from itertools import groupby

import numpy as np
import shapely

from sightread.core.arrays import Array, Points
from sightread.geometry.lines import runs_of_words
from sightread.geometry.polygons import valid_shapes
from sightread.geometry.ribbons import chord, edges, extent, half_turn, line_ribbon, pad
from sightread.reading.base import Reader, Reading, Region

# In text heights.
REACH = 1.4  # of a strip, past its line's ends
SHORTEST = 1.5  # a shorter line may run in any of four directions
OVERHANG = 0.25  # by which a word must pass its detection, to hold more than that does
CUT_OFF = 0.15  # a word that ends this near to the strip's end may go on beyond it
# Shares.
COVERED = 0.6  # of a detection that another line's word then stands for
SHARED = 0.3  # of the shorter of a word and a detection, which then are the same text
# Confidences.
SURE = 0.8  # a word that its detection alone would not improve on
LIKELY = 0.4  # enough, where the detections alone would give the wrong words


def _spans(line: Points, ribbons: Sequence[Points]) -> Array:
    """Where each ribbon starts and ends along the line, in its heights."""
    spine = shapely.LineString(sum(edges(line)) / 2)
    places = (shapely.line_locate_point(spine, shapely.points(ribbon)) for ribbon in ribbons)
    return np.array([(along.min(), along.max()) for along in places]) / extent(line)[1]


def _groups(words: Array, found: Array) -> Iterator[tuple[list[int], list[int]]]:
    """Words and detections that overlap, from their spans. Every word is in one group."""
    shared = np.minimum(words[:, None, 1], found[:, 1]) - np.maximum(words[:, None, 0], found[:, 0])
    same = shared > SHARED * np.minimum(np.diff(words), np.diff(found).T)
    own, theirs = list[int](), set[int]()
    for word, row in enumerate(same):
        if own and not theirs.intersection(np.flatnonzero(row).tolist()):
            yield own, sorted(theirs)
            own, theirs = [], set()
        own.append(word)
        theirs.update(np.flatnonzero(row).tolist())
    yield own, sorted(theirs)


def _along(ribbon: Points, other: Points) -> Points:
    """The ribbon, or its half turn if that runs as the other does."""
    return ribbon if chord(ribbon) @ chord(other) >= 0 else half_turn(ribbon)


def _settled(
    line: Points, words: Sequence[Reading], ribbons: Sequence[Points]
) -> Iterator[tuple[list[Reading], list[int]]]:
    """The groups of words that stand, each with the detections that it replaces."""
    spans, found = _spans(line, [word.polygon for word in words]), _spans(line, ribbons)
    length = extent(line)[0] / extent(line)[1]
    for own, theirs in _groups(spans, found):
        readings, (start, end) = [words[at] for at in own], (spans[own[0], 0], spans[own[-1], 1])
        least = min(reading.confidence for reading in readings)
        if not theirs:
            if least >= SURE and start > CUT_OFF and end < length - CUT_OFF:
                yield readings, []
            continue
        overhang = max(found[theirs, 0].min() - start, end - found[theirs, 1].max())
        if len(own) > 1 or len(theirs) > 1 or overhang > OVERHANG:
            if least >= LIKELY:
                yield readings, theirs
        elif least >= SURE:  # the detector's outline is the closer one
            outline = _along(ribbons[theirs[0]], readings[0].polygon)
            yield [replace(readings[0], polygon=outline)], theirs


def _covered(shapes: Array, by: Array) -> tuple[Array, Array]:
    """The pairs of indices of a shape and another that covers most of it."""
    own, other = shapely.STRtree(by).query(shapes, "intersects")
    shared = shapely.area(shapely.intersection(shapes[own], by[other]))
    mostly = shared > COVERED * shapely.area(shapes[own])
    return own[mostly], other[mostly]


def _lines_of(regions: Mapping[int, Region]) -> Iterator[tuple[list[int], Region]]:
    """The indices in each line of one photo, and the line's strip."""
    indices = list(regions)
    for line in runs_of_words([region.ribbon for region in regions.values()]):
        members = [indices[at] for at in line]
        ribbon = line_ribbon([regions[at].ribbon for at in members])
        length, height = extent(ribbon)
        if length >= SHORTEST * height:
            yield members, Region(regions[members[0]].photo, pad(ribbon, REACH * height, 0))


def _in_photo(
    regions: Mapping[int, Region], lines: Iterable[tuple[list[int], Region, list[Reading]]]
) -> dict[int, list[Reading]]:
    """Strips reach into each other, so text that two of them show is given only once."""
    settled, missed = dict[int, list[Reading]](), list[tuple[int, Reading]]()
    for members, strip, words in lines:
        ribbon, own = _along(strip.ribbon, words[0].polygon), list[Reading]()
        for readings, theirs in _settled(ribbon, words, [regions[at].ribbon for at in members]):
            if theirs:
                settled |= {members[at]: [] for at in theirs} | {members[theirs[0]]: readings}
            else:
                own += readings
        if anchors := [at for at in members if settled.get(at)]:  # a doubtful line adds no words
            missed += [(anchors[0], word) for word in own]
    if not settled:
        return settled

    found = [word for words in settled.values() for word in words]
    shapes = valid_shapes(word.polygon for word in (*found, *(word for _, word in missed)))
    own_index, other = _covered(shapes, shapes)
    again = set(own_index[other < own_index].tolist())
    for index, (anchor, word) in enumerate(missed, len(found)):
        if index not in again:
            settled[anchor].append(word)
    if left := [at for at in regions if at not in settled]:
        taken, _ = _covered(valid_shapes(regions[at].ribbon for at in left), shapes)
        settled |= {left[at]: [] for at in taken.tolist()}
    return settled


def read_lines(regions: Sequence[Region], reader: Reader) -> dict[int, list[Reading]]:
    """The words of each region that its line settles, by index.

    A region has no words if they went to a neighbour, and also has any missed words beside it.
    """
    photos = [dict(own) for _, own in groupby(enumerate(regions), lambda one: id(one[1].photo))]
    lines = [list(_lines_of(own)) for own in photos]
    read = iter(reader.read_lines([strip for own in lines for _, strip in own]))
    settled = dict[int, list[Reading]]()
    for own, its_lines in zip(photos, lines, strict=True):
        with_words = [(*line, words) for line in its_lines if (words := next(read))]
        settled |= _in_photo(own, with_words)
    return settled
