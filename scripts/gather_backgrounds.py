"""Copy the photos under each SOURCE that hold no text to OUT, at most 1,280 px long.

Unlabelled text in a background would teach the detector to miss text, so PP-OCRv6 screens them.
One photo in five, by a hash of its name, goes to OUT-held-out for counting false words.

usage: python scripts/gather_backgrounds.py OUT SOURCE...
"""

import logging
import sys
import zlib
from pathlib import Path

import numpy as np
from PIL import Image
from rapidocr import RapidOCR

import sightread  # noqa: F401 (it turns off ONNX Runtime's telemetry)


def main(out: Path, *sources: Path) -> None:
    logging.disable(logging.WARNING)
    engine = RapidOCR(params={"Det.limit_side_len": 448, "Global.text_score": 0.6})
    held_out = out.with_name(f"{out.name}-held-out")
    out.mkdir(parents=True, exist_ok=True)
    held_out.mkdir(exist_ok=True)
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
        if any(len(text) > 1 for text in engine(np.array(photo)).txts or ()):
            continue
        name = f"{path.parent.name}-{path.stem}-{zlib.crc32(likeness):08x}.webp"
        photo.save((out if zlib.crc32(name.encode()) % 5 else held_out) / name, quality=82)


if __name__ == "__main__":
    main(*map(Path, sys.argv[1:]))
