"""CPU time and peak memory of `sightread select`, on generated results.

Each photo has ten words with four-point polygons. The words follow Zipf's law, from a million.

usage: python benchmarks/select_speed.py [PHOTOS]
"""

import os
import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np
import pyarrow as pa
from pyarrow import parquet

from sightread.results.tables import INSTANCE, SCHEMA

PART, WORDS = 10_000, 10
QUERIES = [
    "--word bakery",
    "--word bakery --edits 2",
    "--regex ^B.*Y$",
    "--script Cyrillic",
    "--min-area 0.02",
    "--doubtful 1000",
]


def lists_of(values, length):
    return pa.ListArray.from_arrays(np.arange(0, len(values) + 1, length), values)


def write_results(folder: Path, photos: int) -> None:
    rng, count = np.random.default_rng(0), PART * WORDS
    letters = rng.integers(65, 91, (1_000_000, 6), np.uint8)
    vocabulary = letters.view("S6").ravel().astype(str)
    vocabulary[500] = "BAKERY"
    quad = np.array([(0, 0), (90, 0), (90, 20), (0, 20)])
    for start in range(0, photos, PART):
        points = rng.uniform(0, 600, (count, 1, 2)) + quad + rng.uniform(0, 4, (count, 4, 2))
        fields = {
            "polygon": lists_of(lists_of(points.round(1).ravel(), 2), 4),
            "text": vocabulary[(len(vocabulary) ** rng.random(count)).astype(int)],
            "confidence": rng.random(count).round(4),
            "detection_score": rng.random(count).round(4),
            "line": np.arange(count, dtype=np.int32) % WORDS // 3,
            "script": pa.repeat("Latin", count),
        }
        instances = pa.table(fields).to_struct_array().combine_chunks().cast(INSTANCE)
        names = [f"{start}/{number}.jpg" for number in range(PART)]
        columns = [names, [1280] * PART, [720] * PART, [None] * PART, lists_of(instances, WORDS)]
        parquet.write_table(pa.table(columns, schema=SCHEMA), folder / f"part-{start}.parquet")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        write_results(Path(folder), int(sys.argv[1]) if sys.argv[1:] else 1_000_000)
        for query in QUERIES:
            command = [sys.executable, "-m", "sightread", "select", folder, *query.split()]
            usage = os.wait4(subprocess.Popen(command, stdout=subprocess.DEVNULL).pid, 0)[2]
            seconds = usage.ru_utime + usage.ru_stime
            print(f"{query:26} {seconds:5.1f} s {usage.ru_maxrss / 1024:4.0f} MiB", flush=True)
