"""`sightread evaluate`."""

import json
import logging
import sys
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from enum import StrEnum
from itertools import product
from logging.handlers import BufferingHandler
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Argument, Option

from sightread.cli.terminal import printable

if TYPE_CHECKING:
    from sightread.evaluation.tables import Table


class Protocol(StrEnum):
    detection = "detection"
    end_to_end = "end-to-end"
    word_spotting = "word-spotting"
    bag_of_words = "bag-of-words"
    script = "script"


def evaluate(
    truth: Annotated[str, Argument(help="A folder, zip or file of labels, in any known format.")],
    predictions: Annotated[
        list[str],
        Argument(help="A job's folder, JSON lines, or labels. Several are compared side by side."),
    ],
    protocol: Annotated[
        Protocol | None,
        Option(help="Score by this rule alone. Default: all that the labels allow."),
    ] = None,
    lexicon: Annotated[
        Path | None, Option(help="A file of words, or a folder with one for each photo.")
    ] = None,
    lines: Annotated[
        bool | None,
        Option("--lines/--words", help="What the labels outline. Default: told from their spaces."),
    ] = None,
    photos: Annotated[
        str | None, Option(metavar="DIR", help="The photos, if they are not beside the labels.")
    ] = None,
    as_json: Annotated[
        bool, Option("--json", help="Print the scores as JSON, in fractions.")
    ] = False,
    report: Annotated[
        Path | None, Option(metavar="FILE", help="Also write an HTML page with the worst photos.")
    ] = None,
) -> None:
    """Score predictions against labels."""
    from sightread.evaluation.comparison import Comparison
    from sightread.evaluation.report import Report, check_target
    from sightread.evaluation.scores import Score
    from sightread.evaluation.tables import tables
    from sightread.evaluation.totals import Totals
    from sightread.evaluation.truth import Truth

    if report:
        check_target(report)
    with _notes_held():
        labels = Truth(truth, photos, need_text=protocol != Protocol.detection)
        comparison = Comparison(
            labels, predictions, protocol.name if protocol else None, lexicon, lines
        )
    totals = {
        name: Totals(dict.fromkeys(comparison.protocols, Score())) for name in comparison.sets
    }
    page = Report(comparison) if report else None
    for photo, by_set in comparison.photos():
        for name, overlaps in by_set.items():
            totals[name].add(overlaps)
        if page:
            page.add(photo, by_set)
    if as_json:
        figures = {name: one.figures() for name, one in totals.items()}
        print(json.dumps(figures if len(predictions) > 1 else figures[predictions[0]]))
    else:
        _print(tables(totals))
    if page and report:
        page.write(report, totals)


@contextmanager
def _notes_held() -> Iterator[None]:
    """Hold log messages back until the block ends well, so that an error is the only line."""
    log, held = logging.getLogger("sightread"), BufferingHandler(sys.maxsize)
    handlers, log.handlers = log.handlers, [held]
    try:
        yield
    finally:
        log.handlers = handlers
    for record, handler in product(held.buffer, handlers):
        handler.handle(record)


def _print(tables: Iterable["Table"]) -> None:
    blocks = [
        [
            [printable(cell) for cell in (name, *cells)]
            for name, cells in [(table.title, table.columns), *table.rows.items()]
        ]
        for table in tables
    ]
    width = max(len(row[0]) for rows in blocks for row in rows)
    lines = (
        (name.ljust(width) + "".join(f" {cell:>11}" for cell in cells) for name, *cells in rows)
        for rows in blocks
    )
    print("\n\n".join(map("\n".join, lines)))
