"""The passes that turn one photo's readings into its record's instances."""

from collections.abc import Sequence
from dataclasses import replace
from itertools import groupby
from typing import NamedTuple

from sightread.detection.postprocessing import Detection
from sightread.geometry.lines import reading_order
from sightread.geometry.polygons import from_corner, tidy
from sightread.reading.base import Reading
from sightread.reading.splitting import split_words
from sightread.records import Instance
from sightread.text.writing_systems import RIGHT_TO_LEFT, scripts_in

LATIN_LIKE = (None, "Latin", "Symbols")
KEPT = 1  # stands for the confidence of what has no reading, so that no filter drops it


class Word(NamedTuple):
    reading: Reading
    detection: Detection

    @classmethod
    def of(cls, detection: Detection, reading: Reading | None) -> "Word":
        """It is unread if the reader answered in Latin letters about text in another script."""
        if reading and (detection.script in LATIN_LIKE or scripts_in(reading.text) - {"Latin"}):
            return cls(reading, detection)
        return cls(Reading("", KEPT, detection.ribbon), detection)

    @property
    def runs_leftwards(self) -> bool:
        return self.detection.script in RIGHT_TO_LEFT


def in_single_words(words: Sequence[Word]) -> list[Word]:
    """Split readings at their spaces. A part takes its own ribbon in place of the contour."""
    return [
        Word(part, detection if part is reading else replace(detection, contour=None))
        for reading, detection in words
        for part in split_words(reading)
    ]


def doubts_as_unread(words: Sequence[Word], min_confidence: float, min_score: float) -> list[Word]:
    """Where the detector is sure and the reader is not, the text is dropped and the word stays."""
    return [
        Word(Reading("", KEPT, reading.polygon), detection)
        if round(reading.confidence, 4) < min_confidence and detection.score >= min_score
        else Word(reading, detection)
        for reading, detection in words
    ]


def in_reading_order(words: Sequence[Word]) -> list[list[Word]]:
    """Group words into lines. A line that is mostly Arabic or Hebrew runs from the right."""
    lines = []
    for indices in reading_order([word.reading.polygon for word in words]):
        line = [words[index] for index in indices]
        runs = [list(run) for _, run in groupby(line, lambda word: word.runs_leftwards)]
        runs = [run[::-1] if run[0].runs_leftwards else run for run in runs]
        leftwards = 2 * sum(word.runs_leftwards for word in line) > len(line)
        lines.append([word for run in (runs[::-1] if leftwards else runs) for word in run])
    return lines


def instances(
    lines: Sequence[Sequence[Word]], size: tuple[int, int], min_confidence: float
) -> list[Instance]:
    """The words of at least `min_confidence`, and those that were not shown to the reader."""
    return [
        Instance(
            polygon=tidy(
                reading.polygon
                if found.contour is None
                else from_corner(found.contour, reading.polygon[0]),
                *size,
            ),
            text=reading.text or None,
            confidence=round(reading.confidence, 4) if reading.text else None,
            detection_score=round(found.score, 4),
            line=number,
            script=found.script,
        )
        for number, line in enumerate(lines)
        for reading, found in line
        if round(reading.confidence, 4) >= min_confidence
    ]
