"""Run a command, and report its time and the peak memory of all its processes together.

Memory is the proportional set size, which counts shared pages once. Linux only.

usage: python benchmarks/footprint.py sightread annotate PHOTOS OUT
"""

import subprocess
import sys
import time
from contextlib import suppress

import psutil


def footprint(command: list) -> str:
    began, peak = time.perf_counter(), 0
    job = psutil.Popen(command, stdout=subprocess.DEVNULL)
    while job.poll() is None:
        with suppress(psutil.Error):
            family = [job, *job.children(recursive=True)]
            peak = max(peak, sum(process.memory_full_info().pss for process in family))
        with suppress(psutil.TimeoutExpired):  # a look costs the job a few per cent of a core
            job.wait(2)
    if job.returncode:
        sys.exit(job.returncode)
    return f"{time.perf_counter() - began:.1f} s, {peak / 2**30:.2f} GiB at most"


if __name__ == "__main__":
    print(footprint(sys.argv[1:]))
