"""Glyphs that no ordinary font has: seven-segment digits, and a 5 × 7 dot matrix."""

from functools import lru_cache

import cv2
import numpy as np

from sightread.synth.fonts import Glyph

HEIGHT = 48  # of the digits, as they are drawn
# Each segment's ends, in digit widths and half heights.
SEGMENT_ENDS = {
    "a": (0, 0, 1, 0),
    "b": (1, 0, 1, 1),
    "c": (1, 1, 1, 2),
    "d": (0, 2, 1, 2),
    "e": (0, 1, 0, 2),
    "f": (0, 0, 0, 1),
    "g": (0, 1, 1, 1),
}
SEGMENTS = dict(
    zip(
        "0123456789-",
        "abcdef bc abdeg abcdg bcfg acdfg acdefg abc abcdefg abcdfg g".split(),
        strict=True,
    )
)
# Five columns for each character, in hexadecimal. The lowest bit is the top dot.
DOTS = dict(
    zip(
        "0123456789ABCDEFGHIJKLMNOPQRSTUVWXYZ-./:",
        """3E5149453E 00427F4000 4261514946 2241494936 1814127F10 2745454539 3C4A494930 0171090503
        3649494936 064949291E 7E0909097E 7F49494936 3E41414122 7F4141413E 7F49494941 7F09090901
        3E4149497A 7F0808087F 00417F4100 2040413F01 7F08142241 7F40404040 7F020C027F 7F0408107F
        3E4141413E 7F09090906 3E4151215E 7F09192946 2649494932 01017F0101 3F4040403F 1F2040201F
        3F4038403F 6314081463 0304780403 6151494543 0808080808 0060600000 2010080402
        0036360000""".split(),
        strict=True,
    )
)
CHARACTERS = {"segments": frozenset([*SEGMENTS, ".", ":"]), "dots": frozenset(DOTS)}


def _segments(character: str, stroke: int) -> Glyph:
    width, half = 24, (HEIGHT - stroke) / 2
    if character in ".:":
        ink = np.zeros((HEIGHT, stroke + 1), np.uint8)
        for top in (HEIGHT - stroke - 1,) if character == "." else (12, 30):
            ink[top : top + stroke + 1] = 255
        return Glyph(ink, 0, -HEIGHT, stroke + 5)
    ink = np.zeros((HEIGHT, width + stroke), np.uint8)
    for segment in SEGMENTS[character]:
        start, end = np.reshape(SEGMENT_ENDS[segment], (2, 2)) * (width, half) + (stroke - 1) / 2
        along = (end - start) / np.hypot(*(end - start))
        start, end, tip = start + 1.3 * along, end - 1.3 * along, along * stroke / 2
        side = tip[::-1]
        hexagon = [start, start + tip + side, end - tip + side, end, end - tip - side]
        corners = np.round(16 * np.array([*hexagon, start + tip - side])).astype(np.int32)
        cv2.fillPoly(ink, [corners], 255, cv2.LINE_AA, 4)
    return Glyph(ink, 0, -HEIGHT, width + stroke + 7)


def _dots(character: str, stroke: int) -> Glyph:
    pitch = HEIGHT / 7
    ink = np.zeros((HEIGHT, round(5 * pitch)), np.uint8)
    for column, bits in enumerate(bytes.fromhex(DOTS[character])):
        for row in (row for row in range(7) if bits >> row & 1):
            centre = [round(16 * ((place + 0.5) * pitch - 0.5)) for place in (column, row)]
            cv2.circle(ink, centre, 8 * stroke, 255, -1, cv2.LINE_AA, 4)
    return Glyph(ink, 0, -HEIGHT, 6.2 * pitch)


@lru_cache(maxsize=1024)
def display_glyph(display: str, character: str, stroke: int) -> Glyph:
    """One of the display's `CHARACTERS`. `stroke` is a segment's or a dot's width in pixels."""
    return (_segments if display == "segments" else _dots)(character, stroke)
