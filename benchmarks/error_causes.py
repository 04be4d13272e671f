"""Sort a spotter's errors on labelled photos by cause, and check its confidence.

usage: python benchmarks/error_causes.py DATASET [--config NAME] [--draw SHEET.png] [--bare]
"""

import argparse
import re
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
import shapely
from PIL import Image, ImageDraw

from sightread import Instance, Spotter
from sightread.core.arrays import Pixels
from sightread.datasets.labelled import open_dataset
from sightread.datasets.scenes import Label, Scene
from sightread.evaluation.matching import match
from sightread.evaluation.scores import same_text
from sightread.geometry.fitting import as_ribbon
from sightread.reading.base import Region
from sightread.reading.vlm.canvas import masked_canvas

PART = 0.5  # of a polygon's area: with so much inside another, it is a part of that one
TOUCH = 0.1
CELL = 128


@dataclass(frozen=True)
class Outcome:
    cause: str
    truth: str | None
    reading: str | None
    confidence: float | None  # where a word that counts was returned
    picture: Pixels


def _shape(label: Label) -> shapely.Geometry:
    return shapely.make_valid(shapely.Polygon(label.polygon if len(label.polygon) > 2 else None))


def _inside(inner: Label, outer: Label) -> float:
    shape = _shape(inner)
    return shape.intersection(_shape(outer)).area / max(shape.area, 1e-6)


def _why_unmatched(truth: Label, truths: list[Label], found: list[Label]) -> str:
    near = [word for word in found if _inside(truth, word) > TOUCH]
    if any(
        _inside(truth, word) > PART and sum(_inside(one, word) > PART for one in truths) > 1
        for word in near
    ):
        return "merged"
    if sum(_inside(word, truth) > PART for word in found) > 1:
        return "split"
    return "loose outline" if near else "missed"


def same_letters(truth: str, reading: str) -> bool:
    return re.sub(r"\W", "", truth.upper()) == re.sub(r"\W", "", reading.upper())


def outcomes(
    spotter: Spotter, scene: Scene, words: list[Instance], least: float, agree=same_text
) -> Iterator[Outcome]:
    """One for each true word and each false one. `words` holds those under `least` too."""
    found = [Label(np.array(word.polygon), word.text) for word in words]
    sureness = {id(label): word.confidence or 0 for label, word in zip(found, words, strict=True)}
    matching = match(scene.labels, found)
    partners = {id(truth): word for truth, word in matching.pairs}

    def outcome(cause: str, truth: Label | None, word: Label | None) -> Outcome:
        picture = masked_canvas(scene.photo, (truth or word).polygon, CELL, 8)
        returned = word and sureness[id(word)] >= least
        confidence = sureness[id(word)] if returned else None
        return Outcome(cause, truth and truth.text, word and word.text, confidence, picture)

    for truth in (label for label in matching.truths if label.is_word):
        word = partners.get(id(truth))
        if word is None:
            cause = _why_unmatched(truth, scene.labels, found)
        elif agree(truth.text, word.text or ""):
            cause = "right" if sureness[id(word)] >= least else "right but dropped"
        else:
            (ideal,) = spotter.read.reader.read([Region(scene.photo, as_ribbon(truth.polygon))])
            cause = "bad straightening" if agree(truth.text, ideal.text) else "misread"
        yield outcome(cause, truth, word)
    paired = {id(word) for word in partners.values()}
    for word in matching.predictions:
        if id(word) not in paired and sureness[id(word)] >= least:
            yield outcome("false or partial word", None, word)


def report(results: list[Outcome]) -> None:
    truths = sum(one.truth is not None for one in results)
    print(f"{truths} true words")
    for cause, count in Counter(one.cause for one in results).most_common():
        print(f"{cause:22}{count:6}{count / truths:8.1%}")
    sure = [one.cause == "right" for one in results if (one.confidence or 0) >= 0.9]
    right = sum(one.cause == "right" for one in results)
    print(f"{len(sure)} words at 0.9 or more: {np.mean(sure):.1%} are right,", end=" ")
    print(f"and they are {sum(sure) / right:.1%} of the right words")


def sheet(results: list[Outcome], across: int = 14) -> Image.Image:
    wrong = sorted((one for one in results if one.cause != "right"), key=lambda one: one.cause)
    image = Image.new("RGB", (across * CELL, (len(wrong) // across + 1) * (CELL + 26)), "white")
    for index, one in enumerate(wrong):
        x, y = index % across * CELL, index // across * (CELL + 26)
        image.paste(Image.fromarray(one.picture), (x, y))
        caption = f"{one.cause}\n{one.truth or ''} > {one.reading or ''}"
        ImageDraw.Draw(image).text((x, y + CELL), caption, "black", spacing=1)
    return image


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("dataset")
    parser.add_argument("--config", default="default")
    parser.add_argument("--draw", help="a picture of every error")
    parser.add_argument("--bare", action="store_true", help="for labels that have no punctuation")
    given = parser.parse_args()
    agree = same_letters if given.bare else same_text
    spotter = Spotter.load(given.config)
    least, spotter.config = spotter.config.min_confidence, spotter.config.replace(min_confidence=0)
    scenes = (photo.load() for photo in open_dataset(given.dataset))
    results = [
        one
        for scene in scenes
        for one in outcomes(spotter, scene, spotter.spot(scene.photo).instances, least, agree)
    ]
    report(results)
    if given.draw:
        sheet(results).save(given.draw)


if __name__ == "__main__":
    main()
