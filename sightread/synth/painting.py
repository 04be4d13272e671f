"""Paint lines of ink as a sign: a board, and letters that are flat, outlined, raised or lit."""

from dataclasses import dataclass, replace

import cv2
import numpy as np

from sightread.core.arrays import Array, Pixels
from sightread.core.rng import Rng
from sightread.datasets.scenes import Scene
from sightread.synth.lettering import Line
from sightread.synth.materials import Materials
from sightread.synth.textures import Colour, any_colour, brightness, clouds, contrasting, surface

BLACK, WHITE = (0, 0, 0), (255, 255, 255)


@dataclass(frozen=True)
class Style:
    """Lengths are in capital heights."""

    colour: Colour
    effect: str = "flat"
    second_colour: Colour = BLACK
    depth: float = 0.08
    light: tuple[float, float] = (0.7, 0.7)
    roughness: float = 0
    boldness: float = 0
    wear: str = "none"


def any_style(ground: Colour, least_contrast: float, seen_size: float, rng: Rng) -> Style:
    """Text that will be only a few pixels high is plain, or nobody could read it."""
    if seen_size < rng.uniform(8, 20):
        boldness = rng.uniform(0.015, 0.04) if rng.chance(0.4) else 0
        return Style(contrasting(ground, max(least_contrast, 75), rng), boldness=boldness)
    effect = rng.weighted(
        flat=52, outline=13, shadow=10, raised=9, both=4, hollow=3, neon=5, carved=5, motley=3
    )
    colour = contrasting(ground, least_contrast, rng)
    if effect in ("outline", "both") and rng.chance(0.4):
        colour = any_colour(rng)  # the outline carries the contrast
    second = ground if effect == "motley" else contrasting(colour, 70, rng)
    if effect in ("shadow", "raised") and brightness(colour) > 90 and rng.chance(0.7):
        second = (colour[0] * 0.25, colour[1] * 0.25, colour[2] * 0.25)
    angle = rng.gauss(1, 1.2)
    return Style(
        colour,
        effect,
        second,
        depth=rng.uniform(0.04, 0.13),
        light=(np.cos(angle), np.sin(angle)),
        roughness=rng.uniform(0.1, 0.7) if rng.chance(0.3) else 0,
        boldness=rng.uniform(0.015, 0.05) if rng.chance(0.25) else 0,
        wear=rng.weighted(none=84, flaked=5, dotted=2, crooked=4, inlined=3, striped=2),
    )


def _coat(canvas: Pixels, paint: Pixels | Colour, cover: Array, opacity: float = 1) -> None:
    """Lay paint over a premultiplied RGBA canvas, in place."""
    if isinstance(paint, tuple):
        paint = cv2.rectangle(np.empty_like(canvas), (0, 0), cover.shape[::-1], (*paint, 255), -1)
    weight = cover.astype(np.float32) * (opacity / 255)
    canvas[:] = cv2.blendLinear(paint, canvas, weight, 1 - weight)


def _thickened(ink: Array, radius: float) -> Array:
    """Blur and threshold: a round pen of any width, fractions of a pixel too."""
    sigma = max(radius * 0.75, 0.4)
    return cv2.convertScaleAbs(cv2.GaussianBlur(ink, (0, 0), sigma), alpha=1 + min(radius, 2) * 2.5)


def _shifted(ink: Array, x: float, y: float) -> Array:
    return cv2.warpAffine(ink, np.array([[1, 0, x], [0, 1, y]], float), ink.shape[::-1])


def _worn(ink: Array, wear: str, size: float, rng: Rng) -> Array:
    rows, columns = ink.shape
    if wear == "flaked":
        flakes = clouds(columns, rows, max(size * rng.uniform(0.05, 0.3), 1.5), rng)
        return cv2.multiply(
            ink, cv2.convertScaleAbs(flakes, alpha=rng.uniform(1.8, 4)), scale=1 / 255
        )
    if wear == "dotted":
        pace = np.pi / max(size / rng.uniform(7, 12), 2.5)
        dots = np.outer(
            np.abs(np.sin(np.arange(rows) * pace)), np.abs(np.sin(np.arange(columns) * pace))
        )
        return (_thickened(ink, size * 0.03) * np.minimum(dots * 1.6, 1)).astype(np.uint8)
    if wear == "inlined":  # a groove along the middle of each thick stroke
        depth = cv2.distanceTransform((ink > 127).astype(np.uint8), cv2.DIST_L2, 3)
        groove = (depth - max(size * rng.uniform(0.04, 0.08), 1.5)).clip(0, 1)
        return np.asarray(ink * (1 - groove), np.uint8)
    if wear == "striped":
        bands = np.sin(np.arange(rows) * np.pi / max(size / rng.uniform(5, 10), 2.5))
        return np.asarray(ink * np.minimum(np.abs(bands) * 1.8, 1)[:, None], np.uint8)
    if wear == "crooked":
        x, y = np.meshgrid(np.arange(columns, dtype=np.float32), np.arange(rows, dtype=np.float32))
        for axis in (x, y):
            axis += (clouds(columns, rows, size * 0.6, rng).astype(np.float32) - 128) * (
                size / 1500
            )
        return cv2.remap(ink, x, y, cv2.INTER_LINEAR)
    return ink


