"""Arrange lines of text as signs do: in blocks, arches, waves, seals, columns and pages."""

import math
import string
from dataclasses import replace

import cv2
import numpy as np

from sightread.arrays import Points
from sightread.datasets.scenes import Label
from sightread.geometry.ribbons import edges
from sightread.scripts import RIGHT_TO_LEFT
from sightread.synth.dice import Dice
from sightread.synth.fonts import FOREIGN, ORNAMENTS, SHAPED, Font
from sightread.synth.lettering import Line, Path, Run, Typeface, draw_line, draw_stacked, set_flat
from sightread.synth.materials import Materials
from sightread.synth.wording import phrase

LETTER_SPACINGS = {(-0.1, 0): 16, (0, 0.08): 54, (0.08, 0.35): 17, (0.35, 1): 9, (1, 1.8): 4}


def _typeface(font: Font, size: float, dice: Dice) -> Typeface:
    spacing = dice.choices(list(LETTER_SPACINGS), list(LETTER_SPACINGS.values()))[0]
    face = Typeface(
        font,
        size,
        stretch=dice.scale(0.58, 1.4) if dice.chance(0.45) else 1,
        slant=dice.uniform(-0.1, 0.35) if dice.chance(0.08) else 0,
        letter_spacing=dice.uniform(*spacing),
        word_spacing=dice.uniform(0.22, 0.7),
        bounce=dice.uniform(0.03, 0.14) if dice.chance(0.05) else 0,
        unevenness=dice.uniform(0.1, 0.35) if dice.chance(0.06) else 0,
    )
    if font.script in SHAPED:  # its letters must stay joined
        return replace(face, letter_spacing=0, bounce=0, unevenness=0)
    return face


def _overhang(face: Typeface) -> float:
    """The more room that a line needs for the marks above and below its letters."""
    return face.size * (0.6 if face.font.script in SHAPED else 0)


def drawable(words: list[str], font: Font, dice: Dice) -> list[str]:
    """No label may name a character that its font would draw as a box."""
    kept = [next((form for form in (word, word.upper()) if font.draws(form)), "") for word in words]
    letters = [letter for letter in string.ascii_uppercase if font.draws(letter)]
    return [word for word in kept if word] or ["".join(dice.choices(letters, k=4))]


def _words(
    materials: Materials, font: Font, count: int, dice: Dice, prose: bool = False
) -> list[str]:
    if font.script != "Latin":
        return materials.words_in(font, count, dice)
    return drawable(phrase(materials.words, count, dice, prose), font, dice)


def _set(materials: Materials, face: Typeface, dice: Dice, most: int = 3) -> tuple[Run, float]:
    count = min(dice.choice((1, 1, 1, 2, 2, 2, 3, 3, 4)), most)
    words = _words(materials, face.font, count, dice)
    initial = dice.uniform(1.15, 1.55) if words[0][0].isupper() and dice.chance(0.08) else 1
    return set_flat(words, replace(face, initial=initial))


def _curve(width: float, size: float, dice: Dice) -> Path:
    if dice.chance(0.15):
        length = max(width * dice.uniform(0.8, 1.8), 5 * size)
        height = dice.sign() * length * dice.uniform(0.03, 0.09)
        return Path(wave_height=height, wave_length=length, upright=dice.chance(0.5))
    sweep = dice.scale(0.4, 3.6)
    curvature = min(sweep / width, 1 / (2 * size)) * (1 if dice.chance(0.65) else -1)
    return Path(curvature, upright=sweep < 1.4 and dice.chance(0.25))


def block(materials: Materials, size: float, dice: Dice, curved: bool = False) -> list[Line]:
    """Up to four lines, the first at `size`; curved ones are concentric."""
    face, lines = _typeface(materials.font(dice), size, dice), list[Line]()
    align, path, y = 0 if curved else dice.choice((0, 0, 0.5)), Path(), 0.0
    for index in range(dice.choice((1, 1, 2, 2, 3) if curved else (1, 1, 2, 2, 2, 3, 3, 4))):
        if index:
            above, overhang = face.size, _overhang(face)
            if dice.chance(0.55):
                font = materials.font(dice, face.font) if dice.chance(0.6) else face.font
                face = _typeface(font, size * dice.uniform(0.5, 1.25), dice)
            step = (above + face.size) / 2 + min(above, face.size) * dice.scale(0.22, 1)
            step += (overhang + _overhang(face)) / 2
            y += step
            if path.curvature:
                radius = 1 / path.curvature - step
                if abs(radius) < 2.5 * face.size:
                    break
                path = replace(path, curvature=1 / radius)
        run, width = _set(materials, face, dice, most=3 if curved else 4)
        if curved and not index:
            path = _curve(width, size, dice)
        if abs(path.curvature) * width > (1.6 if path.upright else 4.6):
            break
        lines.append(draw_line(run, width, face, path).moved(align * width, y))
    return lines


