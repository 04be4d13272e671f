"""The pass that splits neighbours that the detector took for one word."""

from itertools import pairwise

from sightread.geometry.ribbons import extent, section
from sightread.reading.base import Reading


def split_words(reading: Reading) -> list[Reading]:
    """A reading for each word, cut where the reader saw a space."""
    if not reading.gaps:
        return [reading]
    length, height = extent(reading.polygon)
    words = []
    for text, (start, end) in zip(
        reading.text.split(" "), pairwise([0, *reading.gaps, 1]), strict=True
    ):
        clear = min(0.05 * height / length, (end - start) / 4)
        polygon = section(reading.polygon, start + clear * (start > 0), end - clear * (end < 1))
        words.append(Reading(text, reading.confidence, polygon))
    return words
