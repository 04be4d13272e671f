"""Dense print: receipts, tables, forms and screens. `layouts.page` has running text."""

from dataclasses import replace

import cv2
import numpy as np

from sightread.core.rng import Rng
from sightread.synth import layouts
from sightread.synth.codes import amount, any_code
from sightread.synth.lettering import Line, Path, Typeface, draw_line, set_flat
from sightread.synth.materials import COMMON_WORDS, Materials
from sightread.synth.wording import phrase


def _text(words: list[str], face: Typeface, rng: Rng) -> tuple[Line, float]:
    """A line that starts at the origin, and its width."""
    run, width = set_flat(layouts.drawable(words, face.font, rng), face)
    return draw_line(run, width, face, Path()).moved(width / 2, 0), width


def _box(width: float, height: float, size: float, dash: int = 0) -> Line:
    """A frame, or with no height a rule, whose top left corner is at the origin."""
    pen = int(size / 16) + 1
    ink = np.zeros((int(height) + 2 * pen + 1, int(width) + 2 * pen + 1), np.uint8)
    cv2.rectangle(ink, (pen, pen), (int(width) + pen, int(height) + pen), 255, pen)
    if dash:
        ink[:, np.arange(ink.shape[1]) // dash % 2 == 1] = 0
    return Line(ink, -pen, -pen, size, [])


def receipt(materials: Materials, size: float, rng: Rng, rows: int) -> list[Line]:
    """Goods on the left and amounts on the right, between dashed rules."""
    face = Typeface(rng.choice(materials.fonts), size, word_spacing=rng.uniform(0.4, 1))
    leading, lines = size * rng.uniform(1.5, 2.2), list[Line]()
    counts: tuple[list[str], ...] = ([], [], [], ["1"], [str(rng.randint(2, 9)), "x"])
    goods = [
        _text(rng.choice(counts) + phrase(materials.words, rng.randint(1, 2), rng), face, rng)
        for _ in range(rows)
    ]
    right = max(width for _, width in goods) + size * rng.uniform(7, 12)
    for row, (name, _) in enumerate(goods):
        price, width = _text([amount(rng)], face, rng)
        lines += [name.moved(0, row * leading), price.moved(right - width, row * leading)]
        if rng.chance(0.2):
            lines.append(_box(right, 0, size, int(size / 3)).moved(0, (row + 0.55) * leading))
    return lines


def screen(materials: Materials, size: float, rng: Rng, rows: int) -> list[Line]:
    """Rows of menu items, buttons, icons and short sentences."""
    face = Typeface(rng.choice(materials.fonts), size, word_spacing=rng.uniform(0.3, 0.5))
    leading, lines = size * rng.uniform(2.6, 4), list[Line]()
    for row in range(rows):
        x, y, framed = 0.0, row * leading, rng.chance(0.3)
        cells = rng.randint(1, 3)
        for _ in range(cells):
            words = phrase(materials.words, rng.randint(1, 6 // cells), rng, prose=True)
            words[0] = words[0].capitalize()
            line, width = _text(words, replace(face, size=size * rng.choice((1, 1, 1.2))), rng)
            lines.append(line.moved(x, y))
            if framed:
                lines.append(
                    _box(width + 1.6 * size, 2.3 * size, size).moved(x - 0.8 * size, y - 1.1 * size)
                )
            elif rng.chance(0.2):
                lines += [
                    icon.moved(x - 1.4 * size, y) for icon in layouts.ornament(materials, size, rng)
                ]
            x += width + size * rng.uniform(3, 5)
    return lines


def table(materials: Materials, size: float, rng: Rng, rows: int) -> list[Line]:
    """Columns of names, quantities, amounts and codes, with or without rules."""
    face = Typeface(rng.choice(materials.fonts), size, word_spacing=rng.uniform(0.35, 0.8))
    fillers = (
        lambda: phrase(materials.words, rng.randint(1, 2), rng, prose=True),
        lambda: [str(int(rng.scale(1, 14)) % 13)],
        lambda: [amount(rng)],
        lambda: [any_code(COMMON_WORDS, rng)],
    )
    leading, gap, ruled = size * rng.uniform(1.7, 3), size * rng.scale(1.2, 5), rng.chance(0.5)
    x, lines = 0.0, list[Line]()
    for fill in rng.choices(fillers, (3, 3, 3, 1), k=rng.randint(2, 4)):
        cells, align = [_text(fill(), face, rng) for _ in range(rows)], rng.choice((0, 0.5, 1))
        widest = max(width for _, width in cells)
        for row, (line, width) in enumerate(cells):
            lines.append(line.moved(x + align * (widest - width), row * leading))
            if ruled:
                frame = _box(widest + gap, leading, size)
                lines.append(frame.moved(x - gap / 2, (row - 0.5) * leading))
        x += widest + gap
    return lines


def form(materials: Materials, size: float, rng: Rng, rows: int) -> list[Line]:
    """A caption and a value on each line: a total, an address, a serial number."""
    face = Typeface(rng.choice(materials.fonts), size, word_spacing=rng.scale(0.3, 0.9))
    leading, lines = size * rng.uniform(1.5, 2.6), list[Line]()
    for row in range(rows):
        caption = phrase(materials.words, rng.choice((1, 1, 2)), rng)[: rng.randint(0, 4)]
        if caption and rng.chance(0.4):
            caption[-1] += ":"
        line, _ = _text([*caption, any_code(COMMON_WORDS, rng)], face, rng)
        lines.append(line.moved(0, row * leading))
    return lines


def any_document(materials: Materials, size: float, rng: Rng, rows: int) -> list[Line]:
    """Only running text comes in other scripts than Latin."""
    kinds = (layouts.page, layouts.page, receipt, screen, table, form, form)
    return rng.choice(kinds if materials.has_latin else kinds[:1])(materials, size, rng, rows)