def seal(materials: Materials, size: float, dice: Dice) -> list[Line]:
    """Text around the top and bottom of a circle, with a word or a picture inside."""
    face = _typeface(materials.font(dice), size, dice)
    upper, lower = _set(materials, face, dice), _set(materials, face, dice, most=2)
    radius = max((upper[1] + lower[1] + 3 * size) / dice.uniform(3.5, math.tau), 2.4 * size)
    lines = [draw_line(*upper, face, Path(1 / radius)).moved(0, -radius)]
    if dice.chance(0.25):  # all the way round, so that the lower text is upside down
        below = draw_line(*lower, face, Path(1 / radius)).moved(0, -radius)
        rows, columns = below.ink.shape
        labels = [Label(-label.polygon, label.text) for label in below.labels]
        lines.append(
            Line(below.ink[::-1, ::-1].copy(), -below.x - columns, -below.y - rows, size, labels)
        )
    else:
        lines.append(draw_line(*lower, face, Path(-1 / radius)).moved(0, radius))
    if dice.chance(0.5):
        return lines + ornament(materials, min(radius * 0.6, 3 * size), dice)
    inner = _typeface(materials.font(dice), size * dice.uniform(0.7, 1.5), dice)
    run, width = _set(materials, inner, dice, most=1)
    fits = math.hypot(width / 2, inner.size) < radius - size
    return [*lines, draw_line(run, width, inner, Path())] if fits else lines


def column(materials: Materials, size: float, dice: Dice) -> list[Line]:
    face = _typeface(materials.font(dice), size, dice)
    if face.font.script in SHAPED:
        return []
    if face.font.script != "Latin":
        return [draw_stacked(materials.words_in(face.font, 1, dice)[0], face)]
    word = dice.choice(materials.words)[:9]
    words = drawable([word.upper() if dice.chance(0.9) else word], face.font, dice)
    return [draw_stacked(words[0], face)]


def page(materials: Materials, size: float, dice: Dice, rows: int) -> list[Line]:
    """Running text, as on a notice, a receipt or a screen."""
    face = Typeface(materials.font(dice), size, word_spacing=dice.uniform(0.33, 0.85))
    leading, count, lines = size * dice.uniform(1.5, 2.4), dice.randint(3, 7), []
    leading += _overhang(face)
    for row in range(rows):
        words = _words(materials, face.font, dice.randint(count - 2, count), dice, prose=True)
        run, width = set_flat(words, face)
        middle = -width / 2 if face.font.script == RIGHT_TO_LEFT else width / 2
        lines.append(draw_line(run, width, face, Path()).moved(middle, row * leading))
    return lines


def _symbols(font: Font, among: str, count: int, size: float, dice: Dice) -> Line:
    symbols = [symbol for symbol in dice.sample(among, 60) if font.draws(symbol)] or ["*"]
    text = symbols[0] * count if among is ORNAMENTS else "".join(symbols[:count])
    face = Typeface(font, size, letter_spacing=dice.uniform(0, 0.3))
    return draw_line(*set_flat([text], face), face, Path())


def ornament(materials: Materials, size: float, dice: Dice, count: int = 1) -> list[Line]:
    """Pictograms, painted just as text is but with no label."""
    if not materials.ornament_fonts:
        return []
    line = _symbols(dice.choice(materials.ornament_fonts), ORNAMENTS, count, size, dice)
    return [replace(line, labels=[])]


def foreign(materials: Materials, size: float, dice: Dice) -> list[Line]:
    """Another script, labelled as don't-care."""
    if not materials.foreign_fonts:
        return []
    line = _symbols(dice.choice(materials.foreign_fonts), FOREIGN, dice.randint(1, 6), size, dice)
    return [replace(line, labels=[Label(line.labels[0].polygon, None)])]


