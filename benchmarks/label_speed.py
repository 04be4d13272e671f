"""CPU time and peak memory of each export, and the time to read it back.

python benchmarks/label_speed.py RECORDS [FORMAT...]
"""

import logging
import resource
import sys
import tempfile
import time
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context
from pathlib import Path

import numpy as np
from pyarrow import parquet

from sightread.datasets.folders import read_labels
from sightread.exporting.export import WRITERS, export
from sightread.records import Instance, Result
from sightread.results.tables import to_table

LABEL_FORMATS = "icdar2015 polygons coco mmocr paddleocr labelme labelstudio".split()
QUAD = [(0, 0), (90, 0), (90, 20), (0, 20)]
ARCH = [(0, 20), (20, 2), (50, 2), (70, 20), (62, 28), (45, 13), (25, 13), (8, 28)]
WORDS = {"BAKERY": QUAD, "open,": QUAD, "24": QUAD, "Café": QUAD, "CURVED": ARCH}
PART = 10_000


def write_job(folder: Path, count: int) -> None:
    shifts = np.random.default_rng(0).uniform(0, 600, (len(WORDS), 2))
    words = [
        Instance(polygon=(shift + shape).round(1), text=text, detection_score=0.9, line=0)
        for (text, shape), shift in zip(WORDS.items(), shifts, strict=True)
    ]
    part = to_table([Result(image="", width=1280, height=720, instances=words)] * min(count, PART))
    for start in range(0, count, PART):
        names = [f"{start}/{number}.jpg" for number in range(min(count - start, PART))]
        table = part[: len(names)].set_column(0, "image", [names])
        parquet.write_table(table, folder / f"part-{start}.parquet")


def measure(job: Path, form: str, count: int) -> str:
    logging.disable()
    with tempfile.TemporaryDirectory() as out:
        start = time.process_time()
        export(job, out, form, assume_upright=True)
        written, peak = time.process_time(), resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
        line = f"{form:12} export {written - start:7.2f} s {peak / 1024:5.0f} MiB"
        if form in LABEL_FORMATS and count <= 100_000:  # labels are read into memory
            read_labels(out)
            line += f"   import {time.process_time() - written:7.2f} s"
    return line


if __name__ == "__main__":
    count, spawn = int(sys.argv[1]), get_context("spawn")
    with (
        tempfile.TemporaryDirectory() as job,
        ProcessPoolExecutor(1, spawn, max_tasks_per_child=1) as fresh,
    ):
        fresh.submit(write_job, Path(job), count).result()
        for form in sys.argv[2:] or [form for form in WRITERS if form != "crops"]:
            print(fresh.submit(measure, Path(job), form, count).result(), flush=True)
