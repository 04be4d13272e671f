"""Set one line of words along a straight or curved path, and outline each word."""

import math
from dataclasses import dataclass, replace

import cv2
import numpy as np

from sightread.core.arrays import Array
from sightread.datasets.scenes import Label
from sightread.geometry.ribbons import from_edges, pad
from sightread.synth import displays
from sightread.synth.fonts import Font, Glyph, pieces
from sightread.text.writing_systems import RIGHT_TO_LEFT

GLYPH_SIZES = (24, 48, 128)
LABEL_MARGIN = 0.13  # in capital heights: people draw a little outside the ink


@dataclass(frozen=True)
class Typeface:
    """`size` is the height of capitals in pixels; spacings are in capital heights."""

    font: Font
    size: float
    stretch: float = 1
    slant: float = 0
    letter_spacing: float = 0
    word_spacing: float = 0.5
    initial: float = 1  # how much larger a word's first letter is than the others
    bounce: float = 0  # how far letters stray from the baseline
    unevenness: float = 0  # how much smaller some letters are than others, as in a logo
    display: str | None = None  # `segments` or `dots`, in place of the font
    stroke: int = 6  # of a display

    @property
    def drawn_at(self) -> int:
        if self.display:
            return displays.HEIGHT
        return next((size for size in GLYPH_SIZES if size * 1.15 >= self.size), GLYPH_SIZES[-1])

    def glyphs(self, word: str) -> list[Glyph]:
        if self.display:
            return [displays.display_glyph(self.display, one, self.stroke) for one in word]
        return pieces(self.font, self.drawn_at, word)


@dataclass(frozen=True)
class Path:
    """The middle of a line, level at its centre. A positive curvature makes an arch."""

    curvature: float = 0
    wave_height: float = 0
    wave_length: float = 1
    upright: bool = False  # letters are sheared along the path rather than turned

    @property
    def straight(self) -> bool:
        return not (self.curvature or self.wave_height)

    def at(self, distance: float) -> tuple[float, float, float, float, float, float]:
        """The point, the direction forwards and the direction down."""
        if self.curvature:
            angle = distance * self.curvature
            x, y = math.sin(angle) / self.curvature, (1 - math.cos(angle)) / self.curvature
        else:
            pace = math.tau / self.wave_length
            x, y = distance, self.wave_height * math.sin(distance * pace)
            angle = math.atan(self.wave_height * pace * math.cos(distance * pace))
        cos, sin = math.cos(angle), math.sin(angle)
        return (x, y, cos, sin, 0, 1) if self.upright else (x, y, cos, sin, -sin, cos)


@dataclass(frozen=True)
class Letter:
    """A glyph on a flat line: the box of its ink, from the line's start and mid-height."""

    glyph: Glyph
    left: float
    top: float
    width: float
    height: float


@dataclass(frozen=True)
class Line:
    """Ink whose top left corner is at (x, y), and labels in the same frame as that corner."""

    ink: Array
    x: int
    y: int
    size: float
    labels: list[Label]

    def moved(self, right: float, down: float) -> "Line":
        shift = (round(right), round(down))
        labels = [Label(label.polygon + shift, label.text) for label in self.labels]
        return Line(self.ink, self.x + shift[0], self.y + shift[1], self.size, labels)


Run = list[tuple[str, list[Letter]]]


def _letter(shape: Glyph, face: Typeface, pen: float) -> tuple[Letter, float]:
    tall = face.size / face.drawn_at
    wide, (rows, columns) = tall * face.stretch, shape.ink.shape
    top = shape.top * tall + face.size / 2
    letter = Letter(shape, pen + shape.left * wide, top, columns * wide, rows * tall)
    return letter, shape.advance * wide


def _shrunk(letter: Letter, pen: float, baseline: float, factor: float) -> Letter:
    left, top = pen + (letter.left - pen) * factor, baseline + (letter.top - baseline) * factor
    return Letter(letter.glyph, left, top, letter.width * factor, letter.height * factor)


