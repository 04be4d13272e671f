"""Fit the compact reader's confidence on labelled photos that it has not trained on.

OUT is the reader's weights file with the fit stored in it.
usage: python scripts/calibrate.py DATASET OUT [--config NAME] [--held-out]
"""

import argparse
from collections.abc import Iterable, Iterator
from pathlib import Path

import numpy as np

from sightread import Spotter
from sightread.datasets.labelled import open_dataset
from sightread.datasets.scenes import Label, Scene
from sightread.evaluation.matching import match
from sightread.evaluation.scores import same_text
from sightread.models.tensors import weights_file
from sightread.models.weight_files import locate
from sightread.reading.base import Region
from sightread.reading.ctc.network import load_network
from sightread.training.splits import is_held_out

RIDGE = 0.5
Example = tuple[list[float], bool]


def examples(spotter: Spotter, scene: Scene) -> Iterator[Example]:
    """The features of each one-word reading that counts, and whether it is right."""
    found = spotter.detect.detector.detect([scene.photo])[0]
    hypotheses = spotter.read.reader.hypotheses([Region(scene.photo, one.ribbon) for one in found])
    features, words = {}, []
    for hypothesis in hypotheses:
        reading = hypothesis.reading(spotter.read.reader.spec, None)
        if reading.text and not reading.gaps:
            words.append(Label(reading.polygon, reading.text))
            features[id(words[-1])] = hypothesis.candidates.features
    matching = match(scene.labels, words)
    right = {id(word) for truth, word in matching.pairs if same_text(truth.text, word.text)}
    return ((features[id(word)], id(word) in right) for word in matching.predictions)


def fitted(given: Iterable[Example]) -> tuple[float, ...]:
    """Logistic regression, by Newton's method."""
    features, right = map(np.array, zip(*given, strict=True))
    weights = np.zeros(features.shape[1])
    for _ in range(30):
        chance = 1 / (1 + np.exp(-features @ weights))
        curvature = (features.T * chance * (1 - chance)) @ features + RIDGE * np.eye(len(weights))
        weights += np.linalg.solve(curvature, features.T @ (right - chance) - RIDGE * weights)
    return tuple(weights.round(3).tolist())


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("dataset")
    parser.add_argument("out", type=Path)
    parser.add_argument("--config", default="default")
    parser.add_argument("--held-out", action="store_true", help="the tenth that pretraining skips")
    given = parser.parse_args()
    spotter = Spotter.load(given.config)
    photos = [one for one in open_dataset(given.dataset) if not given.held_out or is_held_out(one)]
    calibration = fitted(one for photo in photos for one in examples(spotter, photo.load()))
    spec = spotter.read.reader.spec.replace(calibration=calibration)
    with given.out.open("xb") as file:
        file.write(weights_file(load_network(locate(spotter.config.reader.weights)), spec))


if __name__ == "__main__":
    main()
