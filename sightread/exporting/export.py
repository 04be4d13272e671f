"""Write results in another format, a record at a time."""

import itertools
import logging
import time
from collections.abc import Iterable, Iterator
from pathlib import Path

import numpy as np

from sightread.core.progress import SECONDS_BETWEEN_LINES
from sightread.datasets.entries import orientation_of
from sightread.errors import PhotoError, UsageError
from sightread.exporting.coco import Coco
from sightread.exporting.crops import Crops
from sightread.exporting.destination import check_unused, destination
from sightread.exporting.hocr import Hocr
from sightread.exporting.labelling_tools import LabelMe, LabelStudio
from sightread.exporting.photos import PHOTOS_AT_ONCE, PhotoFinder, records
from sightread.exporting.plain import Csv, JsonLines, Text
from sightread.exporting.polygon_files import Icdar2015, Polygons
from sightread.exporting.toolkits import Mmocr, PaddleOcr
from sightread.exporting.writer import MODEL_LABELLED, Context, PhotoRecord, Writer, with_polygons
from sightread.imaging.limits import Limits
from sightread.jobs.originals import Found
from sightread.records import Result
from sightread.results.reading import read_results
from sightread.results.store import shortfall
from sightread.selecting.lists import images_listed
from sightread.storage.files import Folder

log = logging.getLogger(__name__)
WRITERS: dict[str, type[Writer]] = {
    "icdar2015": Icdar2015,
    "polygons": Polygons,
    "coco": Coco,
    "mmocr": Mmocr,
    "paddleocr": PaddleOcr,
    "labelme": LabelMe,
    "labelstudio": LabelStudio,
    "jsonl": JsonLines,
    "csv": Csv,
    "text": Text,
    "hocr": Hocr,
    "crops": Crops,
}
# A photo that has a result was within the limits of its job, which may have been raised.
LIMITS = Limits(megapixels=1000, megabytes=2000)


def export(
    results: str | Path,
    out: str | Path,
    form: str,
    photos: str | Path | None = None,
    prefix: str | None = None,
    assume_upright: bool = False,
    *,
    only: str | Path | None = None,
    partial: bool = False,
    detection_only: bool = False,
) -> int:
    """Write the results, and return how many photos that was. What was changed is logged.

    `only` is a list file of photos. `partial` allows a job that is not whole.
    """
    if form not in WRITERS:
        raise UsageError(f"There is no format {form!r}. Choose from {', '.join(WRITERS)}.")
    kind, folder = WRITERS[form], Folder.at(out)
    if detection_only and not kind.holds_plain_regions:
        able = [name for name, writer in WRITERS.items() if writer.holds_plain_regions]
        raise UsageError(f"--detection-only needs one of the formats {', '.join(able)}.")
    check_unused(folder)
    lacking = _check_results(results, partial)
    wanted = None if only is None else images_listed(only, results)
    opens = kind.needs == "pixels" or (kind.needs == "orientation" and not assume_upright)
    finds = opens or kind.links_photos
    source = PhotoFinder.of(results, photos, LIMITS) if finds else PhotoFinder(None)
    if opens:
        found = _at_hand(source.with_content(results, wanted), source, kind)
    else:
        found = ((one, None) for one in records(results, wanted))

    with destination(folder) as place:
        writer, written, read = kind(Context(place, source, prefix, detection_only)), 0, set[bool]()
        for result, content in _reported(found):
            read.update(bool(one.text) for one in result.instances)
            photo = _opened(result, content)
            try:
                written += _add(writer, result, photo)
            except PhotoError as error:
                what = "Photos that are missing, damaged or of another size, left out"
                place.note(what, result.image, cause=str(error))
        writer.end()
        summary = {"format": form, "description": MODEL_LABELLED, "photos": written}
        place.finish(summary | ({"partial": lacking} if lacking else {}))
    if read == {False} and kind.holds_plain_regions and not detection_only:
        log.warning("Nothing was read. To train a detector on the polygons, add --detection-only.")
    return written


def _check_results(results: str | Path, partial: bool) -> str | None:
    """Refuse empty results, and a job that is not whole unless `partial`. Returns what it lacks."""
    first = next(read_results(results), None)
    if (lacking := shortfall(Folder.at(results))) and not partial:
        raise UsageError(
            f"{results} is an unfinished job: {lacking}. "
            "Run annotate again to finish it, or export what there is with --partial."
        )
    if first is None:
        raise UsageError(f"{results} holds no results. Name a job's folder or JSON lines.")
    if lacking:
        log.warning("This export is partial: %s.", lacking)
    return lacking


def _add(writer: Writer, result: Result, photo: PhotoRecord | PhotoError) -> bool:
    """Write one record, or note why not. As a label, an error record would mean no text."""
    if result.error is not None and not writer.holds_errors:
        writer.out.note("Photos that were unreadable, left out", result.image, cause=result.error)
        return False
    if isinstance(photo, PhotoError):
        raise photo
    if writer.needs == "size" and not (result.width and result.height):
        writer.out.note("Records with no width and height, left out", result.image)
        return False
    writer.add(with_polygons(photo, writer.out) if writer.holds_labels else photo)
    return True


def _at_hand(found: Iterator[Found], photos: PhotoFinder, kind: type[Writer]) -> Iterator[Found]:
    """All of `found`, unless none of its first few photos is there, which is refused at once."""
    taken, sound = list[Found](), list[Found]()
    while len(sound) < PHOTOS_AT_ONCE and (one := next(found, None)):
        taken.append(one)
        sound += [one] * (one[0].error is None)
    if sound and all(isinstance(content, PhotoError) for _, content in sound):
        place = photos.folder.uri if photos.folder else "the current folder"
        other = "" if kind.needs == "pixels" else ", or pass --assume-upright if none is rotated"
        raise UsageError(
            f"This format needs the photos, and {sound[0][0].image} is not in {place}. "
            f"Say where they are with --photos{other}."
        )
    return itertools.chain(taken, found)


def _opened(result: Result, content: bytes | PhotoError | None) -> PhotoRecord | PhotoError:
    if isinstance(content, PhotoError):
        return content
    if content is None:
        return PhotoRecord(result)
    try:
        turn, _, size = orientation_of(content, LIMITS)
    except PhotoError as error:
        return error
    if result.width and size != (result.width, result.height):
        return PhotoError(f"it had {(result.width, result.height)} pixels and now has {size}")
    return PhotoRecord(result, content, None if (turn == np.eye(3)).all() else np.linalg.inv(turn))


def _reported(found: Iterable[Found]) -> Iterator[Found]:
    logged = time.monotonic()
    for count, one in enumerate(found):
        if time.monotonic() - logged > SECONDS_BETWEEN_LINES:
            log.info("Exporting: %d photos so far", count)
            logged = time.monotonic()
        yield one
