"""`annotate` against `spot_many` on the same cores, and on ten times the photos.

The job's rate runs from its first result to its last, by the progress that it writes.
usage: python benchmarks/job_speed.py PHOTOS WORK [--config NAME] [--count N]
"""

import argparse
import json
import sys
import time
from concurrent.futures import ProcessPoolExecutor
from itertools import cycle, islice
from multiprocessing import get_context
from pathlib import Path

from footprint import footprint

from sightread import Spotter


def linked(photos: Path, folder: Path, count: int) -> list[Path]:
    folder.mkdir(parents=True)
    for number, photo in enumerate(islice(cycle(sorted(photos.iterdir())), count)):
        (folder / f"{number:07}{photo.suffix}").symlink_to(photo.resolve())
    return sorted(folder.iterdir())


def own_rate(config: str, paths: list[Path]) -> float:
    spotter = Spotter.load(config)
    spotter.spot(paths[0])
    began = time.perf_counter()
    return sum(1 for _ in spotter.spot_many(paths)) / (time.perf_counter() - began)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("photos", type=Path)
    parser.add_argument("work", type=Path)
    parser.add_argument("--config", default="default")
    parser.add_argument("--count", type=int, default=1000, help="photos in the larger job")
    given = parser.parse_args()
    for count in (given.count // 10, given.count):
        source, out = given.work / f"photos-{count}", given.work / f"results-{count}"
        paths = linked(given.photos, source, count)
        if count < given.count:
            with ProcessPoolExecutor(1, get_context("spawn")) as process:
                alone = process.submit(own_rate, given.config, paths).result()
            print(f"spot_many: {alone:.2f} photos a second")
        job = [sys.executable, "-m", "sightread", "annotate", source, out, "--config", given.config]
        cost = footprint(job)
        rate = json.loads((out / "_progress.json").read_text())["photos_per_second"]
        print(f"annotate, {count} photos: {cost}; {rate} a second, {rate / alone:.0%} of spot_many")


if __name__ == "__main__":
    main()
