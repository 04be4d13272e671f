"""Small text in large photos: the words kept, CPU time on one thread, and peak memory.

Each size is a JPEG of a plain ground, with one huge word and a small one at a random place in
each 700 × 700 pixels below it, and is read in a process of its own. Linux only.

usage: python benchmarks/large_photos.py CONFIG 1280x720 4000x3000 8000x6000 1000x20000
"""

import resource
import sys
import time
from collections import Counter
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context

import numpy as np
from PIL import Image, ImageDraw, ImageFont

from sightread.imaging.loading import to_jpeg

WORDS = ("HARBOUR", "Market", "PLATFORM", "Garden", "Station", "BAKERY", "Museum", "Coffee")
CELL = 700  # each holds one small word


def photo_with_words(width: int, height: int) -> tuple[bytes, list[str]]:
    picture, rng = Image.new("RGB", (width, height), "linen"), np.random.default_rng(0)
    pen, huge, words = ImageDraw.Draw(picture), min(width // 4, height // 3), ["SALE"]
    pen.text((huge / 4, 0), "SALE", "firebrick", ImageFont.load_default(huge))
    for top in range(round(1.1 * huge), height - 40, CELL):
        for left in range(0, width - 160, CELL):
            room = min(CELL, width - left) - 150, min(CELL, height - top) - 30
            words.append(str(rng.choice(WORDS)))
            font = ImageFont.load_default(int(rng.integers(12, 21)))
            pen.text(tuple(rng.integers(room) + (left, top)), words[-1], "black", font)
    return to_jpeg(picture), words


def measure(config: str, content: bytes, words: list[str]) -> str:
    from sightread import Spotter
    from sightread.actors.threads import use_threads

    use_threads(1)
    spotter = Spotter.load(config, device="cpu")
    spotter.spot(photo_with_words(320, 240)[0])
    began = time.process_time()
    result = spotter.spot(content)
    seconds, megapixels = time.process_time() - began, result.width * result.height / 1e6
    right = (Counter(word.text for word in result.instances) & Counter(words)).total()
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 2**20
    return (
        f"{right} of {len(words)} words, {len(result.instances) - right} others, "
        f"{seconds:.1f} s, {seconds / megapixels:.2f} s a megapixel, {peak:.2f} GiB"
    )


def main() -> None:
    for size in sys.argv[2:]:
        photo = photo_with_words(*map(int, size.split("x")))
        with ProcessPoolExecutor(1, get_context("spawn")) as process:
            print(size, process.submit(measure, sys.argv[1], *photo).result(), flush=True)


if __name__ == "__main__":
    main()
