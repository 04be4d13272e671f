"""A set of predictions, from results or from labels, sorted to the labelled photos."""

import logging
import re
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import cast

import numpy as np

from sightread.datasets.folders import read_files
from sightread.datasets.names import match_photos
from sightread.datasets.scenes import Label
from sightread.datasets.sheets import Sheet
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
        """A detector's score stands in where nothing was read."""
        confidence = one.detection_score if one.confidence is None else one.confidence
        return cls(np.array(one.polygon), one.text, one.script, confidence, one.line)


def _are_records(location: str) -> bool:
    if not (place := Folder.at(location)).is_file():
        names = Folder.open(location).files()
        return any(name == MANIFEST or name.endswith(".parquet") for name in names)
    with place.filesystem.open_input_stream(place.path, compression=None) as stream:
        is_record = bool(RECORD_START.match(stream.read(100)))
    return is_record or Path(location).suffix.lower() not in (".txt", ".xml", ".json", ".zip")


def _record_sheets(location: str) -> list[Sheet]:
    sheets, failed = dict[str, Sheet](), 0
    for result in read_results(location):
        if result.image in sheets:
            raise UsageError(f"{location} has two results for {result.image}. Keep one.")
        found = list[Label](map(Prediction.of, result.instances))
        sheets[result.image] = Sheet((result.image,), found, f"{result.image} in {location}")
        failed += result.error is not None
    if failed:
        log.warning("Error records in %s, which predict nothing: %d.", location, failed)
    return list(sheets.values())


def _viewed(sheet: Sheet, photo: str, truth: Truth) -> list[Prediction]:
    """Predictions in a label format turn with the photo, as its true labels do."""
    labels = None
    with suppress(PhotoError):
        if sheet.labels and photo in truth.files:
            labels = sheet.as_viewed(read_file(truth.files[photo], DEFAULT_LIMITS), DEFAULT_LIMITS)
    return [Prediction(one.polygon, one.text, one.script) for one in labels or sheet.as_stated()]


def read_predictions(location: str, truth: Truth) -> dict[str, list[Prediction]]:
    """By the truth's keys. A photo that has no prediction is left out."""
    if Path(location).is_fifo():
        raise UsageError(f"{location} is a pipe. Save the predictions to a file, and name that.")
    are_records = _are_records(location)
    sheets = _record_sheets(location) if are_records else read_files(location, False).sheets
    if not sheets:
        raise UsageError(f"{location} holds no predictions. Check the path.")
    found = {
        photo: cast(list[Prediction], sheet.labels) if are_records else _viewed(sheet, photo, truth)
        for sheet, photo in zip(sheets, match_photos(sheets, truth.labels), strict=True)
        if photo is not None
    }
    if not found:
        raise UsageError(
            f"No labelled photo has a prediction in {location}: their names differ, "
            f"such as {next(iter(truth.labels))} and {sheets[0].names[0]}."
        )
    if missed := len(truth.labels) - len(found):
        log.warning(
            "Labelled photos with no prediction in %s, whose words count as missed: %d.",
            location,
            missed,
        )
    if spare := len(sheets) - len(found):
        log.warning("Photos in %s with no labels, which are not scored: %d.", location, spare)
    return found
