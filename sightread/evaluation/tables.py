"""The figures as tables, with the sets of predictions side by side, for a terminal or a page."""

from collections.abc import Collection, Iterator, Mapping
from dataclasses import dataclass
from pathlib import PurePath

from sightread.evaluation.scores import Score
from sightread.evaluation.tally import COUNTS, FRACTIONS, Tally


@dataclass(frozen=True)
class Table:
    title: str
    columns: list[str]
    rows: dict[str, list[str]]


def spoken(protocol: str) -> str:
    return protocol.replace("_", " ")


def short_names(locations: Collection[str]) -> dict[str, str]:
    """Without their folders, if that keeps them apart."""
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


def tables(tallies: Mapping[str, Tally]) -> Iterator[Table]:
    """One set of predictions has a row for each protocol. Several have a table for each."""
    tallies = {short: tallies[name] for name, short in short_names(tallies).items()}
    protocols, columns = next(iter(tallies.values())).scores, [*FRACTIONS, *COUNTS]
    if len(tallies) == 1:
        rows = {spoken(protocol): _cells(score) for protocol, score in protocols.items()}
        yield Table(next(iter(tallies)), columns, rows)
    else:
        for protocol in protocols:
            rows = {name: _cells(one.scores[protocol]) for name, one in tallies.items()}
            yield Table(spoken(protocol), columns, rows)
    if "detection" in protocols:
        yield _fractions(
            "detection F at IoU", {name: one.f_at_iou() for name, one in tallies.items()}
        )
    rates = {name: one.errors.rates() for name, one in tallies.items()}
    if "end_to_end" in protocols and any(rates.values()):
        yield _fractions("character error rate", rates)
    for name, tally in tallies.items():
        if "script" in protocols and (confusion := tally.confusion()):
            rows = {true: list(map(str, row.values())) for true, row in confusion.items()}
            columns = list(next(iter(confusion.values())))
            yield Table(f"true script by predicted, {name}", columns, rows)
