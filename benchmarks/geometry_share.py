"""The share of a spotter's time that goes to decoding maps, expansion, polygons and cropping.

usage: python benchmarks/geometry_share.py PHOTOS [CONFIG]
"""

import sys
import time
from collections import Counter
from pathlib import Path

from sightread import Spotter
from sightread.detection import detector
from sightread.reading.ctc import reader
from sightread.stages import batching, read

STEPS = {
    "decoding the photo": (batching, "load_photo"),
    "expansion and outlines": (detector, "decode"),
    "cropping": (reader, "strip"),
    "reading order": (read, "in_reading_order"),
    "polygons": (read, "instances"),
}


def main(photos: str, config: str = "default") -> None:
    spotter, seconds = Spotter.load(config), Counter()
    paths = sorted(Path(photos).iterdir())[::10]
    spotter.spot(paths[0])

    def timed(name, work):
        def call(*arguments):
            began = time.perf_counter()
            result = work(*arguments)
            seconds[name] += time.perf_counter() - began
            return result

        return call

    for name, (module, function) in STEPS.items():
        setattr(module, function, timed(name, getattr(module, function)))
    timed("all", list)(spotter.spot_many(paths))
    whole = seconds.pop("all")
    print(f"{whole / len(paths):.3f} s a photo")
    for name, part in [*seconds.items(), ("together", seconds.total())]:
        print(f"{name}: {part / whole:.1%}")


if __name__ == "__main__":
    main(*sys.argv[1:])
