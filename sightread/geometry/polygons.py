"""Polygons as records hold them, and as Shapely takes them."""

from collections.abc import Iterable

import numpy as np
import shapely

from sightread.core.arrays import Array, Points


def valid_shapes(outlines: Iterable[Points]) -> Array:
    """Shapely's geometries, mended where an outline crosses itself."""
    return shapely.make_valid(np.array([shapely.Polygon(one) for one in outlines], object))


def from_corner(outline: Points, corner: Points) -> Points:
    """Clockwise on the screen, from the point nearest to `corner`."""
    if not shapely.LinearRing(outline).is_ccw:  # with y down, shapely's sense is reversed
        outline = outline[::-1]
    return np.roll(outline, -np.abs(outline - corner).sum(axis=1).argmin(), axis=0)


def tidy(polygon: Points, width: int, height: int) -> list[tuple[float, float]]:
    """Simple, inside the photo and to a tenth of a pixel, from the same first corner."""
    points = polygon.clip(0, (width, height)).round(1)
    if not shapely.Polygon(points).is_valid:
        hull = shapely.multipoints(points).convex_hull
        if not hull.area:
            hull = hull.buffer(0.5).envelope.intersection(shapely.box(0, 0, width, height))
        points = from_corner(shapely.get_coordinates(hull)[:-1], polygon[0]).round(1)
    return [(x, y) for x, y in points.tolist()]
