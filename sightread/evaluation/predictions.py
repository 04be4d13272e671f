"""A set of predictions, from results or from labels, sorted to the labelled photos."""

import logging
import re
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import cast

import numpy as np

from sightread.datasets.entries import LabelEntry
from sightread.datasets.folders import read_files
from sightread.datasets.names import match_photos
from sightread.datasets.scenes import Label
from sightread.errors import PhotoError, UsageError
from sightread.evaluation.truth import Truth
from sightread.imaging.limits import DEFAULT_LIMITS
from sightread.imaging.loading import read_file
from sightread.records import Instance
from sightread.results.reading import read_results
from sightread.storage.files import Folder
from sightread.storage.manifests import MANIFEST

log = logging.getLogger(__name__)
RECORD_START = re.compile(rb'(\xef\xbb\xbf)?\s*\{\s*"image"\s*:')


@dataclass(frozen=True)
class Prediction(Label):
    confidence: float | None = None
    line: int | None = None

    @classmethod
    def of(cls, one: Instance) -> "Prediction":
        """Convert an instance. If it has no confidence, its detection score is used."""
        confidence = one.detection_score if one.confidence is None else one.confidence
        return cls(np.array(one.polygon), one.text, one.script, confidence, one.line)


def _are_records(location: str) -> bool:
    if not (place := Folder.at(location)).is_file():
        names = Folder.open(location).files()
        return any(name == MANIFEST or name.endswith(".parquet") for name in names)
    with place.filesystem.open_input_stream(place.path, compression=None) as stream:
        is_record = bool(RECORD_START.match(stream.read(100)))
    return is_record or Path(location).suffix.lower() not in (".txt", ".xml", ".json", ".zip")


def _record_entries(location: str) -> list[LabelEntry]:
    entries, failed = dict[str, LabelEntry](), 0
    for result in read_results(location):
        if result.image in entries:
            raise UsageError(f"{location} has two results for {result.image}. Keep one.")
        found = list[Label](map(Prediction.of, result.instances))
        entries[result.image] = LabelEntry((result.image,), found, f"{result.image} in {location}")
        failed += result.error is not None
    if failed:
        log.warning("Error records in %s, which predict nothing: %d.", location, failed)
    return list(entries.values())


def _viewed(entry: LabelEntry, photo: str, truth: Truth) -> list[Prediction]:
    """Turn predictions in a label format by their photo's EXIF orientation."""
    labels = None
    with suppress(PhotoError):
        if entry.labels and photo in truth.files:
            labels = entry.as_viewed(read_file(truth.files[photo], DEFAULT_LIMITS), DEFAULT_LIMITS)
    return [Prediction(one.polygon, one.text, one.script) for one in labels or entry.as_stated()]


def read_predictions(location: str, truth: Truth) -> dict[str, list[Prediction]]:
    """Each photo's predictions, by the truth's keys. A photo with no record is left out."""
    if Path(location).is_fifo():
        raise UsageError(f"{location} is a pipe. Save the predictions to a file, and name that.")
    are_records = _are_records(location)
    entries = _record_entries(location) if are_records else read_files(location, False).entries
    if not entries:
        raise UsageError(f"{location} holds no predictions. Check the path.")
    found = {
        photo: cast(list[Prediction], entry.labels) if are_records else _viewed(entry, photo, truth)
        for entry, photo in zip(entries, match_photos(entries, truth.labels), strict=True)
        if photo is not None
    }
    if not found:
        raise UsageError(
            f"No labelled photo has a prediction in {location}: their names differ, "
            f"such as {next(iter(truth.labels))} and {entries[0].names[0]}."
        )
    if missed := len(truth.labels) - len(found):
        log.warning(
            "Labelled photos with no prediction in %s, whose words count as missed: %d.",
            location,
            missed,
        )
    if spare := len(entries) - len(found):
        log.warning("Photos in %s with no labels, which are not scored: %d.", location, spare)
    return found
