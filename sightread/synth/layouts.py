"""Arrange lines of text as signs do: in blocks, arches, waves, seals, columns and pages."""

import math
import string
from dataclasses import replace

import cv2
import numpy as np

from sightread.core.arrays import Points
from sightread.core.rng import Rng
from sightread.datasets.scenes import Label
from sightread.geometry.ribbons import edges
from sightread.synth import displays
from sightread.synth.codes import filled
from sightread.synth.fonts import FOREIGN, ORNAMENTS, SHAPED, Font
from sightread.synth.lettering import Line, Path, Run, Typeface, draw_line, draw_stacked, set_flat
from sightread.synth.materials import Materials
from sightread.synth.wording import phrase
from sightread.text.writing_systems import RIGHT_TO_LEFT

LETTER_SPACINGS = {(-0.1, 0): 16, (0, 0.08): 54, (0.08, 0.35): 17, (0.35, 1): 9, (1, 1.8): 4}

STACKED_CODES = ("AAAA999999", "AAAA9999999", "XXXXX", "1999", "A99")
DISPLAYED = {
    "segments": "9.99 19.9 99999 1999 19:99 -19.9 199.99 999999.9 19 0.999".split(),
    "dots": ("EXP 99/99/99", "A9999 99:99", "LOT XXXXXX", "99.99.2099", "w w", "w 19", "XX-9999"),
}


def _typeface(font: Font, size: float, rng: Rng) -> Typeface:
    spacing = rng.choices(list(LETTER_SPACINGS), list(LETTER_SPACINGS.values()))[0]
    face = Typeface(
        font,
        size,
        stretch=rng.scale(0.58, 1.4) if rng.chance(0.45) else 1,
        slant=rng.uniform(-0.1, 0.35) if rng.chance(0.08) else 0,
        letter_spacing=rng.uniform(*spacing),
        word_spacing=rng.uniform(0.22, 0.7),
        bounce=rng.uniform(0.03, 0.14) if rng.chance(0.05) else 0,
        unevenness=rng.uniform(0.1, 0.35) if rng.chance(0.06) else 0,
    )
    if font.script in SHAPED:  # its letters must stay joined
        return replace(face, letter_spacing=0, bounce=0, unevenness=0)
    return face


def _overhang(face: Typeface) -> float:
    """The more room that a line needs for the marks above and below its letters."""
    return face.size * (0.6 if face.font.script in SHAPED else 0)


def drawable(words: list[str], font: Font, rng: Rng) -> list[str]:
    """No label may name a character that its font would draw as a box."""
    kept = [next((form for form in (word, word.upper()) if font.draws(form)), "") for word in words]
    letters = [letter for letter in string.ascii_uppercase if font.draws(letter)]
    return [word for word in kept if word] or ["".join(rng.choices(letters, k=4))]


def _words(
    materials: Materials, font: Font, count: int, rng: Rng, prose: bool = False
) -> list[str]:
    if font.script == "Latin":
        return drawable(phrase(materials.words, count, rng, prose), font, rng)
    if not font.cased:
        return materials.words_in(font, count, rng)
    line = phrase(materials.writings[font.script].words, count, rng, prose, font.script)
    return list(filter(font.draws, line)) or materials.words_in(font, 1, rng)


def _set(materials: Materials, face: Typeface, rng: Rng, most: int = 3) -> tuple[Run, float]:
    count = min(rng.choice((1, 1, 1, 2, 2, 2, 3, 3, 4)), most)
    words = _words(materials, face.font, count, rng)
    initial = rng.uniform(1.15, 1.55) if words[0][0].isupper() and rng.chance(0.08) else 1
    return set_flat(words, replace(face, initial=initial))


def _curve(width: float, size: float, rng: Rng) -> Path:
    if rng.chance(0.15):
        length = max(width * rng.uniform(0.8, 1.8), 5 * size)
        height = rng.sign() * length * rng.uniform(0.03, 0.09)
        return Path(wave_height=height, wave_length=length, upright=rng.chance(0.5))
    sweep = rng.scale(0.4, 3.6)
    curvature = min(sweep / width, 1 / (2 * size)) * (1 if rng.chance(0.65) else -1)
    return Path(curvature, upright=sweep < 1.4 and rng.chance(0.25))


