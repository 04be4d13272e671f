"""Read the detections, and put each photo's words together as its record."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import groupby, islice, pairwise

from sightread.config.schema import Config
from sightread.core.arrays import Pixels
from sightread.detection.postprocessing import Detection
from sightread.geometry.lines import reading_order
from sightread.geometry.polygons import from_corner, tidy
from sightread.geometry.ribbons import extent, section
from sightread.reading.base import Reader, Reading, Region
from sightread.reading.orientation import with_the_page
from sightread.records import Instance, Result
from sightread.text.writing_systems import RIGHT_TO_LEFT, scripts_in

LATIN_LIKE = ("Latin", "Symbols")
KEPT = 1  # stands for the confidence of what has no reading, so that no filter drops it
Part = tuple[Reading, Detection]


def words_of(reading: Reading) -> list[Reading]:
    """Part the neighbours that the detector took for one word, where the reader saw a space."""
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


def _is_in_script(reading: Reading, script: str | None) -> bool:
    """A model that does not know a script answers in Latin letters all the same."""
    return script in (None, *LATIN_LIKE) or bool(scripts_in(reading.text) - {"Latin"})


def _in_order(parts: Sequence[Part]) -> Iterator[tuple[int, Part]]:
    """With each one's line. A line that is mostly Arabic runs from the right."""
    for number, indices in enumerate(reading_order([reading.polygon for reading, _ in parts])):
        line = [parts[index] for index in indices]
        runs = [list(run) for _, run in groupby(line, lambda part: part[1].script == RIGHT_TO_LEFT)]
        runs = [run[::-1] if run[0][1].script == RIGHT_TO_LEFT else run for run in runs]
        leftwards = 2 * sum(found.script == RIGHT_TO_LEFT for _, found in line) > len(line)
        yield from ((number, part) for run in (runs[::-1] if leftwards else runs) for part in run)


def assemble(
    detections: Sequence[Detection],
    readings: Sequence[Reading | None],
    size: tuple[int, int],
    granularity: str,
    min_confidence: float,
) -> list[Instance]:
    """In reading order. `min_confidence` comes last, so it changes nothing in what it keeps.

    What was not read, or is in a script that the reader does not know, is always kept.
    """
    parts = list[Part]()
    for detection, reading in zip(detections, readings, strict=True):
        if reading is None or not _is_in_script(reading, detection.script):
            reading = Reading("", KEPT, detection.ribbon)
        words = words_of(reading) if granularity == "word" else [reading]
        whole = detection if words[0] is reading else replace(detection, contour=None)
        parts += [(word, whole) for word in words]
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
        for number, (reading, found) in _in_order(parts)
        if round(reading.confidence, 4) >= min_confidence
    ]


def read_photos(
    reader: Reader | None,
    photos: Sequence[Pixels],
    detections: Sequence[Sequence[Detection]],
    config: Config,
) -> list[Result]:
    """All the photos' words go to the reader together. The results are not named yet."""
    found = list(zip(photos, detections, strict=True))
    regions = [
        {
            at: Region(photo, one.ribbon, one.contour)
            for at, one in enumerate(own)
            if reader and (one.script is None or reader.reads(one.script))
        }
        for photo, own in found
    ]
    every = [region for own in regions for region in own.values()]
    readings, results = iter(reader.read(every) if reader else ()), []
    for (photo, own), shown in zip(found, regions, strict=True):
        height, width = photo.shape[:2]
        texts = list(islice(readings, len(shown)))
        texts = with_the_page(reader, list(shown.values()), texts) if reader else []
        read = dict(zip(shown, texts, strict=True))
        instances = assemble(
            own,
            [read.get(at) for at in range(len(own))],
            (width, height),
            config.detector.granularity,
            config.min_confidence,
        )
        results.append(Result(image="", width=width, height=height, instances=instances))
    return results
