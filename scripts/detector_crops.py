"""Relabel photos with the outlines that the detector draws, for a reader to learn from.

Each true word that the detector finds keeps its text and takes the detector's outline. OUT links to
the photos. usage: python scripts/detector_crops.py DATASET OUT [EVERY_NTH_PHOTO]
"""

import sys
from pathlib import Path

import numpy as np
import torch

from sightread import Spotter
from sightread.datasets.labelled import open_dataset
from sightread.datasets.polygon_files import format_labels
from sightread.datasets.scenes import Label
from sightread.evaluation.matching import match
from sightread.geometry.fitting import as_ribbon
from sightread.geometry.ribbons import edges
from sightread.models.devices import mixed_precision
from sightread.training.pretraining.splits import is_held_out


def _same_way(found: Label, truth: Label) -> bool:
    """Which way a detection reads is a guess, and a wrong one would spoil the label."""
    tops = (edges(as_ribbon(label.polygon))[0] for label in (found, truth))
    a, b = (top[-1] - top[0] for top in tops)
    return bool(a @ b > 0.8 * np.hypot(*a) * np.hypot(*b))


def main(dataset: str, out: str, every: str = "1") -> None:
    detector = Spotter.load(overrides={"reader": None}).detector
    for folder in ("images", "labels"):
        Path(out, folder).mkdir(parents=True)
    for photo in open_dataset(dataset)[:: int(every)]:
        if is_held_out(photo) or not any(label.is_word for label in photo.labels):
            continue
        scene, path = photo.load(), Path(photo.file.path)
        with torch.inference_mode(), mixed_precision(detector.device, "auto"):
            found = [Label(one.ribbon, "") for one in detector.detect([scene.photo])[0]]
        labels = [
            Label(outline.polygon, truth.text)
            for truth, outline in match(scene.labels, found).pairs
            if _same_way(outline, truth)
        ]
        Path(out, "images", path.name).symlink_to(path)
        Path(out, "labels", f"{path.stem}.txt").write_text(format_labels(labels), "utf-8")


if __name__ == "__main__":
    main(*sys.argv[1:])
