"""`sightread evaluate`."""

import json
from enum import StrEnum
from pathlib import Path
from typing import Annotated

from typer import Argument, Option


class Protocol(StrEnum):
    detection = "detection"
    end_to_end = "end-to-end"
    word_spotting = "word-spotting"
    bag_of_words = "bag-of-words"


def evaluate(
    truth: Annotated[Path, Argument(help="A folder or zip of ICDAR 2015 or polygon label files.")],
    predictions: Annotated[
        str, Argument(help="A job's folder, JSON lines, or a folder or zip of text files.")
    ],
    protocol: Annotated[
        Protocol | None, Option(help="Score by this rule alone. Default: by all.")
    ] = None,
    as_json: Annotated[
        bool, Option("--json", help="Print the scores as JSON, in fractions.")
    ] = False,
) -> None:
    """Score predictions against labels."""
    from sightread.datasets.folders import read_labels
    from sightread.evaluation.pairing import pair_up, read_predictions
    from sightread.evaluation.scores import score

    photos = pair_up(read_labels(truth), read_predictions(predictions))
    scores = {
        rule.name: score(rule.name, photos) for rule in ([protocol] if protocol else Protocol)
    }
    fractions, counts = ("precision", "recall", "f"), ("matches", "predictions", "truths")
    if as_json:
        print(
            json.dumps(
                {
                    name: {key: getattr(one, key) for key in fractions + counts}
                    for name, one in scores.items()
                }
            )
        )
        return
    print(" " * 13 + "".join(f"{key:>12}" for key in fractions + counts))
    for name, one in scores.items():
        cells = [f"{getattr(one, key):12.3f}" for key in fractions] + [
            f"{getattr(one, key):12}" for key in counts
        ]
        print(f"{name.replace('_', ' '):13}" + "".join(cells))
