"""Read the detections, and put each photo's words together as its record."""

from collections.abc import Sequence
from itertools import chain, islice, pairwise

from sightread.arrays import Pixels
from sightread.config.schema import Config
from sightread.detection.decoding import Detection
from sightread.geometry.lines import reading_order
from sightread.geometry.polygons import from_corner, tidy
from sightread.geometry.ribbons import extent, section
from sightread.reading.base import Reader, Reading, Region
from sightread.records import Instance, Result
from sightread.turning import with_the_page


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


def assemble(
    detections: Sequence[Detection],
    readings: Sequence[Reading] | None,
    size: tuple[int, int],
    granularity: str,
    min_confidence: float,
) -> list[Instance]:
    """In reading order. `min_confidence` comes last, so it changes nothing in what it keeps."""
    if readings is None:
        readings, min_confidence = [Reading("", 0, detection.ribbon) for detection in detections], 0
    parts = [
        (part, detection.score, detection.contour if part is reading else None)
        for detection, reading in zip(detections, readings, strict=True)
        for part in (words_of(reading) if granularity == "word" else [reading])
    ]
    instances = [
        Instance(
            polygon=tidy(
                reading.polygon if contour is None else from_corner(contour, reading.polygon[0]),
                *size,
            ),
            text=reading.text or None,
            confidence=round(reading.confidence, 4) if reading.text else None,
            detection_score=round(score, 4),
            line=number,
        )
        for number, line in enumerate(reading_order([reading.polygon for reading, *_ in parts]))
        for reading, score, contour in (parts[index] for index in line)
    ]
    return [instance for instance in instances if (instance.confidence or 0) >= min_confidence]


def read_photos(
    reader: Reader | None,
    photos: Sequence[Pixels],
    detections: Sequence[Sequence[Detection]],
    config: Config,
) -> list[Result]:
    """All the photos' words go to the reader together. The results are not named yet."""
    found = list(zip(photos, detections, strict=True))
    regions = [[Region(photo, one.ribbon, one.contour) for one in own] for photo, own in found]
    readings, results = iter(reader.read(list(chain(*regions))) if reader else ()), []
    for (photo, own), parts in zip(found, regions, strict=True):
        height, width = photo.shape[:2]
        texts = with_the_page(reader, parts, list(islice(readings, len(own)))) if reader else None
        instances = assemble(
            own, texts, (width, height), config.detector.granularity, config.min_confidence
        )
        results.append(Result(image="", width=width, height=height, instances=instances))
    return results
