"""The figures as tables, with the sets of predictions side by side, for a terminal or a page."""

from collections.abc import Collection, Iterator, Mapping
from dataclasses import dataclass
from pathlib import PurePath

from sightread.evaluation.scores import Score
from sightread.evaluation.totals import COUNTS, FRACTIONS, Totals


@dataclass(frozen=True)
class Table:
    title: str
    columns: list[str]
    rows: dict[str, list[str]]


def display_name(protocol: str) -> str:
    return protocol.replace("_", " ")


def short_names(locations: Collection[str]) -> dict[str, str]:
    """Each location's base name, or its whole path if base names repeat."""
    names = {location: PurePath(location).name or location for location in locations}
    return names if len(set(names.values())) == len(names) else {one: one for one in names}


def _fractions(title: str, sets: Mapping[str, Mapping[str, float]]) -> Table:
    columns = list(dict.fromkeys(column for values in sets.values() for column in values))
    rows = {
        name: [f"{values[column]:.3f}" if column in values else "-" for column in columns]
        for name, values in sets.items()
    }
    return Table(title, columns, rows)


def _cells(score: Score) -> list[str]:
    fractions = [f"{getattr(score, key):.3f}" for key in FRACTIONS]
    return fractions + [str(getattr(score, key)) for key in COUNTS]


def tables(totals: Mapping[str, Totals]) -> Iterator[Table]:
    """One set of predictions has a row for each protocol. Several have a table for each."""
    totals = {short: totals[name] for name, short in short_names(totals).items()}
    protocols, columns = next(iter(totals.values())).scores, [*FRACTIONS, *COUNTS]
    if len(totals) == 1:
        rows = {display_name(protocol): _cells(score) for protocol, score in protocols.items()}
        yield Table(next(iter(totals)), columns, rows)
    else:
        for protocol in protocols:
            rows = {name: _cells(one.scores[protocol]) for name, one in totals.items()}
            yield Table(display_name(protocol), columns, rows)
    if "detection" in protocols:
        yield _fractions(
            "detection F at IoU", {name: one.f_at_iou() for name, one in totals.items()}
        )
    rates = {name: one.errors.rates() for name, one in totals.items()}
    if "end_to_end" in protocols and any(rates.values()):
        yield _fractions("character error rate", rates)
    for name, one in totals.items():
        if "script" in protocols and (confusion := one.confusion()):
            rows = {true: list(map(str, row.values())) for true, row in confusion.items()}
            columns = list(next(iter(confusion.values())))
            yield Table(f"true script by predicted, {name}", columns, rows)
