"""`evaluate --report`: one HTML page that needs nothing else."""

import heapq
from collections import Counter
from collections.abc import Mapping
from pathlib import Path

import jinja2
import shapely

from sightread.core.arrays import Points
from sightread.errors import UsageError
from sightread.evaluation.comparison import Comparison
from sightread.evaluation.curves import Curve
from sightread.evaluation.outcomes import Outcome, outcomes
from sightread.evaluation.scores import RULES
from sightread.evaluation.tables import display_name, short_names, tables
from sightread.evaluation.thumbnails import Thumbnail, frame
from sightread.evaluation.totals import PhotoOverlaps, Totals
from sightread.storage.files import Folder

SIGNATURE = b'<!doctype html>\n<html lang="en" data-made-by="sightread evaluate">'
WORST = 12  # photos


def check_target(path: Path) -> None:
    """Refuse a path that holds anything but an earlier report."""
    if not path.exists():
        return
    if path.is_file():
        with path.open("rb") as file:
            if file.read(len(SIGNATURE)) == SIGNATURE:
                return
    raise UsageError(f"{path} exists and is not a report of evaluate. Name a new file.")


def _leading_protocol(comparison: Comparison) -> str:
    """The rule that the curves and the drawings follow."""
    if len(comparison.protocols) == 1:
        return comparison.protocols[0]
    read = all(any(one.text for one in comparison.sets[name]) for name in comparison.sets)
    return "end_to_end" if read and "end_to_end" in comparison.protocols else "detection"


def _points(polygon: Points) -> str:
    if len(polygon) > 4:  # a traced contour has a point for each pixel
        polygon = shapely.get_coordinates(shapely.simplify(shapely.LineString(polygon), 1))
    return " ".join(f"{value:.0f}" for value in polygon.ravel())


class Report:
    def __init__(self, comparison: Comparison) -> None:
        self.comparison, self.protocol = comparison, _leading_protocol(comparison)
        self.rule = RULES[self.protocol]
        self.curves = {
            name: Curve(self.rule)
            for name in comparison.sets
            if any(one.confidence is not None for one in comparison.sets[name])
        }
        self.worst: list[tuple[int, str, dict[str, list[Outcome]]]] = []  # a heap

    def add(self, photo: str, by_set: Mapping[str, PhotoOverlaps]) -> None:
        seen = {name: overlaps.for_protocol(self.protocol) for name, overlaps in by_set.items()}
        for name, curve in self.curves.items():
            curve.add(seen[name])
        ran = [name for name in seen if not self.comparison.sets[name].absence(photo)]
        found = {name: outcomes(self.rule, seen[name]) for name in ran}
        if faults := sum(one.kind != "right" for own in found.values() for one in own):
            keep = heapq.heappush if len(self.worst) < WORST else heapq.heappushpop
            keep(self.worst, (faults, photo, found))

    def _thumbnail(self, photo: str, found: Mapping[str, list[Outcome]]) -> Thumbnail:
        polygons = [one.outline.polygon for own in found.values() for one in own]
        return Thumbnail.of(self.comparison.truth.files.get(photo), polygons)

    def write(self, path: Path, totals: Mapping[str, Totals]) -> None:
        templates = jinja2.Environment(
            loader=jinja2.PackageLoader("sightread.evaluation", "page"),
            autoescape=True,
            undefined=jinja2.StrictUndefined,
            trim_blocks=True,
            lstrip_blocks=True,
        )
        templates.filters.update(points=_points, frame=frame, counted=Counter)
        templates.filters["short"] = short_names(totals).get
        page = templates.get_template("report.html").render(
            comparison=self.comparison,
            protocol=display_name(self.protocol),
            tables=list(tables(totals)),
            absent={
                name: [
                    (photo, why)
                    for photo in self.comparison.truth.labels
                    if (why := found.absence(photo))
                ]
                for name, found in self.comparison.sets.items()
            },
            curves={name: curve.scores() for name, curve in self.curves.items()},
            worst=[
                (photo, self._thumbnail(photo, found), found)
                for _, photo, found in sorted(self.worst, reverse=True)
            ],
        )
        check_target(path)
        target = Folder.at(path.parent) / path.name
        target.write_bytes(SIGNATURE + page.encode(errors="backslashreplace"))
