"""Run a command, and report its time and the peak memory of all its processes together.

Memory is the proportional set size, which counts shared pages once. Linux only.

usage: python benchmarks/footprint.py sightread annotate PHOTOS OUT
"""

import subprocess
import sys
import time
from contextlib import suppress

import psutil


def main() -> None:
    began, peak = time.perf_counter(), 0
    job = psutil.Popen(sys.argv[1:], stdout=subprocess.DEVNULL)
    while job.poll() is None:
        with suppress(psutil.Error):
            family = [job, *job.children(recursive=True)]
            peak = max(peak, sum(process.memory_full_info().pss for process in family))
        time.sleep(0.7)
    print(f"{time.perf_counter() - began:.1f} s, {peak / 2**30:.2f} GiB at most")
    sys.exit(job.returncode)


if __name__ == "__main__":
    main()
