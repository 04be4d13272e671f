"""ICDAR 2015 and polygon text files, one a photo, in stored pixels."""

import cv2
import numpy as np

from sightread.core.arrays import Points
from sightread.datasets.entries import DONT_CARE, as_typed
from sightread.datasets.polygon_files import SCRIPTED, SPACES, Format, parse_line
from sightread.exporting.writer import PhotoRecord, Writer, points_of


def as_quadrilateral(polygon: Points) -> Points:
    """The smallest rectangle around it, clockwise, with its first side along the text."""
    if len(polygon) == 4:
        return polygon
    box = cv2.boxPoints(cv2.minAreaRect(polygon.astype(np.float32))).astype(float)
    heading = polygon[max(len(polygon) // 2 - 1, 1)] - polygon[0]
    sides = np.roll(box, -1, axis=0) - box
    along = sides @ heading / np.maximum(np.hypot(*sides.T), 1e-6)
    return np.roll(box, -along.argmax(), axis=0)


class Polygons(Writer):
    needs = "orientation"
    form: Format = "polygons"
    pattern = "{name}.txt"

    def outlines(self, photo: PhotoRecord) -> list[Points]:
        return [photo.stored(points_of(one)) for one in photo.result.instances]

    def add(self, photo: PhotoRecord) -> None:
        name, texts, lines, altered = photo.result.image, self.texts(photo), [], 0
        for outline, text in zip(self.outlines(photo), texts, strict=True):
            numbers = ",".join(repr(x).removesuffix(".0") for x in outline.ravel().tolist())
            line, held = self._line(numbers, SPACES.sub(" ", as_typed(text.replace("\0", " "))))
            lines.append(line + "\n")
            altered += text not in ("", DONT_CARE) and held != as_typed(text)
        self.out.note("Texts that a line of this format cannot hold exactly", name, altered)
        self.out.write(self.out.name_for(name, self.pattern), "".join(lines).encode())

    def _line(self, numbers: str, text: str) -> tuple[str, str | None]:
        """The line, and the text that it gives back. Few tools read quotes, so they come last."""
        if text.isalnum():
            return f"{numbers},{text}", text
        bare = f"{numbers},{text or DONT_CARE}"
        # Among other lines, these would pass for a spreadsheet's padding, or for MLT's script.
        misleads = text.endswith(",") or SCRIPTED.match(text)
        held = None if misleads else _text_in(bare, self.form)
        if held == text or not text:
            return bare, held
        quoted = '{},"{}"'.format(numbers, text.replace('"', '""'))
        return (quoted, text) if _text_in(quoted, self.form) == text else (bare, held)


def _text_in(line: str, form: Format) -> str | None:
    try:
        return parse_line(line, form).text
    except ValueError:
        return None


class Icdar2015(Polygons):
    form = "icdar2015"
    pattern = "gt_{stem}.txt"

    def outlines(self, photo: PhotoRecord) -> list[Points]:
        name, polygons = photo.result.image, list(map(points_of, photo.result.instances))
        fitted = sum(len(polygon) != 4 for polygon in polygons)
        self.out.note("Polygons replaced by the smallest rectangle around them", name, fitted)
        exact = np.array([photo.stored(as_quadrilateral(polygon)) for polygon in polygons])
        whole = exact.round() + 0.0  # without -0.0
        moved = (whole != exact).reshape(-1, 8).any(axis=1).sum()
        self.out.note("Polygons rounded to whole pixels", name, int(moved))
        return list(whole)
