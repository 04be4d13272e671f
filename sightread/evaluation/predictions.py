"""A set of predictions, from results or from labels, sorted to the labelled photos."""

import logging
import posixpath
import re
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import cast

import numpy as np

from sightread.datasets.entries import LabelEntry
from sightread.datasets.folders import read_files
from sightread.datasets.names import match_photos, split_of
from sightread.datasets.scenes import Label
from sightread.errors import PhotoError, UsageError
from sightread.evaluation.truth import Truth
from sightread.imaging.limits import DEFAULT_LIMITS
from sightread.imaging.loading import read_file
from sightread.records import Instance
from sightread.results.reading import read_results
from sightread.results.store import shortfall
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


@dataclass(frozen=True)
class PredictionSet:
    """What one tool found, by the truth's keys."""

    photos: dict[str, list[Prediction]]  # without those that have no record, or an error record
    errors: dict[str, str]  # of the error records
    shortfall: str | None = None  # what the job lacks, if it is not whole

    def __iter__(self) -> Iterator[Prediction]:
        return (one for found in self.photos.values() for one in found)

    def absence(self, photo: str) -> str | None:
        """Why a labelled photo has no predictions, or None if the tool ran on it."""
        if photo in self.errors:
            return f"failed: {self.errors[photo]}"
        return None if photo in self.photos else "has no prediction"


def _are_records(location: str) -> bool:
    if not (place := Folder.at(location)).is_file():
        names = Folder.open(location).files()
        return any(name == MANIFEST or name.endswith(".parquet") for name in names)
    with place.filesystem.open_input_stream(place.path, compression=None) as stream:
        is_record = bool(RECORD_START.match(stream.read(100)))
    return is_record or Path(location).suffix.lower() not in (".txt", ".xml", ".json", ".zip")


def _record_entries(location: str) -> tuple[list[LabelEntry], dict[str, str]]:
    """An entry for each record, and the errors by `image`."""
    entries, errors = dict[str, LabelEntry](), dict[str, str]()
    for result in read_results(location):
        if result.image in entries:
            raise UsageError(f"{location} has two results for {result.image}. Keep one.")
        found = list[Label](map(Prediction.of, result.instances))
        entries[result.image] = LabelEntry((result.image,), found, f"{result.image} in {location}")
        if result.error is not None:
            errors[result.image] = result.error
    return list(entries.values()), errors


def _viewed(entry: LabelEntry, photo: str, truth: Truth) -> list[Prediction]:
    """Turn predictions in a label format by their photo's EXIF orientation."""
    labels = None
    with suppress(PhotoError):
        if entry.labels and photo in truth.files:
            labels = entry.as_viewed(read_file(truth.files[photo], DEFAULT_LIMITS), DEFAULT_LIMITS)
    return [Prediction(one.polygon, one.text, one.script) for one in labels or entry.as_stated()]


def _paired(entries: list[LabelEntry], truth: Truth) -> dict[str, LabelEntry]:
    """The entries by the truth's keys. Labels named as `test/labels` never take `train/a.jpg`."""
    if own := truth.split:
        entries = [
            one for one in entries if split_of(posixpath.dirname(one.names[0])) in (None, own)
        ]
    photos = match_photos(entries, truth.labels, strict=True)
    return {photo: one for one, photo in zip(entries, photos, strict=True) if photo is not None}


def read_predictions(location: str, truth: Truth) -> PredictionSet:
    """Read a set, and log what keeps it from being scored whole."""
    if Path(location).is_fifo():
        raise UsageError(f"{location} is a pipe. Save the predictions to a file, and name that.")
    if are_records := _are_records(location):
        entries, errors = _record_entries(location)
    else:
        entries, errors = read_files(location, False).entries, {}
    if not entries:
        raise UsageError(f"{location} holds no predictions. Check the path.")
    if not (paired := _paired(entries, truth)):
        raise UsageError(
            f"No labelled photo has a prediction in {location}: their names differ, such as "
            f"{next(iter(truth.labels))} in {truth.source} and {entries[0].names[0]}. "
            "If only the folders were renamed, give the photos' folder with --photos."
        )
    found = PredictionSet(
        {
            photo: cast(list[Prediction], one.labels) if are_records else _viewed(one, photo, truth)
            for photo, one in paired.items()
            if one.names[0] not in errors
        },
        {photo: errors[one.names[0]] for photo, one in paired.items() if one.names[0] in errors},
        shortfall(Folder.at(location)),
    )
    if found.shortfall:
        log.warning("%s is an unfinished job: %s. Run annotate again.", location, found.shortfall)
    counts = {
        "Error records in %s, whose words count as missed": len(found.errors),
        "Labelled photos with no prediction in %s, whose words count as missed": (
            len(truth.labels) - len(paired)
        ),
        "Photos in %s with no labels, which are not scored": len(entries) - len(paired),
        "Unread texts in %s, which count for detection and not as readings": (
            sum(one.text is None for one in found)
        ),
    }
    for what, count in counts.items():
        if count:
            log.warning("%s: %d.", what % location, count)
    return found
