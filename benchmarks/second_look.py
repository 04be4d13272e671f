"""Word accuracy against the share of words that the VLM sees, the least sure first.

It counts the true words that the detector finds.
usage: python benchmarks/second_look.py DATASET [--config NAME] [--bare]
"""

import argparse
from collections.abc import Iterator

import numpy as np
from error_causes import same_letters

from sightread import Spotter
from sightread.datasets.labelled import open_dataset
from sightread.datasets.scenes import Label, Scene
from sightread.evaluation.matching import match
from sightread.evaluation.scores import same_text
from sightread.reading.base import Region
from sightread.reading.ctc.hypotheses import Hypothesis

SHARES = (0, 0.05, 0.1, 0.15, 0.2, 0.25)


def found_words(spotter: Spotter, scene: Scene) -> Iterator[tuple[str, Hypothesis]]:
    outlines = [Label(one.ribbon, "") for one in spotter.detect.detector.detect([scene.photo])[0]]
    pairs = match(scene.labels, outlines).pairs
    hypotheses = spotter.read.reader.first.hypotheses(
        [Region(scene.photo, outline.polygon) for _, outline in pairs]
    )
    return (
        (truth.text, hypothesis) for (truth, _), hypothesis in zip(pairs, hypotheses, strict=True)
    )


def curve(spotter: Spotter, words: list[tuple[str, Hypothesis]], agree) -> None:
    reader = spotter.read.reader

    def read(hypothesis: Hypothesis):
        return reader.first.reading(hypothesis)

    right = np.array([agree(truth, read(hypothesis).text) for truth, hypothesis in words])
    confidences = np.array([read(hypothesis).confidence for _, hypothesis in words])
    queue = [at for at in np.argsort(confidences) if words[at][1].length]
    print(f"{len(words)} words")
    seen = 0
    for share in SHARES:
        for at in queue[seen : (seen := int(share * len(words)))]:
            right[at] = agree(words[at][0], read(reader.reconsider(words[at][1])).text)
        print(f"{share:4.0%} seen, below {confidences[queue[seen]]:.2f}: {right.mean():.3f} right")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("dataset")
    parser.add_argument("--config", default="accurate")
    parser.add_argument("--bare", action="store_true", help="for labels that have no punctuation")
    given = parser.parse_args()
    spotter = Spotter.load(given.config)
    scenes = (photo.load() for photo in open_dataset(given.dataset))
    words = [word for scene in scenes for word in found_words(spotter, scene)]
    curve(spotter, words, same_letters if given.bare else same_text)


if __name__ == "__main__":
    main()
