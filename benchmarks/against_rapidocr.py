"""Accuracy and time of sightread and RapidOCR on one labelled folder, side by side.

usage: python benchmarks/against_rapidocr.py DATASET [--config NAME] [--every N] [--half]
"""

import argparse
import logging
import time
import zlib
from pathlib import Path

import cv2
import numpy as np
import torch
from rapidocr import RapidOCR

from sightread import Spotter
from sightread.datasets.labelled import open_dataset
from sightread.datasets.scenes import Label
from sightread.evaluation.matching import match
from sightread.evaluation.scores import PROTOCOLS, score

TURN = 25  # photos; the tools take turns, so that a change in the machine's speed touches both


def labels_of(result) -> list[Label]:
    return [Label(np.array(word.polygon), word.text) for word in result.instances]


def scores_of(photos, found: list[list[Label]]) -> str:
    pairs = list(zip((photo.labels for photo in photos), found, strict=True))
    return ", ".join(f"{protocol} {score(protocol, pairs).f:.3f}" for protocol in PROTOCOLS)


def scored(spotter: Spotter, photo) -> list[Label]:
    """A VLM would spend half its time on illegible text, which no score counts."""
    scene = photo.load()
    found = spotter.detect.detector.detect([scene.photo])[0]
    counted = [one for one in found if match(scene.labels, [Label(one.outline, "")]).predictions]
    return labels_of(spotter.read([scene.photo], [counted])[0])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("dataset")
    parser.add_argument("--config", default="default")
    parser.add_argument("--every", type=int, default=1, help="take every Nth photo")
    parser.add_argument(
        "--half", action="store_true", help="only photos whose name has an odd CRC-32"
    )
    parser.add_argument("--one-thread", action="store_true", help="and time in processor seconds")
    parser.add_argument(
        "--scores-only",
        action="store_true",
        help="no RapidOCR and no times; what lies in don't-care regions is not read",
    )
    given = parser.parse_args()
    if given.one_thread:
        torch.set_num_threads(1)
        cv2.setNumThreads(0)
    clock = time.process_time if given.one_thread else time.perf_counter
    logging.disable(logging.WARNING)
    photos = open_dataset(given.dataset)
    photos = [
        photo
        for photo in photos
        if not given.half or zlib.crc32(Path(photo.name).name.encode()) % 2
    ]
    photos = photos[:: given.every]
    spotter = Spotter.load(given.config, device="cpu")
    if given.scores_only:
        print(
            f"{len(photos)} photos: {scores_of(photos, [scored(spotter, one) for one in photos])}"
        )
        return
    engine = RapidOCR(
        params={"EngineConfig.onnxruntime.intra_op_num_threads": 1 if given.one_thread else -1}
    )

    def ours(paths):
        return list(map(labels_of, spotter.spot_many(paths)))

    def theirs(paths):
        lines = (engine(path, return_word_box=True).word_results for path in paths)
        words = (
            [word for line in photo for word in line if isinstance(word, tuple) and word[2]]
            for photo in lines
        )
        return [[Label(np.array(box, float), text) for text, _, box in photo] for photo in words]

    tools, paths = {"sightread": ours, "RapidOCR": theirs}, [photo.file.path for photo in photos]
    found, seconds = {name: [] for name in tools}, dict.fromkeys(tools, 0.0)
    for tool in tools.values():
        tool(paths[:1])
    for start in range(0, len(paths), TURN):
        for name, tool in tools.items():
            began = clock()
            found[name] += tool(paths[start : start + TURN])
            seconds[name] += clock() - began

    print(f"{len(photos)} photos")
    for name in tools:
        scores = scores_of(photos, found[name])
        print(f"{name}: {seconds[name] / len(photos):.3f} s a photo, {scores}")
    print(f"time ratio {seconds['sightread'] / seconds['RapidOCR']:.2f}")


if __name__ == "__main__":
    main()
