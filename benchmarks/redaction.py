"""The share of labelled words that `sightread redact` covers, and of the pixels that it changes.

A word counts as covered when nine tenths of its polygon are. Illegible ones do not count. With
--patterns, each word is in turn the pattern, and it also gives the share of words that
another pattern leaves at least half uncovered.

usage: python benchmarks/redaction.py {labels,indic,td500} DATA [--photos N] [--patterns]
"""

import argparse
import json
import random
import re
import zlib
from collections.abc import Callable
from functools import partial
from pathlib import Path

import cv2
import numpy as np

from sightread.actors.spotting import Spotting
from sightread.config.loading import load_config, parse_overrides
from sightread.datasets.labelled import open_dataset
from sightread.datasets.names import photo_key
from sightread.datasets.scenes import Label, Scene
from sightread.imaging.loading import load_photo
from sightread.redacting.covering import Cover, for_redacting
from sightread.redacting.scales import UnmergedDetector

Loaders = dict[str, Callable[[], Scene]]
NOTHING = re.compile("(?!)")


def labelled(data: Path) -> Loaders:
    return {photo.name: photo.load for photo in open_dataset(data)}


def scene(path: Path, labels: list[Label]) -> Scene:
    return Scene(load_photo(path), labels)


def indic(data: Path) -> Loaders:
    found = json.loads((data / "Annotations/annotated_files.json").read_text("utf-8"))

    def labels(name: str) -> list[Label]:
        words = found[name]["annotations"].values()
        return [Label(np.array(word["coordinates"]), word["text"]) for word in words]

    paths = (path for path in (data / "Original_photos").iterdir() if path.name in found)
    return {path.name: partial(scene, path, labels(path.name)) for path in paths}


def td500(data: Path) -> Loaders:
    """Its labels are lines: index, difficult, x, y, width, height and angle."""

    def line(fields: str) -> Label:
        _, difficult, x, y, width, height, angle = map(float, fields.split())
        box = (x + width / 2, y + height / 2), (width, height), np.degrees(angle)
        return Label(cv2.boxPoints(box), None if difficult else "line")

    return {
        path.name: partial(scene, path.with_suffix(".JPG"), list(map(line, lines)))
        for path in data.glob("*.gt")
        if (lines := path.read_text().strip().splitlines())
    }


def share_under(mask: np.ndarray, label: Label) -> float:
    points = np.round(label.polygon).astype(np.int32)
    (left, top), (right, bottom) = points.min(0).clip(0), points.max(0) + 1
    inside = np.zeros_like(window := mask[top:bottom, left:right])
    if window.size:
        cv2.fillPoly(inside, [points - (left, top)], [1])
    return float(np.mean(window[inside > 0] > 0)) if inside.any() else 0


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("kind", choices=["labels", "indic", "td500"])
    parser.add_argument("data", type=Path)
    parser.add_argument("--config", default="fast")
    parser.add_argument("--set", action="append", default=[])
    parser.add_argument("--photos", type=int, default=10**6, help="a seeded sample of so many")
    parser.add_argument("--held-out", action="store_true", help="those that weights never saw")
    parser.add_argument("--patterns", action="store_true")
    given = parser.parse_args()
    overrides = parse_overrides(given.set)
    config = for_redacting(load_config(given.config, overrides), given.patterns, overrides)
    detector = None if given.patterns else UnmergedDetector
    spotter = Spotting(config, None, "cpu", 1, encoded=False, detector=detector).spotter
    loaders = {"labels": labelled, "indic": indic, "td500": td500}[given.kind](given.data)
    names = sorted(loaders)
    if given.held_out:
        names = [name for name in names if zlib.crc32(photo_key(name).encode()) % 10 == 0]
    covered, spared, pixels = [], [], []
    for name in random.Random(0).sample(names, min(given.photos, len(names))):
        photo = loaders[name]()
        result, size = spotter.spot(photo.photo), photo.photo.shape[1::-1]

        def mask(*patterns: re.Pattern[str], result=result, size=size) -> np.ndarray:
            cover = Cover(patterns)
            return cover.mask(cover.chosen(result), size)

        always = mask(NOTHING) if given.patterns else mask()
        pixels.append(cv2.countNonZero(always) / always.size)
        for word in (label for label in photo.labels if label.is_word):
            spared.append((share := share_under(always, word)) < 0.5)
            if given.patterns and share < 0.9:
                share = share_under(mask(re.compile(re.escape(word.text), re.IGNORECASE)), word)
            covered.append(share >= 0.9)
    print(
        f"{len(pixels)} photos, {len(covered)} words: {np.mean(covered):.1%} covered. "
        f"{np.mean(pixels):.1%} of a photo's pixels change (median {np.median(pixels):.1%}), and "
        f"40% or more in {np.mean(np.array(pixels) >= 0.4):.1%} of photos."
        + (f" Another pattern leaves {np.mean(spared):.1%} of words." if given.patterns else "")
    )


if __name__ == "__main__":
    main()
