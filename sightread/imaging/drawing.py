"""Pictures of results, for people to look at."""

import numpy as np
from PIL import Image, ImageDraw

from sightread.imaging.fonts import font_for
from sightread.imaging.limits import Limits
from sightread.imaging.loading import Photo, load_photo, to_jpeg
from sightread.records import Result
from sightread.storage.file_kinds import DRAWING_SUFFIX
from sightread.storage.file_names import name_inside
from sightread.storage.files import Folder
from sightread.text.writing_systems import script_of

COLOURS = ("#00e676", "#ffd600", "#00e5ff", "#ff80ab", "#ffab40", "#b388ff")  # one for each line
SMALLEST, LARGEST = 900, 2000  # the picture's long side
Box = tuple[float, float, float, float]


def _tag_box(
    points: np.ndarray, size: tuple[float, float], taken: list[Box], canvas: Image.Image
) -> Box:
    """Beside the word, inside the picture, and covering as little other text as it can."""
    width, height = size
    (left, top), (right, bottom), middle = (
        points.min(axis=0),
        points.max(axis=0),
        points[:, 1].mean(),
    )
    corners = np.array(
        [
            (points[0, 0], points[0, 1] - height),
            (left, top - height),
            (left, bottom),
            (right, middle - height / 2),
            (left - width, middle - height / 2),
            (left, top - 2 * height),
            (left, bottom + height),
        ]
    ).clip(0, (max(canvas.width - width, 0), max(canvas.height - height, 0)))
    boxes, others = np.hstack([corners, corners + size])[:, None], np.array(taken)
    shared = np.minimum(boxes[..., 2:], others[:, 2:]) - np.maximum(boxes[..., :2], others[:, :2])
    x0, y0, x1, y1 = boxes[(shared.clip(0).prod(-1).sum(-1) // (0.1 * width * height)).argmin(), 0]
    return x0, y0, x1, y1


def draw(photo: Photo, result: Result, limits: Limits | None = None) -> Image.Image:
    """The photo with each polygon, a dot where its text starts, and its reading or script."""
    canvas = Image.fromarray(load_photo(photo, limits or Limits()))
    zoom = min(max(max(canvas.size), SMALLEST), LARGEST) / max(canvas.size)
    canvas = canvas.resize(
        (max(round(canvas.width * zoom), 1), max(round(canvas.height * zoom), 1))
    )
    pen, unit = ImageDraw.Draw(canvas), max(canvas.size) / 1000
    outlines = [np.array(instance.polygon) * zoom for instance in result.instances]
    colours = [COLOURS[instance.line % len(COLOURS)] for instance in result.instances]
    for points, colour in zip(outlines, colours, strict=True):
        pen.line([*map(tuple, points), tuple(points[0])], colour, round(2 * unit), joint="curve")
        pen.circle(tuple(points[0]), 3 * unit, colour)
    taken: list[Box] = [(*points.min(axis=0), *points.max(axis=0)) for points in outlines]
    for instance, points, colour in zip(result.instances, outlines, colours, strict=True):
        if tag := instance.text or (instance.script and f"({instance.script})"):
            size = round(np.clip(0.6 * np.hypot(*(points[0] - points[-1])), 11 * unit, 22 * unit))
            font = font_for(tag, instance.script or script_of(tag), size)
            box = _tag_box(points, (pen.textlength(tag, font) + 4, size * 1.2), taken, canvas)
            taken.append(box)
            pen.rectangle(box, colour)
            pen.text((box[0] + 2, (box[1] + box[3]) / 2), tag, "black", font, anchor="lm")
    return canvas


def save_drawing(photo: Photo, result: Result, folder: Folder, limits: Limits) -> None:
    """Write the drawing under a name that no photo has, and never outside `folder`."""
    if result.error is None:
        name = name_inside(result.image, DRAWING_SUFFIX)
        (folder / name).write_bytes(to_jpeg(draw(photo, result, limits)))