def set_flat(words: list[str], face: Typeface) -> tuple[Run, float]:
    """The letters of each word, and the width of the line."""
    run, pen, end = [], 0.0, 0.0
    for word in reversed(words) if face.font.script in RIGHT_TO_LEFT else words:
        letters = []
        for index, shape in enumerate(face.glyphs(word)):
            letter, advance = _letter(shape, face, pen)
            if face.initial != 1 and index:
                letter = _shrunk(letter, pen, face.size / 2, 1 / face.initial)
                advance /= face.initial
            if face.unevenness:
                factor = 1 - face.unevenness * abs(math.sin(pen * 3.1))
                letter, advance = _shrunk(letter, pen, face.size / 4, factor), advance * factor
            if face.bounce:  # uneven, but needing no rng
                letter = replace(
                    letter, top=letter.top + face.bounce * face.size * math.sin(pen * 7.3)
                )
            letters.append(letter)
            end = pen + advance
            pen = end + face.letter_spacing * face.size
        run.append((word, letters))
        pen += (face.word_spacing + max(face.letter_spacing, 0)) * face.size
    return run, max(end, 1.0)


def _draw(
    letters: list[Letter], start: float, face: Typeface, path: Path, labels: list[Label]
) -> Line:
    corners = np.concatenate([label.polygon for label in labels])
    margin = 0.45 * face.size + 2  # room for outlines and shadows
    x0, y0 = np.floor(corners.min(axis=0) - margin).astype(int).tolist()
    x1, y1 = np.ceil(corners.max(axis=0) + margin).astype(int).tolist()
    ink = np.zeros((y1 - y0, x1 - x0), np.uint8)
    for letter in letters:
        rows, columns = letter.glyph.ink.shape
        x, y, ux, uy, vx, vy = path.at(start + letter.left + letter.width / 2)
        vx, vy = vx - face.slant * ux, vy - face.slant * uy
        drop = letter.top + letter.height / 2
        x, y = x + vx * drop - x0, y + vy * drop - y0
        reach_x = (abs(ux) * letter.width + abs(vx) * letter.height) / 2 + 2
        reach_y = (abs(uy) * letter.width + abs(vy) * letter.height) / 2 + 2
        left, top = max(int(x - reach_x), 0), max(int(y - reach_y), 0)
        patch = ink[top : int(y + reach_y) + 1, left : int(x + reach_x) + 1]
        if not patch.size:
            continue
        wide, tall = letter.width / columns, letter.height / rows
        matrix = np.array(
            [[ux * wide, vx * tall, x - left - 0.5], [uy * wide, vy * tall, y - top - 0.5]]
        )
        matrix[:, 2] -= matrix[:, :2] @ ((columns - 1) / 2, (rows - 1) / 2)
        np.maximum(patch, cv2.warpAffine(letter.glyph.ink, matrix, patch.shape[::-1]), out=patch)
    return Line(ink, x0, y0, face.size, labels)


def _outline(letters: list[Letter], start: float, face: Typeface, path: Path) -> Array:
    lean, margin = abs(face.slant) * face.size * 0.3, LABEL_MARGIN * face.size
    left = start + min(letter.left for letter in letters) - lean
    right = start + max(letter.left + letter.width for letter in letters) + lean
    top = min(-0.2 * face.size, *(letter.top for letter in letters))
    bottom = max(0.2 * face.size, *(letter.top + letter.height for letter in letters))
    count = 2 if path.straight else min(max(len(letters) + 1, 3), 12)
    frames = np.array([path.at(distance) for distance in np.linspace(left, right, count)])
    middle, down = frames[:, :2], frames[:, 4:]
    return pad(from_edges(middle + down * top, middle + down * bottom), margin * 0.8, margin)


def draw_line(run: Run, width: float, face: Typeface, path: Path) -> Line:
    """Draw a line that `set_flat` has set, with its centre at the origin."""
    labels = [Label(_outline(letters, -width / 2, face, path), word) for word, letters in run]
    return _draw(
        [letter for _, letters in run for letter in letters], -width / 2, face, path, labels
    )


def draw_stacked(word: str, face: Typeface) -> Line:
    """Upright letters, one under another."""
    letters, y = [], 0.0
    for shape in face.glyphs(word):
        letter, _ = _letter(shape, face, 0)
        letters.append(Letter(letter.glyph, -letter.width / 2, y, letter.width, letter.height))
        y += letter.height + (0.2 + max(face.letter_spacing, 0) / 2) * face.size
    half = max(0.35 * face.size, *(letter.width / 2 for letter in letters))
    bottom, margin = letters[-1].top + letters[-1].height, LABEL_MARGIN * face.size
    box = pad(np.array([[-half, 0], [half, 0], [half, bottom], [-half, bottom]]), margin, margin)
    return _draw(letters, 0, Typeface(face.font, face.size), Path(), [Label(box, word)])
