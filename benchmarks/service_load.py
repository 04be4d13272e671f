"""Latency, throughput and memory of `sightread serve`, which this starts on loopback and stops.

`speed` takes under three minutes on two idle cores, `large` one or two, and `memory` about ten.

usage: python benchmarks/service_load.py PHOTO_FOLDER [speed] [large] [memory]
"""

import random
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
from PIL import Image

from sightread.imaging.loading import to_jpeg

sys.path.insert(0, str(Path(__file__).parents[1]))
from tests.support.pictures import saved
from tests.support.services import serving


def timed(call, *arguments, **options):
    began = time.perf_counter()
    call(*arguments, **options)
    return time.perf_counter() - began


def load(service, photos, clients):
    """Each request's seconds, and photos a second."""

    def post(photo):
        return timed(lambda: service.post("/v1/spot", content=photo).raise_for_status())

    began = time.perf_counter()
    with ThreadPoolExecutor(clients) as threads:
        seconds = list(threads.map(post, photos))
    return seconds, len(photos) / (time.perf_counter() - began)


def speed(paths):
    from sightread import Spotter

    photos, spotter = [path.read_bytes() for path in paths[:16]], Spotter.load(device="cpu")
    with serving("--device", "cpu") as service:
        load(service, [paths[-1].read_bytes()], 1)
        spotter.spot(paths[-1])
        alone, single = [], []
        for photo in photos:  # in turns, so that a change in the machine's speed touches both
            alone.append(timed(spotter.spot, photo))
            time.sleep(0.1)
            single += load(service, [photo], 1)[0]
        rate = len(photos) / timed(lambda: list(spotter.spot_many(photos)))
        print(f"in process: p50 {np.median(alone):.3f} s, spot_many {rate:.2f} photos a second")
        for clients in (1, 8, 64):
            seconds, served = single, len(single) / sum(single)
            if clients > 1:
                seconds, served = load(service, photos * (2 if clients == 8 else 4), clients)
            p50, p95, p99 = np.percentile(seconds, (50, 95, 99))
            print(
                f"{clients} clients: p50 {p50:.3f} s, p95 {p95:.3f}, p99 {p99:.3f}, "
                f"{served:.2f} a second ({served / rate:.0%})",
                flush=True,
            )
        refusals = {
            "150 MB, chunked": (bytes(2**20) for _ in range(150)),
            "150 MB": bytes(150 * 2**20),
        }
        for name, body in refusals.items():
            began = time.perf_counter()
            status = service.post("/v1/spot", content=body).status_code
            print(f"{name}: {status} in {time.perf_counter() - began:.2f} s")


def large(paths):
    """A small photo's latency, alone and while one of 199 megapixels is read."""
    small, huge = paths[0].read_bytes(), saved(Image.new("1", (14_100, 14_100)), "png")
    with serving("--device", "cpu") as service, ThreadPoolExecutor(1) as thread:
        alone, beside = load(service, [small] * 6, 1)[0][1:], []
        reading = thread.submit(timed, service.post, "/v1/spot", content=huge, timeout=900)
        while not reading.done():
            beside += load(service, [small], 1)[0]
            time.sleep(2)
        print(
            f"alone: p50 {np.median(alone):.2f} s; beside it: p50 {np.median(beside):.2f} s, "
            f"at most {max(beside):.2f} s of {len(beside)}; the large one: {reading.result():.0f} s"
        )


def memory(paths):
    """Mostly small photos, so that it ends in minutes; one in 25 is full size or 12 megapixels."""
    rng = random.Random(0)

    def any_size(index):
        photo = Image.open(rng.choice(paths)).convert("RGB")
        if index % 25 == 0:
            return to_jpeg(photo.resize((4000, 3000)) if index % 100 == 0 else photo)
        left, top = rng.randrange(photo.width - 160), rng.randrange(photo.height - 120)
        return to_jpeg(
            photo.crop((left, top, left + rng.randint(16, 160), top + rng.randint(16, 120)))
        )

    with serving("--device", "cpu") as service:
        for start in range(0, 2000, 200):
            load(service, [any_size(index) for index in range(start, start + 200)], 8)
            family = [service.process, *service.process.children(recursive=True)]
            # Without shared libraries, whose share depends on what else runs.
            held = sum(info.rss - info.shared for info in (one.memory_info() for one in family))
            print(
                f"after {start + 200}: {held / 2**30:.2f} GiB",
                flush=True,
            )


if __name__ == "__main__":
    paths = sorted(Path(sys.argv[1]).iterdir())
    for name in sys.argv[2:] or ["speed"]:
        {"speed": speed, "large": large, "memory": memory}[name](paths)
