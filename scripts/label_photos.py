"""Model-label real photos for training: keep the words that two readers are sure of and agree on.

The spotter finds the polygons. It and PP-OCRv6 read each one. Everything else that either tool
takes for text becomes a don't-care region, so that nothing is taught as background by mistake.

usage: python scripts/label_photos.py OUT SOURCE...
"""

import logging
import sys
from pathlib import Path

import numpy as np
from PIL import Image
from rapidfuzz.distance import Levenshtein
from rapidocr import RapidOCR

from sightread import Instance, Spotter
from sightread.core.arrays import Pixels
from sightread.datasets.polygon_files import format_labels
from sightread.datasets.scenes import Label
from sightread.geometry.ribbons import extent, pad, straighten
from sightread.imaging.loading import load_photo


def agreed_text(engine: RapidOCR, photo: Pixels, word: Instance) -> str | None:
    """PP-OCRv6 is the better reader, so its text stands where the two differ a little."""
    ribbon = np.array(word.polygon)
    if not word.text or word.detection_score < 0.85 or len(ribbon) % 2:
        return None
    length, height = extent(ribbon)
    strip = straighten(photo, pad(ribbon, 0.1 * height, 0), int(48 * length / height) + 8, 48)
    second = engine(strip[..., ::-1].copy(), use_det=False, use_cls=False, use_rec=True)
    text = second.txts[0]
    agree = Levenshtein.normalized_similarity(text.upper(), word.text.upper()) >= 0.7
    return (
        text if agree and second.scores[0] >= 0.97 and len(text) > 1 and " " not in text else None
    )


def main(out: Path, *sources: Path) -> None:
    logging.disable(logging.WARNING)
    engine = RapidOCR(
        params={"Det.limit_side_len": 512, "EngineConfig.onnxruntime.intra_op_num_threads": 1}
    )
    spotter = Spotter.load(
        overrides={"min_confidence": 0, "detector.min_score": 0, "detector.megapixels": 0.35}
    )
    for folder in ("images", "labels"):
        (out / folder).mkdir(parents=True, exist_ok=True)
    for source in sources:
        for path in sorted(source.rglob("*.jpg")):
            photo, name = load_photo(path), f"{source.parent.name}-{path.stem}"
            words = spotter.spot(photo).instances
            labels = [
                Label(np.array(word.polygon), agreed_text(engine, photo, word)) for word in words
            ]
            if not any(label.text for label in labels):
                continue
            lines = engine(photo, use_det=True, use_cls=False, use_rec=False).boxes
            for box in () if lines is None else lines:
                # A line that is already labelled must keep its margin, or its outline is unlearnt.
                if not any(label.text and _covers(box, label) for label in labels):
                    labels.append(Label(box, None))
            Image.fromarray(photo).save(out / "images" / f"{name}.webp", quality=80)
            (out / "labels" / f"{name}.txt").write_text(format_labels(labels), "utf-8")


def _covers(box: np.ndarray, label: Label) -> bool:
    centre = label.polygon.mean(axis=0)
    return bool((box.min(axis=0) < centre).all() and (centre < box.max(axis=0)).all())


if __name__ == "__main__":
    main(*map(Path, sys.argv[1:]))
