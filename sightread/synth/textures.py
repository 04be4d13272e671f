"""Colours, surfaces and backgrounds."""

import colorsys

import cv2
import numpy as np

from sightread.core.arrays import Array, Pixels
from sightread.core.rng import Rng
from sightread.synth.materials import Materials

Colour = tuple[float, float, float]


def brightness(colour: Colour) -> float:
    return 0.3 * colour[0] + 0.59 * colour[1] + 0.11 * colour[2]


def any_colour(rng: Rng) -> Colour:
    match rng.weighted(light=26, dark=20, vivid=32, muted=22):
        case "light":
            saturation, value = rng.uniform(0, 0.15), rng.uniform(0.75, 1)
        case "dark":
            saturation, value = rng.uniform(0, 0.6), rng.uniform(0, 0.25)
        case "vivid":
            saturation, value = rng.uniform(0.6, 1), rng.uniform(0.5, 1)
        case _:
            saturation, value = rng.uniform(0.05, 0.6), rng.uniform(0.25, 0.9)
    hue = rng.gauss(0.06, 0.07) % 1 if rng.chance(0.4) else rng.random()
    return colorsys.hsv_to_rgb(hue, saturation, 255 * value)


def contrasting(against: Colour, least: float, rng: Rng) -> Colour:
    for _ in range(30):
        colour = any_colour(rng)
        hue_gap = max(abs(a - b) for a, b in zip(colour, against, strict=True))
        if abs(brightness(colour) - brightness(against)) + 0.12 * hue_gap >= least:
            return colour
    return (0, 0, 0) if brightness(against) > 127 else (255, 255, 255)


def clouds(width: int, height: int, cell: float, rng: Rng) -> Array:
    """Smooth noise, uint8, with features about `cell` pixels across."""
    shape = (int(height / cell) + 2, int(width / cell) + 2)
    knots = np.frombuffer(rng.randbytes(shape[0] * shape[1]), np.uint8).reshape(shape)
    return cv2.resize(knots, (width, height), interpolation=cv2.INTER_CUBIC)


def pattern(width: int, height: int, rng: Rng) -> Pixels:
    """Bricks, bars, windows or rings: regular things that a detector could take for text."""
    canvas = np.empty((height, width, 3), np.uint8)
    cv2.rectangle(canvas, (0, 0), (width, height), ground := any_colour(rng), -1)
    step_x = int(rng.scale(6, 70))
    step_y = max(int(step_x * rng.scale(0.4, 4)), 8)
    ink, fill = contrasting(ground, 20, rng), rng.uniform(0.3, 0.95)
    thickness, rings, stagger = rng.choice((-1, -1, 1, 2, 3)), rng.chance(0.25), rng.chance(0.4)
    for row, y in enumerate(range(0, height, step_y)):
        for x in range(-(row % 2) * stagger * step_x // 2, width, step_x):
            if rings:
                cv2.circle(canvas, (x, y), int(min(step_x, step_y) * fill / 2), ink, thickness)
            else:
                cv2.rectangle(
                    canvas, (x, y, int(step_x * fill), int(step_y * 0.85)), ink, thickness
                )
    return cv2.GaussianBlur(canvas, (0, 0), rng.uniform(0.5, 1.2))


def false_print(width: int, height: int, rng: Rng) -> Pixels:
    """Bar codes, or rows of strokes and blobs that have the rhythm of text and no letters."""
    canvas = np.empty((height, width, 3), np.uint8)
    cv2.rectangle(canvas, (0, 0), (width, height), ground := any_colour(rng), -1)
    ink, size, kind = contrasting(ground, 60, rng), int(rng.scale(8, 40)), rng.randrange(3)
    for y in range(size // 3, height, int(size * 1.6)):
        x = 0
        while x < width:
            wide = rng.randint(1, max(size // (8, 1, 1)[kind], 2))
            if kind == 0:
                cv2.rectangle(canvas, (x, y, wide, size), ink, -1)
            elif kind == 1:
                cv2.rectangle(canvas, (x, y + size // 4, 3 * wide, size // 2), ink, -1)
            else:
                knots = rng.arrays().uniform((x, y), (x + wide + 3, y + size), (7, 2))
                cv2.fillPoly(canvas, [knots.astype(np.int32)], ink, cv2.LINE_AA)
            x += wide * (3 if kind == 1 else 1) + rng.randint(1, max(size // 4, 2))
    return cv2.GaussianBlur(canvas, (0, 0), rng.uniform(0.4, 1))


def _generated(width: int, height: int, rng: Rng) -> Pixels:
    knots = np.array([any_colour(rng) for _ in range(4)], np.uint8).reshape(2, 2, 3)
    wash = cv2.resize(knots, (width, height))
    if rng.chance(0.4):
        return cv2.addWeighted(wash, 0.6, pattern(width, height, rng), 0.4, 0)
    grain = cv2.cvtColor(clouds(width, height, rng.scale(2, 80), rng), cv2.COLOR_GRAY2RGB)
    return cv2.addWeighted(wash, 0.85, grain, 0.15, 0)


def picture(materials: Materials, width: int, height: int, rng: Rng) -> Pixels:
    """A piece of a background photo, or a generated texture."""
    if not materials.backgrounds or rng.chance(0.08):
        return _generated(width, height, rng)
    photo = rng.choice(materials.backgrounds)
    rows, columns = photo.shape[:2]
    zoom = max(width / columns, height / rows, rng.uniform(0.6, 1.1)) * rng.uniform(1, 1.25)
    wide, tall = max(int(width / zoom), 1), max(int(height / zoom), 1)
    x, y = rng.randint(0, columns - wide), rng.randint(0, rows - tall)
    piece = cv2.resize(photo[y : y + tall, x : x + wide], (width, height))
    return cv2.flip(piece, 1) if rng.chance(0.5) else piece


def background(materials: Materials, width: int, height: int, rng: Rng) -> Pixels:
    """One picture, or a mosaic of four, in which small photos stay as sharp as the text."""
    if min(width, height) < 200 or not materials.backgrounds or rng.chance(0.5):
        return picture(materials, width, height, rng)
    x, y = int(width * rng.uniform(0.35, 0.65)), int(height * rng.uniform(0.35, 0.65))
    rows = [[picture(materials, w, h, rng) for w in (x, width - x)] for h in (y, height - y)]
    return cv2.vconcat([cv2.hconcat(row) for row in rows])


def surface(
    materials: Materials, colour: Colour, width: int, height: int, roughness: float, rng: Rng
) -> Pixels:
    """Opaque RGBA paint: flat at roughness 0, and shaded and textured as it nears 1."""
    shade = rng.arrays().normal(0, 45 * roughness, (rng.randint(1, 4), rng.randint(1, 3), 4))
    knots = (shade[..., :1] + 0.4 * shade + (*colour, 999)).clip(0, 255).astype(np.uint8)
    paint = cv2.resize(knots, (width, height))
    if roughness < 0.25:
        return paint
    grain = cv2.cvtColor(picture(materials, width, height, rng), cv2.COLOR_RGB2RGBA)
    strength = 0.55 * roughness
    paint = cv2.addWeighted(
        paint, 1, grain, strength, -strength * float(np.mean(cv2.mean(grain)[:3]))
    )
    paint[..., 3] = 255
    return paint
