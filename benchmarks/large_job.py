"""Annotate many tiny photos, some of them empty files, and check that each is there once.

The photos are the rows of one Parquet row group, or loose files. The spotter is `fast` without its
reader, at one scale. Each job reports the driver's CPU time and peak memory, and the difference
between two sizes gives what a photo costs the driver. `--kills` ends the driver that often on the
way. With `--empty 99` and a large `--batch-size`, two cores go as fast as a cluster would.

usage: python benchmarks/large_job.py WORK_FOLDER PHOTOS... [--files] [--kills N] [--empty N]
"""

import argparse
import io
import json
import sys
import time
from contextlib import suppress
from itertools import pairwise
from pathlib import Path

import psutil
import pyarrow as pa
from PIL import Image
from pyarrow import compute, parquet

CHEAPEST = ("--config", "fast", "--set", "reader=null", "--set", "detector.size=32")


def write_source(folder: Path, count: int, empty: int, as_files: bool) -> Path:
    file = io.BytesIO()
    Image.new("L", (32, 32), "grey").save(file, "JPEG")
    photos = ([b""] * empty + [file.getvalue()] * (100 - empty)) * (count // 100)
    folder.mkdir(parents=True)
    if not as_files:
        parquet.write_table(pa.table({"jpg": photos}), folder / "0.parquet", row_group_size=count)
    for number, photo in enumerate(photos if as_files else ()):
        (folder / f"{number}.jpg").write_bytes(photo)
    return folder


def done(out: Path) -> int:
    with suppress(FileNotFoundError):
        return json.loads((out / "_progress.json").read_text())["done"]
    return 0


def run(source: Path, out: Path, batch: int, kill_at: int | None = None) -> tuple[float, str]:
    """The driver's CPU seconds, and a line about the run."""
    command = [sys.executable, "-m", "sightread", "annotate", source, out, *CHEAPEST]
    began, peak, seconds = time.perf_counter(), 0, 0.0
    driver = psutil.Popen([*command, "--batch-size", str(batch)])
    while driver.poll() is None:
        with suppress(psutil.Error):
            peak = max(peak, driver.memory_info().rss)
            seconds = max(seconds, sum(driver.cpu_times()[:2]))
        if kill_at and done(out) >= kill_at:
            driver.kill()
        time.sleep(0.2)
    assert driver.returncode == (-9 if kill_at else 0)
    wall = time.perf_counter() - began
    return seconds, f"{wall:.0f} s; driver {seconds:.1f} CPU seconds, {peak / 2**20:.0f} MiB"


def checked(out: Path, count: int, empty: int) -> str:
    rows = parquet.read_table(out, columns=["image", "error"])
    assert len(rows) == compute.count_distinct(rows["image"]).as_py() == count
    assert len(rows) - rows["error"].null_count == empty * count // 100
    return f"each once, in {len(list(out.glob('*.parquet')))} parts"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("work", type=Path)
    parser.add_argument("counts", type=int, nargs="+")
    parser.add_argument("--files", action="store_true")
    parser.add_argument("--kills", type=int, default=0)
    parser.add_argument("--empty", type=int, default=1, help="of a hundred")
    parser.add_argument("--batch-size", type=int, default=4)
    given, costs = parser.parse_args(), []
    for count in given.counts:
        source = write_source(given.work / f"photos-{count}", count, given.empty, given.files)
        out = given.work / f"results-{count}"
        for kill in range(1, given.kills + 1):
            run(source, out, given.batch_size, kill_at=kill * count // (given.kills + 1))
        seconds, line = run(source, out, given.batch_size)
        print(f"{count} photos: {line}; {checked(out, count, given.empty)}", flush=True)
        print(f"  run again: {run(source, out, given.batch_size)[1]}", flush=True)
        costs.append((count, seconds))
    for (few, less), (many, more) in pairwise(costs if not given.kills else ()):
        print(f"a further photo costs the driver {1e6 * (more - less) / (many - few):.0f} µs")


if __name__ == "__main__":
    main()
