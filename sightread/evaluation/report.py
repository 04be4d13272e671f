"""`evaluate --report`: one HTML page that needs nothing else."""

import heapq
from collections import Counter
from collections.abc import Mapping
from pathlib import Path

import jinja2
import shapely

from sightread.core.arrays import Points
from sightread.errors import UsageError
from sightread.evaluation.contest import Contest
from sightread.evaluation.curves import Curve
from sightread.evaluation.outcomes import Outcome, outcomes
from sightread.evaluation.plates import Plate, frame
from sightread.evaluation.scores import RULES
from sightread.evaluation.tables import short_names, spoken, tables
from sightread.evaluation.tally import Attempt, Tally
from sightread.storage.files import Folder

SIGNATURE = b'<!doctype html>\n<html lang="en" data-made-by="sightread evaluate">'
WORST = 12  # photos


def check_target(path: Path) -> None:
    """Only an earlier report may be replaced."""
    if not path.exists():
        return
    if path.is_file():
        with path.open("rb") as file:
            if file.read(len(SIGNATURE)) == SIGNATURE:
                return
    raise UsageError(f"{path} exists and is not a report of evaluate. Name a new file.")


def _leading_protocol(contest: Contest) -> str:
    """The rule that the curves and the drawings follow."""
    if len(contest.protocols) == 1:
        return contest.protocols[0]
    read = all(any(one.text for one in contest.predictions(name)) for name in contest.sets)
    return "end_to_end" if read and "end_to_end" in contest.protocols else "detection"


def _points(polygon: Points) -> str:
    if len(polygon) > 4:  # a traced contour has a point for each pixel
        polygon = shapely.get_coordinates(shapely.simplify(shapely.LineString(polygon), 1))
    return " ".join(f"{value:.0f}" for value in polygon.ravel())


class Report:
    def __init__(self, contest: Contest) -> None:
        self.contest, self.protocol = contest, _leading_protocol(contest)
        self.rule = RULES[self.protocol]
        self.curves = {
            name: Curve(self.rule)
            for name in contest.sets
            if any(one.confidence is not None for one in contest.predictions(name))
        }
        self.worst: list[tuple[int, str, dict[str, list[Outcome]]]] = []  # a heap

    def add(self, photo: str, attempts: Mapping[str, Attempt]) -> None:
        seen = {name: attempt.seen_by(self.protocol) for name, attempt in attempts.items()}
        for name, curve in self.curves.items():
            curve.add(seen[name])
        found = {name: outcomes(self.rule, one) for name, one in seen.items()}
        if faults := sum(one.kind != "right" for own in found.values() for one in own):
            keep = heapq.heappush if len(self.worst) < WORST else heapq.heappushpop
            keep(self.worst, (faults, photo, found))

    def _plate(self, photo: str, found: Mapping[str, list[Outcome]]) -> Plate:
        polygons = [one.outline.polygon for own in found.values() for one in own]
        return Plate.of(self.contest.truth.files.get(photo), polygons)

    def write(self, path: Path, tallies: Mapping[str, Tally]) -> None:
        templates = jinja2.Environment(
            loader=jinja2.PackageLoader("sightread.evaluation", "page"),
            autoescape=True,
            undefined=jinja2.StrictUndefined,
            trim_blocks=True,
            lstrip_blocks=True,
        )
        templates.filters.update(points=_points, frame=frame, counted=Counter)
        templates.filters["short"] = short_names(tallies).get
        page = templates.get_template("report.html").render(
            contest=self.contest,
            protocol=spoken(self.protocol),
            tables=list(tables(tallies)),
            curves={name: curve.scores() for name, curve in self.curves.items()},
            worst=[
                (photo, self._plate(photo, found), found)
                for _, photo, found in sorted(self.worst, reverse=True)
            ],
        )
        check_target(path)
        target = Folder.at(path.parent) / path.name
        target.write_bytes(SIGNATURE + page.encode(errors="backslashreplace"))
