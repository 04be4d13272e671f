"""Put signs into photos, tilted and in perspective."""

import math

import cv2
import numpy as np

from sightread.core.arrays import Array, Pixels
from sightread.core.rng import Rng
from sightread.datasets.scenes import Label, Scene
from sightread.geometry.ribbons import extent
from sightread.synth import layouts
from sightread.synth.camera import blurred, photographed
from sightread.synth.documents import any_document
from sightread.synth.lettering import Line
from sightread.synth.materials import Materials
from sightread.synth.painting import paint_sign
from sightread.synth.textures import background, false_print, pattern, picture
from sightread.synth.wrapping import wrapped
from sightread.text.alphabets import LETTERS
from sightread.text.writing_systems import scripts_in

SMALLEST_DRAWN = 20  # smaller capitals are drawn at this height and then scaled down
SMALLEST_LEGIBLE = 6.5  # label height in pixels
FINER_STROKES = 1.8  # how many times higher other scripts must be than Latin, to be legible


def _is_fine(labels: list[Label]) -> bool:
    return any(scripts_in(label.text or "") - LETTERS.keys() for label in labels)


def _corners(width: float, height: float) -> Array:
    return np.array([[0, 0], [width, 0], [width, height], [0, height]], np.float32)


def _any_angle(rng: Rng) -> float:
    match rng.weighted(level=62, tilted=24, steep=7, sideways=5, inverted=2):
        case "level":
            return rng.gauss(0, 3)
        case "tilted":
            return rng.gauss(0, 16)
        case "steep":
            return rng.uniform(-80, 80)
        case "sideways":
            return rng.gauss(90 * rng.sign(), 4)
    return rng.gauss(180, 15)


def _posed(sign: Scene, zoom: float, degrees: float, rng: Rng, flat: bool = False) -> Scene:
    """The sign as seen from somewhere, cut to its bounding box."""
    if not flat and rng.chance(0.08):
        sign = wrapped(sign, rng)
    rows, columns = sign.photo.shape[:2]
    quad = _corners(columns, rows) - (columns / 2, rows / 2)
    if not flat and rng.chance(0.55):
        quad[:, 1] *= 1 + np.sign(quad[:, 0]) * rng.uniform(-0.22, 0.22)
        quad[:, 0] *= rng.uniform(0.55, 1) * (
            1 + np.sign(quad[:, 1]) * min(rows / columns, 1) * rng.gauss(0, 0.06)
        )
        quad[:, 1] += quad[:, 0] * rng.gauss(0, 0.17)
    quad = quad @ cv2.getRotationMatrix2D((0, 0), degrees, zoom)[:, :2]
    quad = (quad - quad.min(axis=0)).astype(np.float32)
    pixels = sign.photo
    if zoom < 0.8:
        smaller = (math.ceil(columns * zoom * 1.2), math.ceil(rows * zoom * 1.2))
        pixels = cv2.resize(pixels, smaller, interpolation=cv2.INTER_AREA)
    warp = cv2.getPerspectiveTransform(_corners(*pixels.shape[1::-1]) - 0.5, quad - 0.5)
    pixels = cv2.warpPerspective(pixels, warp, np.ceil(quad.max(axis=0)).astype(int).tolist())
    homography = cv2.getPerspectiveTransform(_corners(columns, rows), quad)
    return Scene(pixels, [label.transformed(homography) for label in sign.labels])


def _lay(photo: Pixels, sign: Pixels, x: int, y: int) -> None:
    """Composite a premultiplied RGBA sign in place; it may hang over the photo's edge."""
    patch = photo[max(y, 0) : max(y + sign.shape[0], 0), max(x, 0) : max(x + sign.shape[1], 0)]
    if patch.size:
        sign = sign[max(-y, 0) :, max(-x, 0) :][: patch.shape[0], : patch.shape[1]]
        clear = cv2.cvtColor(255 - sign[..., 3], cv2.COLOR_GRAY2RGB)
        patch[:] = cv2.add(
            cv2.multiply(patch, clear, scale=1 / 255), cv2.cvtColor(sign, cv2.COLOR_RGBA2RGB)
        )


