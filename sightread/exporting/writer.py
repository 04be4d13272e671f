"""The base class of the formats' writers, and what they are given."""

import json
from dataclasses import dataclass, replace
from importlib.metadata import version
from typing import IO, Any, Literal

import numpy as np

from sightread.core.arrays import Array, Points
from sightread.datasets.entries import DONT_CARE, Size
from sightread.exporting.destination import Destination
from sightread.exporting.photos import PhotoFinder
from sightread.records import Instance, Result

MADE_BY = f"sightread {version('sightread')}"
MODEL_LABELLED = f"Model-labelled by {MADE_BY}"


@dataclass(frozen=True)
class PhotoRecord:
    """A record, with what its format needs to know of the photo itself."""

    result: Result
    content: bytes = b""
    to_stored: Array | None = None  # 3 × 3, from the viewed pixels; None if they are the same

    def stored(self, polygon: Points) -> Points:
        if self.to_stored is None:
            return polygon
        return (polygon @ self.to_stored[:2, :2].T + self.to_stored[:2, 2]).round(6)

    @property
    def size(self) -> Size:
        size = (self.result.width or 0, self.result.height or 0)
        return size if self.to_stored is None or self.to_stored[0, 0] else size[::-1]


@dataclass(frozen=True)
class Context:
    out: Destination
    photos: PhotoFinder
    prefix: str | None  # goes before each photo's name, where a format holds one
    detection_only: bool  # every polygon is a plain region, with no text


class Writer:
    needs: Literal["record", "size", "orientation", "pixels"] = "record"
    holds_errors = False
    links_photos = False  # its files say where each photo lies
    holds_labels = True  # each instance as a polygon
    holds_plain_regions = False  # polygons that have no text and are not don't-care

    def __init__(self, context: Context) -> None:
        self.context, self.out = context, context.out
        self.start()

    def start(self) -> None:
        pass

    def add(self, photo: PhotoRecord) -> None:
        raise NotImplementedError

    def end(self) -> None:
        pass

    def path_of(self, photo: PhotoRecord) -> str:
        return (self.context.prefix or "") + photo.result.image

    def texts(self, photo: PhotoRecord, marks: tuple[str, ...] = (DONT_CARE,)) -> list[str]:
        """Each instance's text: `###` where it is unread, and empty for detection only."""
        texts = [text_of(one) for one in photo.result.instances]
        if self.context.detection_only:
            return [""] * len(texts)
        name = photo.result.image
        self.out.note("Unread texts, written as don't-care", name, texts.count(""))
        lookalikes = sum(text.strip() in marks for text in texts)
        self.out.note("Texts that the format takes for its don't-care mark", name, lookalikes)
        return [text or DONT_CARE for text in texts]


def text_of(instance: Instance) -> str:
    return instance.text if instance.text and instance.text.strip() else ""


def points_of(instance: Instance) -> Points:
    return np.array(instance.polygon, float)


def bounds(points: list[tuple[float, float]]) -> list[float]:
    """Left, top, right, bottom."""
    x, y = zip(*points, strict=True)
    return [min(x), min(y), max(x), max(y)]


def with_polygons(photo: PhotoRecord, out: Destination) -> PhotoRecord:
    """Drop instances of fewer than three points, which no importer takes."""
    kept = [one for one in photo.result.instances if len(one.polygon) > 2]
    if not (thin := len(photo.result.instances) - len(kept)):
        return photo
    out.note("Instances with fewer than three points, left out", photo.result.image, thin)
    return replace(photo, result=photo.result.model_copy(update={"instances": kept}))


class JsonItems:
    """The inside of a JSON list, in ASCII, since importers open files in the locale's encoding."""

    def __init__(self, stream: IO[str]) -> None:
        self.stream, self.count = stream, 0

    def add(self, item: Any) -> None:
        self.stream.write((",\n" if self.count else "\n") + json.dumps(item, separators=(",", ":")))
        self.count += 1