def block(materials: Materials, size: float, rng: Rng, curved: bool = False) -> list[Line]:
    """Up to four lines, the first at `size`; curved ones are concentric."""
    face, lines = _typeface(materials.font(rng), size, rng), list[Line]()
    align, path, y = 0 if curved else rng.choice((0, 0, 0.5)), Path(), 0.0
    for index in range(rng.choice((1, 1, 2, 2, 3) if curved else (1, 1, 2, 2, 2, 3, 3, 4))):
        if index:
            above, overhang = face.size, _overhang(face)
            if rng.chance(0.55):
                font = materials.font(rng, face.font) if rng.chance(0.6) else face.font
                face = _typeface(font, size * rng.uniform(0.5, 1.25), rng)
            step = (above + face.size) / 2 + min(above, face.size) * rng.scale(0.22, 1)
            step += (overhang + _overhang(face)) / 2
            y += step
            if path.curvature:
                radius = 1 / path.curvature - step
                if abs(radius) < 2.5 * face.size:
                    break
                path = replace(path, curvature=1 / radius)
        run, width = _set(materials, face, rng, most=3 if curved else 4)
        if curved and not index:
            path = _curve(width, size, rng)
        if abs(path.curvature) * width > (1.6 if path.upright else 4.6):
            break
        lines.append(draw_line(run, width, face, path).moved(align * width, y))
    return lines


def seal(materials: Materials, size: float, rng: Rng) -> list[Line]:
    """Text around the top and bottom of a circle, with a word or a picture inside."""
    face = _typeface(materials.font(rng), size, rng)
    upper, lower = _set(materials, face, rng), _set(materials, face, rng, most=2)
    radius = max((upper[1] + lower[1] + 3 * size) / rng.uniform(3.5, math.tau), 2.4 * size)
    lines = [draw_line(*upper, face, Path(1 / radius)).moved(0, -radius)]
    if rng.chance(0.25):  # all the way round, so that the lower text is upside down
        below = draw_line(*lower, face, Path(1 / radius)).moved(0, -radius)
        rows, columns = below.ink.shape
        labels = [Label(-label.polygon, label.text) for label in below.labels]
        lines.append(
            Line(below.ink[::-1, ::-1].copy(), -below.x - columns, -below.y - rows, size, labels)
        )
    else:
        lines.append(draw_line(*lower, face, Path(-1 / radius)).moved(0, radius))
    if rng.chance(0.5):
        return lines + ornament(materials, min(radius * 0.6, 3 * size), rng)
    inner = _typeface(materials.font(rng), size * rng.uniform(0.7, 1.5), rng)
    run, width = _set(materials, inner, rng, most=1)
    fits = math.hypot(width / 2, inner.size) < radius - size
    return [*lines, draw_line(run, width, inner, Path())] if fits else lines


def column(materials: Materials, size: float, rng: Rng) -> list[Line]:
    face = _typeface(materials.font(rng), size, rng)
    if face.font.script in (*SHAPED, *RIGHT_TO_LEFT):
        return []
    if face.font.script != "Latin":
        return [draw_stacked(materials.words_in(face.font, 1, rng)[0], face)]
    code = filled(rng.choice(STACKED_CODES), (), rng)
    word = code if rng.chance(0.3) else rng.choice(materials.words)[:9]
    words = drawable([word.upper() if rng.chance(0.9) else word], face.font, rng)
    return [draw_stacked(words[0], face)]


def page(materials: Materials, size: float, rng: Rng, rows: int) -> list[Line]:
    """Running text, as on a notice, a receipt or a screen."""
    face = Typeface(materials.font(rng), size, word_spacing=rng.scale(0.3, 0.9))
    leading, count, lines = size * rng.uniform(1.5, 2.4), rng.randint(3, 7), []
    leading += _overhang(face)
    for row in range(rows):
        words = _words(materials, face.font, rng.randint(count - 2, count), rng, prose=True)
        run, width = set_flat(words, face)
        middle = -width / 2 if face.font.script in RIGHT_TO_LEFT else width / 2
        lines.append(draw_line(run, width, face, Path()).moved(middle, row * leading))
    return lines


def lone_character(materials: Materials, size: float, rng: Rng) -> list[Line]:
    """A door's number or a platform's letter."""
    face = _typeface(rng.choice(materials.fonts), size, rng)
    words = drawable([rng.choice(string.ascii_uppercase + 3 * string.digits)], face.font, rng)
    return [draw_line(*set_flat(words, face), face, Path())]


def display(materials: Materials, size: float, rng: Rng) -> list[Line]:
    """A meter's seven-segment digits, or a date in a printer's dots."""
    kind = rng.choice(list(DISPLAYED))
    face = Typeface(
        materials.fonts[0],
        size,
        stretch=rng.scale(0.75, 1.25),
        slant=rng.choice((0, rng.uniform(0.05, 0.18))) if kind == "segments" else 0,
        letter_spacing=rng.uniform(-0.03, 0.15),
        word_spacing=rng.uniform(0.6, 0.9),
        display=kind,
        stroke=rng.randint(4, 8),
    )
    words = filled(rng.choice(DISPLAYED[kind]), materials.words, rng).upper().split()
    words = [word for word in words if displays.CHARACTERS[kind].issuperset(word)] or ["0"]
    return [draw_line(*set_flat(words, face), face, Path())]


