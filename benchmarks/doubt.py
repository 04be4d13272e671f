"""The share of all errors in the tenth of the photos that `select --doubtful` ranks first.

An error is a labelled word that is missed, unread or misread, or a false word, end to end.

usage: python benchmarks/doubt.py DATASET [--config fast] [--half]
"""

import argparse
import zlib
from pathlib import Path

import numpy as np

from sightread import Spotter
from sightread.datasets.labelled import open_dataset
from sightread.evaluation.matching import Overlaps
from sightread.evaluation.outcomes import outcomes
from sightread.evaluation.predictions import Prediction
from sightread.evaluation.scores import end_to_end
from sightread.selecting.measures import doubt_of


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("dataset")
    parser.add_argument("--config", default="fast")
    parser.add_argument("--half", action="store_true", help="only names with an odd CRC-32")
    given = parser.parse_args()
    spotter, rows = Spotter.load(given.config), []
    for photo in open_dataset(given.dataset):
        if given.half and not zlib.crc32(Path(photo.name).name.encode()) % 2:
            continue
        result = spotter.spot((scene := photo.load()).photo)
        overlaps = Overlaps.of(scene.labels, list(map(Prediction.of, result.instances)))
        errors = sum(one.kind != "right" for one in outcomes(end_to_end, overlaps))
        rows.append((errors, doubt_of(result), len(result.instances)))
    errors, doubts, words = np.array(rows).T
    print(f"{len(rows)} photos, {errors.sum():.0f} errors")
    for name, rank in {"doubt": doubts, "number of words": words, "true errors": errors}.items():
        tenth = np.argsort(-rank, kind="stable")[: len(rows) // 10]
        print(f"by {name}: {errors[tenth].sum() / errors.sum():.1%}")


if __name__ == "__main__":
    main()
