"""Detection, scripts and selection by prompt, on labelled scenes of mixed scripts.

A label that names no script takes that of its letters.
usage: python benchmarks/script_accuracy.py DATASET [--config NAME] [--select SCRIPT]
"""

import argparse
from collections import Counter

import numpy as np

from sightread import Spotter
from sightread.datasets.labelled import open_dataset
from sightread.datasets.scenes import Label
from sightread.evaluation.matching import match
from sightread.evaluation.scores import score
from sightread.text.writing_systems import SCRIPTS, script_of


def pairs_of(spotter: Spotter, photos) -> list[tuple[list[Label], list[Label]]]:
    results = spotter.spot_many(photo.file.path for photo in photos)
    return [
        (photo.labels, [Label(np.array(w.polygon), w.text or "", w.script) for w in own.instances])
        for photo, own in zip(photos, results, strict=True)
    ]


def true_script(label: Label) -> str:
    return label.script or script_of(label.text)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("dataset")
    parser.add_argument("--config", default="savil-det-frozen")
    parser.add_argument("--select", help="also run with this script's prompt alone")
    given = parser.parse_args()
    photos = open_dataset(given.dataset)
    pairs = pairs_of(Spotter.load(given.config), photos)
    matched = [pair for truths, words in pairs for pair in match(truths, words).pairs]
    table = Counter((true_script(truth), word.script) for truth, word in matched)
    right = sum(table[script, script] for script in SCRIPTS)
    print(f"{len(photos)} photos, detection F {score('detection', pairs).f:.3f}")
    print(f"script accuracy {right / len(matched):.3f} over {len(matched)} found words")
    foreign = [word for truth, word in matched if true_script(truth) not in ("Latin", "Symbols")]
    print(f"of {len(foreign)} in other scripts, {sum(bool(w.text) for w in foreign)} have text")
    print("| True |", " | ".join(SCRIPTS), "|")
    for true in SCRIPTS:
        print("|", true, "|", " | ".join(str(table[true, named]) for named in SCRIPTS), "|")

    if given.select:
        prompt = {"detector.prompts": f"Detect {given.select} text in the image."}
        chosen = pairs_of(Spotter.load(given.config, overrides=prompt), photos)
        kept = [true_script(truth) for pair in chosen for truth, _ in match(*pair).pairs]
        found = sum(table[given.select, named] for named in SCRIPTS)
        own = kept.count(given.select)
        print(f"its prompt keeps {own} of {given.select}'s {found} words, {len(kept) - own} others")


if __name__ == "__main__":
    main()