def _symbols(font: Font, among: str, count: int, size: float, rng: Rng) -> Line:
    symbols = [symbol for symbol in rng.sample(among, 60) if font.draws(symbol)] or ["*"]
    text = symbols[0] * count if among is ORNAMENTS else "".join(symbols[:count])
    face = Typeface(font, size, letter_spacing=rng.uniform(0, 0.3))
    return draw_line(*set_flat([text], face), face, Path())


def ornament(materials: Materials, size: float, rng: Rng, count: int = 1) -> list[Line]:
    """Pictograms, painted just as text is but with no label."""
    if not materials.ornament_fonts:
        return []
    line = _symbols(rng.choice(materials.ornament_fonts), ORNAMENTS, count, size, rng)
    return [replace(line, labels=[])]


def foreign(materials: Materials, size: float, rng: Rng) -> list[Line]:
    """Another script, labelled as don't-care."""
    if not materials.foreign_fonts:
        return []
    line = _symbols(rng.choice(materials.foreign_fonts), FOREIGN, rng.randint(1, 6), size, rng)
    return [replace(line, labels=[Label(line.labels[0].polygon, None)])]


def _decorated(lines: list[Line], materials: Materials, size: float, rng: Rng) -> list[Line]:
    """A logo beside the first line, or above it."""
    first = lines[0]
    rows, columns = first.ink.shape
    for mark in ornament(materials, size * rng.uniform(0.8, 2), rng):
        gap = mark.ink.shape[1] / 2 - 0.45 * mark.size - rng.uniform(0, 0.45) * size
        if sum(bool(line.labels) for line in lines) == 1 and rng.chance(0.8):
            x = first.x - gap if rng.chance(0.6) else first.x + columns + gap
            return [*lines, mark.moved(x, first.y + rows / 2)]
        return [*lines, mark.moved(first.x + columns / 2, first.y - 0.7 * mark.size)]
    return lines


def _flourish(line: Line, rng: Rng) -> Line:
    """Bullets, bars, rules or a ring, hard against a line: they are not to be read as letters."""
    first, last = edges(line.labels[0].polygon), edges(line.labels[-1].polygon)
    reach, size = int(line.size), line.size
    ink = np.zeros([side + 2 * reach for side in line.ink.shape], np.uint8)
    corner, pen = (
        np.array([line.x - reach, line.y - reach]),
        int(size * rng.uniform(0.04, 0.16)) + 1,
    )

    def pixel(point: Points) -> list[int]:
        return [round(value) for value in point - corner]

    kind, gap = rng.weighted(bullets=35, bars=20, rules=30, ring=15), rng.uniform(0.08, 0.4)
    for (top, bottom), end, side in rng.sample([(first, 0, -1), (last, -1, 1)], rng.randint(1, 2)):
        down = bottom[end] - top[end]
        outward = side * np.array([down[1], -down[0]]) * size / np.hypot(*down)
        if kind == "bullets":
            radius = rng.uniform(0.08, 0.25)
            centre = top[end] + down / 2 + outward * (gap + radius)
            if rng.chance(0.6):
                cv2.circle(ink, pixel(centre), int(radius * size), 255, -1, cv2.LINE_AA)
            else:
                cv2.drawMarker(
                    ink, pixel(centre), 255, rng.choice((3, 5, 6)), int(2 * radius * size), pen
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
            int(columns / 2 - size * rng.uniform(0.3, 1)),
            int(rows / 2 - size * rng.uniform(0.3, 0.9)),
        )
        cv2.ellipse(ink, (columns // 2, rows // 2), axes, 0, 0, 360, 255, pen, cv2.LINE_AA)
    x, y, width, height = cv2.boundingRect(ink)
    return Line(
        ink[y : y + height + 1, x : x + width + 1].copy(), corner[0] + x, corner[1] + y, size, []
    )


def any_layout(materials: Materials, size: float, rng: Rng) -> list[Line]:
    match rng.weighted(
        block=52, curved=19, seal=6, column=5, page=3, foreign=3, ornament=4, lone=4, display=4
    ):
        case "curved":
            lines = block(materials, size, rng, curved=True)
        case "seal":
            lines = seal(materials, size, rng)
        case "column":
            lines = column(materials, size, rng)
        case "page":
            lines = page(materials, size, rng, rng.randint(2, 5))
        case "foreign":
            lines = foreign(materials, size, rng)
        case "ornament":
            lines = ornament(materials, size, rng, rng.choice((1, 1, 3, 5)))
        case "lone" if materials.has_latin:
            lines = lone_character(materials, size, rng)
        case "display" if materials.has_latin:
            lines = display(materials, size, rng)
        case _:
            lines = []
    lines = lines or block(materials, size, rng)
    if lines[0].labels and rng.chance(0.22):
        lines.append(_flourish(lines[0], rng))
    return _decorated(lines, materials, size, rng) if rng.chance(0.15) else lines
