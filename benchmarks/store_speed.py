"""Time the detector's training steps from a feature store, and with the encoders running.

usage: python benchmarks/store_speed.py DATASET STORE CONFIG STEPS
"""

import sys
import time
from itertools import islice

from sightread.config.loading import load_config
from sightread.models.devices import choose_device
from sightread.training.loop import numbered_steps
from sightread.training.plans import plan_training
from sightread.training.process_group import ProcessGroup


def seconds_a_step(data: str, config: str, steps: int) -> float:
    task = plan_training("detector", data, load_config(config)).task(
        ProcessGroup(choose_device("auto"))
    )
    engine, ends = task.engine(), []
    for losses in islice(numbered_steps(task, 0), steps + 1):  # the first warms up
        float(engine.update(losses, 1))
        ends.append(time.perf_counter())
    return (ends[-1] - ends[0]) / steps


def main(dataset: str, store: str, config: str, steps: str) -> None:
    live, stored = (seconds_a_step(data, config, int(steps)) for data in (dataset, store))
    print(f"a step takes {live:.2f} s live and {stored:.2f} s from the store: {live / stored:.1f}×")


if __name__ == "__main__":
    main(*sys.argv[1:])
