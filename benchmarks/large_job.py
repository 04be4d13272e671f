"""Annotate many small photos, one in a hundred broken, and check that each is there once.

It times a job of a tenth of the photos and one of all, with the driver's peak memory. Then it runs
the large job again, killing the driver three times, and last resumes the finished job.

usage: python benchmarks/large_job.py WORK_FOLDER CONFIG [PHOTOS]
"""

import io
import json
import subprocess
import sys
import time
from contextlib import suppress
from pathlib import Path

import psutil
from PIL import Image
from pyarrow import parquet

POOL = ("--workers", "2", "--batch-size", "32")


def write_photos(folder: Path, count: int) -> set[str]:
    file, names = io.BytesIO(), [f"{number // 5000}/{number}.jpg" for number in range(count)]
    Image.new("RGB", (32, 32), "grey").save(file, "JPEG")
    for number, name in enumerate(names):
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_bytes(file.getvalue()[: None if number % 100 else 100])
    return set(names)


def done(out: Path) -> int:
    with suppress(FileNotFoundError):
        return json.loads((out / "_progress.json").read_text())["done"]
    return 0


def run(source: Path, out: Path, config: str, kill_at: int | None = None) -> str:
    command = [sys.executable, "-m", "sightread", "annotate", source, out, "--config", config]
    began, peak = time.perf_counter(), 0
    driver = psutil.Popen([*command, *POOL], stderr=subprocess.DEVNULL)
    while driver.poll() is None:
        with suppress(psutil.Error):
            peak = max(peak, driver.memory_info().rss)
        if kill_at and done(out) >= kill_at:
            driver.kill()
        time.sleep(0.1)
    assert driver.returncode == (-9 if kill_at else 0)
    return f"{time.perf_counter() - began:.1f} s, driver {peak / 2**20:.0f} MiB"


def checked(out: Path, names: set[str]) -> str:
    rows = parquet.read_table(out)
    assert sorted(rows["image"].to_pylist()) == sorted(names)
    assert len(rows) - rows["error"].null_count == len(names) // 100
    return f"each once, in {len(list(out.glob('*.parquet')))} parts"


def main() -> None:
    work, config = Path(sys.argv[1]), sys.argv[2]
    most = int(sys.argv[3]) if len(sys.argv) > 3 else 100_000
    for count in (most // 10, most):
        source, out = work / f"photos-{count}", work / f"results-{count}"
        names = write_photos(source, count)
        print(f"{count} photos: {run(source, out, config)}; {checked(out, names)}", flush=True)
    out = work / "killed"
    for quarter in (1, 2, 3):
        run(source, out, config, kill_at=quarter * most // 4)
    print(f"after three kills, the rest: {run(source, out, config)}; {checked(out, names)}")
    print(f"resuming the finished job: {run(source, out, config)}")


if __name__ == "__main__":
    main()
