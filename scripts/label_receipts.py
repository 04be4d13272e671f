"""Turn SROIE's receipts, whose labels are whole lines in capitals, into a dataset of words.

The compact reader is aligned with each line's text. That gives each letter's case and the place of
each space, so both are model-labelled. A line that it cannot align becomes a don't-care region.

usage: python scripts/label_receipts.py SROIE_DATA OUT FIRST_NUMBER
"""

import sys
from itertools import pairwise
from pathlib import Path

import cv2
import numpy as np

from sightread.config.loading import load_config
from sightread.core.arrays import Array, Pixels
from sightread.datasets.polygon_files import format_labels
from sightread.datasets.scenes import Label
from sightread.geometry.ribbons import straighten
from sightread.imaging.loading import load_photo, resized, to_jpeg
from sightread.reading.ctc.decoding import places, text_probabilities
from sightread.reading.ctc.reader import CompactReader
from sightread.reading.ctc.spec import BLANK

LINE_HEIGHT = 26  # pixels, at most
LEAST_LIKELY = -0.5  # nats a character
LEAST_GAP = 0.2  # of the line's height


def box(left: float, top: float, right: float, bottom: float) -> Array:
    return np.array([[left, top], [right, top], [right, bottom], [left, bottom]], float)


def aligned(reader: CompactReader, line: Pixels, text: str) -> tuple[str, Array] | None:
    """The text without spaces and in its printed case, and each character's x in the line."""
    spec, (height, width), letters = reader.spec, line.shape[:2], text.replace(" ", "")
    if not spec.knows(letters):
        return None
    ribbon, columns = box(-4, 0, width + 4, height), max(round(width / height * 10), 16) * 4
    output = reader.predict(straighten(line, ribbon, columns, spec.strip_height)[None])[0]
    blind = output.copy()  # to case and to spaces
    lower = [one for one in spec.alphabet if one.islower() and one.isascii()]
    for into, folded in [
        *(spec.encode(one.upper() + one) for one in lower),
        (BLANK, *spec.encode(" ")),
    ]:
        blind[:, into] = np.logaddexp(output[:, into], output[:, folded])
    classes = spec.encode(letters)
    if text_probabilities(blind, [classes])[0] < np.exp(LEAST_LIKELY * len(letters)):
        return None
    shares = places(blind, classes)
    frames = (shares * len(output)).astype(int).clip(0, len(output) - 1)
    cased = (
        max((one, one.lower()), key=lambda form: output[frame, spec.encode(form)[0]])
        for one, frame in zip(letters, frames, strict=True)
    )
    return "".join(cased), shares * (width + 8) - 4


def in_one_case(word: str) -> str:
    """Letters such as O and S look alike in both cases, so the word's other letters decide."""
    telling = [one for one in word[1:] if one.isalpha() and one.lower() not in "cikopsuvwxz"]
    if not telling or 0 < sum(map(str.isupper, telling)) < len(telling):
        return word
    return word.upper() if telling[0].isupper() else word[0] + word[1:].lower()


def words_in(reader: CompactReader, photo: Pixels, corners: Array, text: str) -> list[Label]:
    left, top = corners.min(0).round().astype(int).clip(0)
    right, bottom = corners.max(0).round().astype(int)
    line, whole = photo[top:bottom, left:right], [Label(corners, None)]
    if min(line.shape[:2]) < 5 or not text or not (found := aligned(reader, line, text)):
        return whole
    (letters, xs), height = found, len(line)
    grey = cv2.cvtColor(line, cv2.COLOR_RGB2GRAY)
    ink = cv2.threshold(grey, 0, 1, cv2.THRESH_BINARY_INV | cv2.THRESH_OTSU)[1]
    inked = np.flatnonzero(ink[height // 8 : height - height // 8].any(0))
    ends, edges = np.cumsum([0, *map(len, text.split())]), [0.0]
    for end in ends[1:-1]:  # each space is the widest gap in the ink between its two letters
        near = [(b - a, a, b) for a, b in pairwise(inked) if b > xs[end - 1] and a < xs[end]]
        width, a, b = max(near, default=(0, 0, 0))
        if width < LEAST_GAP * height:
            return whole
        margin = min(0.12 * height, width / 4)
        edges += [a + 1 + margin, b - margin]
    spans = np.reshape([*edges, line.shape[1]], (-1, 2)) + left
    if (spans[:, 1] <= spans[:, 0]).any():
        return whole
    return [
        Label(box(start, top, stop, bottom), in_one_case(letters[a:b]))
        for (start, stop), (a, b) in zip(spans, pairwise(ends), strict=True)
    ]


def main(source: Path, out: Path, first: int) -> None:
    reader = CompactReader.load(load_config("fast").reader, "cpu")
    for folder in ("images", "labels"):
        (out / folder).mkdir(parents=True)
    for path in sorted((source / "img").glob("*.jpg")):
        if int(path.stem) < first:
            continue
        lines = (source / f"box/{path.stem}.csv").read_text("utf-8").splitlines()
        rows = [line.split(",", 8) for line in lines if line]
        corners = np.array([row[:8] for row in rows], float).reshape(-1, 4, 2)
        zoom = min(LINE_HEIGHT / np.median(np.ptp(corners[..., 1], axis=1)), 1)
        photo = load_photo(path)
        photo = resized(photo, (round(photo.shape[1] * zoom), round(photo.shape[0] * zoom)))
        labels = [
            word
            for line, row in zip(corners * zoom, rows, strict=True)
            for word in words_in(reader, photo, line, row[8].strip().upper())
        ]
        # Large scans are mostly the scanner's lid.
        low = (corners.min((0, 1)) * zoom - 100).clip(0).astype(int)
        right, bottom = (corners.max((0, 1)) * zoom + 100).astype(int)
        labels = [Label(label.polygon - low, label.text) for label in labels]
        (out / f"images/{path.name}").write_bytes(to_jpeg(photo[low[1] : bottom, low[0] : right]))
        (out / f"labels/{path.stem}.txt").write_text(format_labels(labels), "utf-8")


if __name__ == "__main__":
    main(Path(sys.argv[1]), Path(sys.argv[2]), int(sys.argv[3]))
