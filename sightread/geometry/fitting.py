"""Fit a ribbon to the bare outline of a piece of text.

The outline is described in the frame, straight or circular, that encloses it most tightly. There
its top and bottom are smooth functions of the distance along the text.
"""

import math
from dataclasses import dataclass

import cv2
import numpy as np

from sightread.core.arrays import Array, Points
from sightread.geometry.ribbons import edges, from_edges, half_turn, lengths

CURVED_BELOW = 0.86  # an arc must enclose the outline in this share of the best box's area
WAVY_ABOVE = 0.07  # how far the middle may stray from a line, in text heights
RADII = (np.geomspace(0.03, 5, 48) * [[1], [-1]]).reshape(-1, 1)  # in lengths of the outline
SHEARS = np.linspace(-0.8, 0.8, 17)


@dataclass(frozen=True)
class Frame:
    """Coordinates `along` a line or a circle that passes through `origin`, and `across` it."""

    origin: Points
    direction: Points
    radius: float = math.inf  # positive when the centre lies below the text

    @property
    def axes(self) -> Array:
        x, y = self.direction
        return np.array([[x, y], [-y, x]])

    def enter(self, points: Points) -> tuple[Array, Array]:
        x, y = self.axes @ (points - self.origin).T
        return (x, y) if math.isinf(self.radius) else _unbend(x, y, np.array(self.radius))

    def leave(self, along: Array, across: Array) -> Points:
        if not math.isinf(self.radius):
            reach, angle = self.radius - across, along / self.radius
            along, across = reach * np.sin(angle), self.radius - reach * np.cos(angle)
        return np.stack([along, across], axis=1) @ self.axes + self.origin


def _unbend(x: Array, y: Array, radius: Array) -> tuple[Array, Array]:
    along = radius * np.arctan2(x / radius, 1 - y / radius)
    return along, radius - np.sign(radius) * np.hypot(x, radius - y)


def _resample(outline: Points, count: int) -> Points:
    closed = np.concatenate([outline, outline[:1]])
    travelled = np.concatenate([[0], lengths(np.diff(closed, axis=0)).cumsum()])
    stations = np.linspace(0, travelled[-1], count, endpoint=False)
    return np.stack([np.interp(stations, travelled, axis) for axis in closed.T], axis=1)


def _straight_frame(points: Points) -> tuple[Frame, float]:
    centre, (width, height), degrees = cv2.minAreaRect(points.astype(np.float32))
    angle = math.radians(degrees + (90 if height > width else 0))
    squat = max(width, height) < 1.6 * min(width, height)
    if squat and np.ptp(points, axis=0).prod() < 1.1 * width * height:
        angle = 0  # a blob has no direction of its own
    return Frame(np.array(centre), np.array([math.cos(angle), math.sin(angle)])), width * height


def _circular_frame(points: Points) -> tuple[Frame, float]:
    """An arc's centre lies on its axis of symmetry, so only the radius is searched for."""
    origin = points.mean(axis=0)
    flat = Frame(origin, np.linalg.eigh(np.cov(points.T))[1][:, 1])
    x, y = flat.enter(points)
    radii = RADII * max(np.ptp(x), 1)
    along, across = _unbend(x, y, radii)
    thickness, reach = np.ptp(across, axis=1), np.abs(radii - across)
    areas = np.ptp(along / radii, axis=1) * thickness * (reach.max(1) + reach.min(1)) / 2
    areas[(reach.min(1) < 0.4 * thickness) | (areas < 1.5 * thickness**2)] = math.inf
    best = areas.argmin()
    return Frame(origin, flat.direction, radii[best, 0]), areas[best]


def _best_frame(points: Points) -> Frame:
    (line, box_area), outline = _straight_frame(points), points.astype(np.float32)
    if cv2.contourArea(outline) >= CURVED_BELOW * box_area:  # no arc around it can be smaller
        return line
    circle, arc_area = _circular_frame(points)
    # A blob, as of a two-letter word, fits a ring about its own middle, and is no arc.
    centre = (circle.origin + circle.radius * circle.axes[1]).tolist()
    hollow = cv2.pointPolygonTest(outline, centre, False) < 0
    return circle if hollow and arc_area < CURVED_BELOW * box_area else line


def _shear(along: Array, across: Array) -> float:
    """The slant of the two ends, where it is marked."""
    spans = np.ptp(along - SHEARS[:, None] * across, axis=1)
    marked = np.ptp(along) - spans.min() > 0.15 * np.ptp(across)
    return float(SHEARS[spans.argmin()]) if marked else 0.0


def _envelope(along: Array, across: Array, stations: Array) -> tuple[Array, Array]:
    """Where the outline crosses each station: highest and lowest."""
    run, rise = np.roll(along, -1) - along, np.roll(across, -1) - across
    share = (stations[:, None] - along) / np.where(run == 0, 1e-9, run)
    crossings = np.where(np.abs(share - 0.5) <= 0.5 + 1e-9, across + share * rise, np.nan)
    return np.nanmin(crossings, axis=1), np.nanmax(crossings, axis=1)


def fit_ribbon(outline: Points) -> Points:
    """Four points for straight text, more for curved. It runs rightwards, as most text does."""
    points = _resample(np.asarray(outline, float), 160)
    frame = _best_frame(points)
    curved = math.isfinite(frame.radius)
    along, across = frame.enter(points)
    shear = 0.0 if curved else _shear(along, across)
    along = along - shear * across
    start, length = along.min(), max(np.ptp(along), 1e-3)

    # The ends of a predicted mask are rounded, so the fit keeps clear of them.
    inset = min(0.3 * np.ptp(across) / length, 0.25) + 0.01
    shares = np.linspace(inset, 1 - inset, 24)
    top, bottom = _envelope(along, across, np.minimum(start + shares * length, along.max()))
    middles, height = (top + bottom) / 2, max((bottom - top).mean(), 1e-3)
    middle, thickness = np.polyfit(shares, np.stack([middles, bottom - top], 1), 1).T
    stray = np.std(middles - np.polyval(middle, shares))
    wavy = length > 3 * height and stray > max(WAVY_ABOVE * height, 0.5)
    if wavy:
        middle = np.polyfit(shares, middles, 4 if length > 6 * height else 3)

    count = 8 if wavy else 2
    if curved:
        count = max(count, 5, math.ceil(length / abs(frame.radius) / 0.3) + 1)
    at = np.linspace(0, 1, count)
    half = np.polyval(thickness, at).clip(0.6 * height, 1.4 * height) / 2
    sides = (np.polyval(middle, at) + side * half for side in (-1, 1))
    ribbon = from_edges(*(frame.leave(start + at * length + shear * y, y) for y in sides))
    heading = np.diff(edges(ribbon)[0], axis=0)[(count - 1) // 2]
    return ribbon if heading[0] >= 0 else half_turn(ribbon)


def _is_ribbon(polygon: Points) -> bool:
    """Whether the points run clockwise, half along one side and half back along the other."""
    if len(polygon) % 2:
        return False
    top, bottom = edges(polygon)
    forward, down = np.diff(top + bottom, axis=0), (bottom - top)[1:]
    clockwise = (forward[:, 0] * down[:, 1] > forward[:, 1] * down[:, 0]).all()
    return bool(clockwise and lengths(bottom - top).max() < 3 * lengths(bottom - top).min())


def as_ribbon(polygon: Points) -> Points:
    """A polygon that is a ribbon already keeps its direction."""
    return polygon if _is_ribbon(polygon) else fit_ribbon(polygon)
