"""Copy the photos under each SOURCE that hold no text to OUT, at most 1,280 px long.

Unlabelled text in a background would teach the detector to miss text, so `fast` screens them.
One photo in five, by a hash of its name, goes unscreened to HELD_OUT, for counting false words.

usage: python scripts/gather_backgrounds.py OUT HELD_OUT SOURCE...
"""

import sys
import zlib
from pathlib import Path

import numpy as np
from PIL import Image

from sightread import Spotter


def main(out: Path, held_out: Path, *sources: Path) -> None:
    # Only sure words count, so that what the detector takes for text in error stays to teach it.
    spotter = Spotter.load("fast", overrides={"min_confidence": 0.6, "detector.tile_zoom": 0})
    out.mkdir(parents=True, exist_ok=True)
    held_out.mkdir(parents=True, exist_ok=True)
    seen = set()
    for path in (path for source in sources for path in sorted(source.rglob("*"))):
        if path.suffix not in (".jpg", ".png", ".webp") or path.is_symlink():
            continue
        photo = Image.open(path).convert("RGB")
        # Wallpapers come in many sizes of the same picture.
        likeness = (np.array(photo.resize((3, 3), Image.Resampling.BOX)) // 24).tobytes()
        if min(photo.size) < 290 or likeness in seen:
            continue
        seen.add(likeness)
        photo.thumbnail((1280, 1280))
        name = f"{path.parent.name}-{path.stem}-{zlib.crc32(likeness):08x}.webp"
        if zlib.crc32(name.encode()) % 5 == 0:
            photo.save(held_out / name, quality=82)
        elif not any(len(word.text or "") > 1 for word in spotter.spot(photo).instances):
            photo.save(out / name, quality=82)


if __name__ == "__main__":
    main(*map(Path, sys.argv[1:]))
