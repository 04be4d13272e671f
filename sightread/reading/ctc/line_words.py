"""Cut the network's output for a whole line into words, at the spaces that it saw."""

from collections.abc import Iterator
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from sightread.core.arrays import Array
from sightread.geometry.ribbons import extent, pad, section
from sightread.reading.base import Region
from sightread.reading.ctc.hypotheses import Hypothesis
from sightread.reading.ctc.spec import BLANK, ReaderSpec
from sightread.text.writing_systems import marked_script

HALF_LETTER = 0.33  # in text heights: from the column that names a letter to its outline


class LineWord(NamedTuple):
    region: Region
    output: Array  # its own columns
    parted: float  # the probability of the less sure of the spaces beside it


def words_in(line: Hypothesis, spec: ReaderSpec) -> Iterator[LineWord]:
    """A stacked line gives none. Nor does a script's mark, whose column tells no extent."""
    if line.stacked:
        return
    (output,), (space,), height = line.outputs, spec.encode(" "), extent(line.region.ribbon)[1]
    ribbon = pad(line.region.ribbon, spec.margin_along * height, 0)
    best, reach = output.argmax(1), HALF_LETTER * height / extent(ribbon)[0] * len(output)
    spaces = np.flatnonzero(best == space).tolist()
    sure = {at: float(np.exp(output[max(at - 1, 0) : at + 2, space]).sum()) for at in spaces}
    for before, after in pairwise([-1, *spaces, len(output)]):
        letters = before + 1 + np.flatnonzero(best[before + 1 : after] != BLANK)
        if not len(letters) or marked_script(spec.decode(best[letters])):
            continue
        start = max(letters[0] + 0.5 - reach, before + 1) / len(output)
        end = min(letters[-1] + 0.5 + reach, after) / len(output)
        region = Region(line.region.photo, section(ribbon, start, end))
        yield LineWord(
            region, output[before + 1 : after], min(sure.get(before, 1), sure.get(after, 1), 1)
        )