def _obstruct(photo: Pixels, size: float, rng: Rng) -> None:
    """A wire, a twig or a seam across the text."""
    rows, columns = photo.shape[:2]
    for _ in range(rng.randint(1, 3)):
        start, end = ((rng.randrange(columns), rng.randrange(rows)) for _ in range(2))
        tone = rng.uniform(0, 255)
        cv2.line(
            photo, start, end, (tone, tone, tone), int(size * rng.uniform(0, 0.1)) + 1, cv2.LINE_AA
        )


def close_up(materials: Materials, rng: Rng, documents: float = 0.03) -> Scene:
    """One sign that fills a small photo: the source of crops. A share are `documents`."""
    drawn, printed = rng.uniform(24, 38), rng.chance(documents)
    size = rng.scale(7, 20) if rng.chance(0.5) else rng.uniform(18, drawn)
    lines = (
        any_document(materials, drawn, rng, 2)
        if printed
        else layouts.any_layout(materials, drawn, rng)
    )
    smallest = min(line.size for line in lines) / drawn
    least = 7 * (FINER_STROKES if _is_fine(lines[0].labels) else 1)
    size = min(max(size, least / smallest), drawn)
    behind = picture(materials, 96, 48, rng)
    sign = paint_sign(lines, behind, size / drawn, materials, rng, printed)
    sign = _posed(sign, size / drawn, rng.gauss(0, 4), rng, flat=printed)
    photo = cv2.resize(behind, sign.photo.shape[1::-1])
    _lay(photo, sign.photo, 0, 0)
    if size > 14 and rng.chance(0.1):
        _obstruct(photo, size, rng)
    if printed and rng.chance(0.3):  # a screenshot or a clean scan
        return Scene(photo, sign.labels)
    blur = size * smallest * rng.uniform(0.03, 0.07 if printed else 0.1)
    return Scene(photographed(photo, blur, rng), sign.labels)


