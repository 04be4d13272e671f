"""Polygons as records hold them."""

import numpy as np
import shapely

from sightread.arrays import Points


def tidy(polygon: Points, width: int, height: int) -> list[tuple[float, float]]:
    """Simple, inside the photo and to a tenth of a pixel, from the same first corner."""
    points = polygon.clip(0, (width, height)).round(1)
    if not shapely.Polygon(points).is_valid:
        hull = shapely.multipoints(points).convex_hull
        if not hull.area:
            hull = hull.buffer(0.5).envelope.intersection(shapely.box(0, 0, width, height))
        # With y pointing down, shapely's anticlockwise is clockwise on the screen.
        points = shapely.get_coordinates(shapely.orient_polygons(hull))[:-1].round(1)
        points = np.roll(points, -np.abs(points - polygon[0]).sum(axis=1).argmin(), axis=0)
    return [(x, y) for x, y in points.tolist()]
