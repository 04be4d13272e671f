"""The pass that sends unread words to a reader that knows their script, a line at a time."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from itertools import groupby
from statistics import mean

from sightread.core.arrays import Pixels
from sightread.geometry.lines import runs_of_words
from sightread.geometry.ribbons import line_ribbon
from sightread.reading.base import Reader, Region
from sightread.stages.assembly import Word
from sightread.text.writing_systems import SCRIPTS, script_of


def read_by_script(
    photo: Pixels, words: Sequence[Word], readers: Mapping[str, Reader], min_confidence: float
) -> list[Word]:
    """Neighbours that go to one reader become one line. If it is read too doubtfully, they stay."""

    def reader_of(word: Word) -> Reader | None:
        return None if word.reading.text else readers.get(word.detection.script or "")

    done, waiting = list[Word](), dict[Reader, list[list[Word]]]()
    for line in runs_of_words([word.reading.polygon for word in words]):
        for reader, neighbours in groupby((words[at] for at in line), reader_of):
            if reader:
                waiting.setdefault(reader, []).append(list(neighbours))
            else:
                done += neighbours
    for reader, runs in waiting.items():
        ribbons = [line_ribbon([word.detection.ribbon for word in run]) for run in runs]
        readings = reader.read([Region(photo, ribbon) for ribbon in ribbons])
        for run, reading in zip(runs, readings, strict=True):
            score = mean(word.detection.score for word in run)
            read = Word.of(replace(run[0].detection, score=score, contour=None), reading)
            if not read.reading.text or reading.confidence < min_confidence:
                done += run
            elif (script := script_of(reading.text)) in SCRIPTS and script != "Chinese":
                done.append(Word(reading, replace(read.detection, script=script)))
            else:  # the letters alone do not tell Chinese from Japanese
                done.append(read)
    return done