class SceneBuilder:
    """A photo that signs are added to, each in a place that is still free."""

    def __init__(self, scene: Scene, materials: Materials, rng: Rng) -> None:
        self.photo, self.labels = scene.photo.copy(), list(scene.labels)
        self.materials, self.rng = materials, rng
        self.taken = np.zeros((self.photo.shape[0], self.photo.shape[1]), np.uint8)
        for label in self.labels:
            cv2.rectangle(self.taken, cv2.boundingRect(label.polygon.astype(np.float32)), 1, -1)

    def _free_place(self, width: int, height: int) -> tuple[int, int] | None:
        rows, columns = self.taken.shape
        for _ in range(12):
            x, y = (
                self.rng.randint(0, max(columns - width, 0)),
                self.rng.randint(0, max(rows - height, 0)),
            )
            if not self.taken[y : y + height : 3, x : x + width : 3].any():
                return x, y
        return None

    def add(self, lines: list[Line], size: float, printed: bool = False) -> None:
        """Paint the lines and place them with capitals `size` high, or smaller to fit."""
        rng, (rows, columns) = self.rng, self.taken.shape
        if _is_fine(lines[0].labels):
            size = max(size, SMALLEST_LEGIBLE * FINER_STROKES)
        degrees = rng.choice((0, 0, rng.gauss(0, 3))) if printed else _any_angle(rng)
        low = np.min([(line.x, line.y) for line in lines], axis=0)
        high = np.max([np.add((line.x, line.y), line.ink.shape[::-1]) for line in lines], axis=0)
        span = np.abs(cv2.getRotationMatrix2D((0, 0), degrees, 1)[:, :2]) @ (high - low)
        zoom = min(size / lines[0].size, columns / span[0], rows / span[1])
        for _ in range(3):
            width, height = np.ceil(span * zoom).astype(int).tolist()
            if place := self._free_place(width, height):
                break
            zoom *= 0.65
        if not place or zoom * lines[0].size < 5:
            return
        behind = self.photo[place[1] : place[1] + height, place[0] : place[0] + width]
        sign = paint_sign(lines, behind, zoom, self.materials, rng, printed)
        sign = _posed(sign, zoom, degrees, rng, flat=printed)
        pixels = sign.photo
        if not printed and rng.chance(0.5):
            pixels = blurred(pixels, min(zoom * lines[0].size * 0.06, 2.5), rng)
        x, y = place[0] + (width - pixels.shape[1]) // 2, place[1] + (height - pixels.shape[0]) // 2
        self._lay_under_earlier_text(pixels, x, y)
        self.taken[place[1] : place[1] + height, place[0] : place[0] + width] = 1
        self.labels += [self._placed(label, x, y) for label in sign.labels]

    def _lay_under_earlier_text(self, sign: Pixels, x: int, y: int) -> None:
        """A board may reach past the place that was found for its text, but covers no other."""
        rows, columns = self.taken.shape
        sign = sign[max(-y, 0) : rows - y, max(-x, 0) : columns - x]
        x, y = max(x, 0), max(y, 0)
        free = 1 - self.taken[y : y + sign.shape[0], x : x + sign.shape[1]]
        _lay(self.photo, cv2.copyTo(sign, free), x, y)

    def _placed(self, label: Label, x: int, y: int) -> Label:
        polygon = label.polygon + (x, y)
        cell = np.round(polygon + 0.3 * (polygon.mean(axis=0) - polygon)).astype(int)
        inside = (cell >= 0).all() and (cell < self.taken.shape[::-1]).all()
        least = SMALLEST_LEGIBLE * (FINER_STROKES if _is_fine([label]) else 1)
        legible = inside and min(extent(polygon)) >= 3 and extent(polygon)[1] >= least
        return Label(polygon, label.text if legible else None)

    def add_sign(self, size: float) -> None:
        drawn = min(max(size, SMALLEST_DRAWN), 120)
        self.add(layouts.any_layout(self.materials, drawn, self.rng), size)

    def add_clutter(self) -> None:
        """Something pasted that is not text, so that being pasted is no cue."""
        rng, (rows, columns) = self.rng, self.taken.shape
        width, height = (int(rng.scale(0.05, 0.5) * side) + 8 for side in (columns, rows))
        patch = (
            rng.choice((pattern, pattern, false_print))(width, height, rng)
            if rng.chance(0.6)
            else picture(self.materials, width, height, rng)
        )
        board = _posed(Scene(cv2.cvtColor(patch, cv2.COLOR_RGB2RGBA), []), 1, _any_angle(rng), rng)
        _lay(self.photo, board.photo, rng.randint(-width, columns), rng.randint(-height, rows))


def _screenshot(materials: Materials, width: int, height: int, rng: Rng) -> Scene:
    """Panels of print on a flat ground, which no camera has seen."""
    ground = np.full((height, width, 3), rng.choice((255, 245, 235, 30)), np.uint8)
    builder = SceneBuilder(Scene(ground, []), materials, rng)
    for rows in (14, 8, 4, 2):
        size = rng.scale(9, 20)
        builder.add(any_document(materials, SMALLEST_DRAWN, rng, rows), size, printed=True)
    return Scene(builder.photo, builder.labels)


def scene(materials: Materials, width: int, height: int, rng: Rng) -> Scene:
    """A whole photo with signs of many sizes, the largest placed first."""
    if rng.chance(0.08):
        return _screenshot(materials, width, height, rng)
    builder = SceneBuilder(Scene(background(materials, width, height, rng), []), materials, rng)
    for _ in range(rng.randint(0, 4) if materials.backgrounds else 0):
        builder.add_clutter()
    if rng.chance(0.2):
        size = rng.scale(8, 24)
        lines = any_document(materials, max(size, SMALLEST_DRAWN), rng, rng.randint(5, 16))
        builder.add(lines, size, printed=True)
    largest = max(min(width, height) * rng.scale(0.05, 0.4), 12)
    sizes = [largest] + [rng.scale(max(8, largest / 6), largest) for _ in range(rng.randint(2, 8))]
    for size in sorted(sizes, reverse=True):
        builder.add_sign(size)
    if rng.chance(0.15):
        _obstruct(builder.photo, 30, rng)
    return Scene(photographed(builder.photo, 1.2, rng), builder.labels)