def _decorated(lines: list[Line], materials: Materials, size: float, dice: Dice) -> list[Line]:
    """A logo beside the first line, or above it."""
    first = lines[0]
    rows, columns = first.ink.shape
    for mark in ornament(materials, size * dice.uniform(0.8, 2), dice):
        gap = mark.ink.shape[1] / 2 - 0.45 * mark.size - dice.uniform(0, 0.45) * size
        if sum(bool(line.labels) for line in lines) == 1 and dice.chance(0.8):
            x = first.x - gap if dice.chance(0.6) else first.x + columns + gap
            return [*lines, mark.moved(x, first.y + rows / 2)]
        return [*lines, mark.moved(first.x + columns / 2, first.y - 0.7 * mark.size)]
    return lines


def _flourish(line: Line, dice: Dice) -> Line:
    """Bullets, bars, rules or a ring, hard against a line: they are not to be read as letters."""
    first, last = edges(line.labels[0].polygon), edges(line.labels[-1].polygon)
    reach, size = int(line.size), line.size
    ink = np.zeros([side + 2 * reach for side in line.ink.shape], np.uint8)
    corner, pen = (
        np.array([line.x - reach, line.y - reach]),
        int(size * dice.uniform(0.04, 0.16)) + 1,
    )

    def pixel(point: Points) -> list[int]:
        return [round(value) for value in point - corner]

    kind, gap = dice.weighted(bullets=35, bars=20, rules=30, ring=15), dice.uniform(0.08, 0.4)
    for (top, bottom), end, side in dice.sample(
        [(first, 0, -1), (last, -1, 1)], dice.randint(1, 2)
    ):
        down = bottom[end] - top[end]
        outward = side * np.array([down[1], -down[0]]) * size / np.hypot(*down)
        if kind == "bullets":
            radius = dice.uniform(0.08, 0.25)
            centre = top[end] + down / 2 + outward * (gap + radius)
            if dice.chance(0.6):
                cv2.circle(ink, pixel(centre), int(radius * size), 255, -1, cv2.LINE_AA)
            else:
                cv2.drawMarker(
                    ink, pixel(centre), 255, dice.choice((3, 5, 6)), int(2 * radius * size), pen
                )
        elif kind == "bars":
            ends = top[end] - 0.5 * down, bottom[end] + 0.5 * down
            cv2.line(
                ink,
                pixel(ends[0] + outward * gap),
                pixel(ends[1] + outward * gap),
                255,
                pen,
                cv2.LINE_AA,
            )
        elif kind == "rules":
            edge = np.concatenate([edges(label.polygon)[side > 0] for label in line.labels])
            rule = [pixel(point + side * down * (gap - 0.12) / 2) for point in edge]
            cv2.polylines(ink, [np.array(rule)], False, 255, pen, cv2.LINE_AA)
    if kind == "ring":
        rows, columns = ink.shape
        axes = (
            int(columns / 2 - size * dice.uniform(0.3, 1)),
            int(rows / 2 - size * dice.uniform(0.3, 0.9)),
        )
        cv2.ellipse(ink, (columns // 2, rows // 2), axes, 0, 0, 360, 255, pen, cv2.LINE_AA)
    x, y, width, height = cv2.boundingRect(ink)
    return Line(
        ink[y : y + height + 1, x : x + width + 1].copy(), corner[0] + x, corner[1] + y, size, []
    )


def any_layout(materials: Materials, size: float, dice: Dice) -> list[Line]:
    match dice.weighted(block=56, curved=22, seal=7, column=5, page=3, foreign=3, ornament=4):
        case "curved":
            lines = block(materials, size, dice, curved=True)
        case "seal":
            lines = seal(materials, size, dice)
        case "column":
            lines = column(materials, size, dice)
        case "page":
            lines = page(materials, size, dice, dice.randint(2, 5))
        case "foreign":
            lines = foreign(materials, size, dice)
        case "ornament":
            lines = ornament(materials, size, dice, dice.choice((1, 1, 3, 5)))
        case _:
            lines = []
    lines = lines or block(materials, size, dice)
    if lines[0].labels and dice.chance(0.22):
        lines.append(_flourish(lines[0], dice))
    return _decorated(lines, materials, size, dice) if dice.chance(0.15) else lines