def _paint_line(canvas: Pixels, line: Line, style: Style, materials: Materials, rng: Rng) -> None:
    rows, columns = line.ink.shape
    patch = canvas[line.y : line.y + rows, line.x : line.x + columns]
    ink = _thickened(line.ink, style.boldness * line.size) if style.boldness else line.ink
    ink = _worn(ink, style.wear, line.size, rng)
    depth = style.depth * line.size
    x, y = style.light[0] * depth, style.light[1] * depth
    body = _thickened(ink, depth * 0.7) if style.effect in ("outline", "both", "hollow") else ink
    match style.effect:
        case "outline":
            _coat(patch, style.second_colour, body)
        case "both":
            _coat(patch, rng.choice((BLACK, style.colour)), _shifted(body, x, y), 0.8)
            _coat(patch, style.second_colour, body)
        case "hollow":
            ink = cv2.subtract(body, ink)
        case "shadow":
            soft = cv2.GaussianBlur(_shifted(ink, x, y), (0, 0), depth * rng.uniform(0.1, 0.9))
            _coat(patch, style.second_colour, soft, rng.uniform(0.5, 1))
        case "raised":
            side = np.maximum.reduce([_shifted(ink, x * k, y * k) for k in (0.35, 0.7, 1.05, 1.4)])
            _coat(patch, style.second_colour, side)
        case "neon":
            if rng.chance(0.3):  # a tube around each stroke
                ink = cv2.subtract(_thickened(ink, depth * 0.7), ink)
            glow = cv2.GaussianBlur(ink, (0, 0), depth * 1.4)
            _coat(patch, style.colour, cv2.convertScaleAbs(glow, alpha=1.5), 0.8)
            style = replace(style, colour=WHITE) if brightness(style.colour) > 110 else style
    paint = (
        surface(materials, style.colour, columns, rows, style.roughness, rng)
        if style.roughness
        else style.colour
    )
    if style.effect == "motley":
        hues = [
            (*contrasting(style.second_colour, 55, rng), 255)
            for _ in range(int(columns / line.size) + 1)
        ]
        paint = cv2.resize(
            np.array([hues], np.uint8), (columns, rows), interpolation=cv2.INTER_NEAREST
        )
    _coat(patch, paint, ink, rng.uniform(0.1, 0.7) if style.effect == "carved" else 1)
    if style.effect == "carved":
        _coat(patch, BLACK, cv2.subtract(ink, _shifted(ink, x * 0.6, y * 0.6)), 0.75)
        _coat(patch, WHITE, cv2.subtract(ink, _shifted(ink, -x * 0.6, -y * 0.6)), 0.6)


def _paint_board(
    canvas: Pixels, colour: Colour, shape: str, size: float, materials: Materials, rng: Rng
) -> None:
    rows, columns = canvas.shape[:2]

    def figure(inset: int, thickness: int) -> Array:
        cover = np.zeros((rows, columns), np.uint8)
        if shape == "round":
            axes = (max(columns // 2 - inset, 1), max(rows // 2 - inset, 1))
            return cv2.ellipse(
                cover, (columns // 2, rows // 2), axes, 0, 0, 360, 255, thickness, cv2.LINE_AA
            )
        return cv2.rectangle(
            cover, (inset, inset), (columns - 1 - inset, rows - 1 - inset), 255, thickness
        )

    roughness = rng.uniform(0.25, 0.8) if rng.chance(0.4) else rng.uniform(0, 0.25)
    cover = figure(1, -1)
    if shape == "wall":  # no edge: the photo's own colour, calmed
        fade = int(size * 0.3) + 1
        cover = cv2.blur(figure(fade, -1), (2 * fade, 2 * fade))
    _coat(canvas, surface(materials, colour, columns, rows, roughness, rng), cover)
    if shape != "wall" and rng.chance(0.45):
        frame = figure(int(size * rng.uniform(0.05, 0.3)), int(size * rng.uniform(0.03, 0.2)) + 1)
        _coat(canvas, contrasting(colour, 40, rng), frame)


def paint_sign(
    lines: list[Line],
    behind: Pixels,
    zoom: float,
    materials: Materials,
    rng: Rng,
    printed: bool = False,
) -> Scene:
    """A premultiplied RGBA sign, legible at `zoom` against its board or what is `behind` it."""
    size = lines[0].size
    low = np.min([(line.x, line.y) for line in lines], axis=0)
    high = np.max(
        [(line.x + line.ink.shape[1], line.y + line.ink.shape[0]) for line in lines], axis=0
    )
    mean, spread = cv2.meanStdDev(behind)
    calm = float(spread.max()) < 28
    shape = "box" if printed else rng.weighted(box=45, round=10, wall=20, bare=80 if calm else 10)
    margin = (high - low) * (0.15 if shape == "round" else 0) + size * rng.scale(0.05, 1.2)
    columns, rows = (high - low + 2 * margin + 2).astype(int)
    canvas = np.zeros((rows, columns, 4), np.uint8)
    lines = [line.moved(*(margin - low)) for line in lines]

    ground: Colour = (mean[0, 0], mean[1, 0], mean[2, 0])
    if printed:
        tone = rng.uniform(205, 255) if rng.chance(0.8) else rng.uniform(0, 50)
        ground = (tone, tone, tone)
        _coat(canvas, ground, np.full((rows, columns), 255, np.uint8))
    elif shape != "bare":
        ground = ground if shape == "wall" else any_colour(rng)
        _paint_board(canvas, ground, shape, size, materials, rng)
    least = 105 if printed or (shape == "bare" and not calm) else rng.uniform(45, 110)
    style = (
        Style(contrasting(ground, 130, rng), wear=rng.weighted(none=85, flaked=15))
        if printed
        else any_style(ground, least, size * zoom, rng)
    )
    for line in lines:
        if not printed and (line.size < 0.7 * size or rng.chance(0.3)):
            style = any_style(ground, least, line.size * zoom, rng)
        _paint_line(canvas, line, style, materials, rng)
    return Scene(canvas, [label for line in lines for label in line.labels])
