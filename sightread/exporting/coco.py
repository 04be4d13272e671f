"""COCO JSON, with the `bezier_pts` and `rec` that ABCNet and DeepSolo train on."""

import json
import shutil
from functools import cache

import cv2
import numpy as np

from sightread.core.arrays import Array, Points
from sightread.datasets.coco import FIRST_CODE, PADDING, UNKNOWN, bezier_basis
from sightread.datasets.entries import DONT_CARE
from sightread.exporting.writer import (
    MODEL_LABELLED,
    JsonItems,
    PhotoRecord,
    Writer,
    bounds,
    points_of,
)
from sightread.geometry.fitting import fit_ribbon

REC_LENGTH = 25
STATIONS = 16


@cache
def _fitting(count: int) -> Array:
    """4 × count: from an edge's points to the cubic nearest to it that has the same ends."""
    steps, stations = np.linspace(0, 1, count), np.linspace(0, 1, STATIONS)
    samples = np.stack([np.interp(stations, steps, unit) for unit in np.eye(count)], axis=1)
    basis, ends = bezier_basis(STATIONS), np.eye(count)[[0, -1]]
    inner = np.linalg.pinv(basis[:, 1:3]) @ (samples - basis[:, [0, 3]] @ ends)
    return np.stack([ends[0], *inner, ends[1]])


def bezier_points(polygon: Points) -> list[float]:
    """The top curve as the text is read, then the bottom one backwards."""
    edges = (fit_ribbon(polygon) if len(polygon) % 2 else polygon).reshape(2, -1, 2)
    return (_fitting(edges.shape[1]) @ edges).round(2).ravel().tolist()


def rec_of(text: str) -> list[int]:
    codes = [ord(c) - FIRST_CODE if " " <= c <= "~" else UNKNOWN for c in text[:REC_LENGTH]]
    return codes + [PADDING] * (REC_LENGTH - len(codes))


class Coco(Writer):
    needs = "size"
    holds_plain_regions = True

    def start(self) -> None:
        self.images = JsonItems(self.out.stream("annotations.json"))
        self.annotations = JsonItems(self.out.spool())
        head = {
            "info": {"description": MODEL_LABELLED},
            "licenses": [],
            "categories": [{"id": 1, "name": "text", "supercategory": "text"}],
        }
        self.images.stream.write(json.dumps(head)[:-1] + ', "images": [')

    def add(self, photo: PhotoRecord) -> None:
        result, number, inexact = photo.result, self.images.count + 1, 0
        size = {"width": result.width, "height": result.height}
        self.images.add({"id": number, "file_name": self.path_of(photo), **size})
        for one, text in zip(result.instances, self.texts(photo), strict=True):
            polygon, (left, top, right, bottom) = points_of(one), bounds(one.polygon)
            rec = rec_of("" if text == DONT_CARE else text)
            inexact += UNKNOWN in rec or len(text) > REC_LENGTH
            self.annotations.add(
                {
                    "id": self.annotations.count + 1,
                    "image_id": number,
                    "category_id": 1,
                    "iscrowd": int(text == DONT_CARE),
                    "segmentation": [polygon.ravel().tolist()],
                    "bbox": [left, top, round(right - left, 6), round(bottom - top, 6)],
                    "area": round(cv2.contourArea(polygon.astype(np.float32)), 2),
                    "bezier_pts": bezier_points(polygon),
                    "rec": rec,
                    "text": text,
                    "score": one.detection_score,
                    "confidence": one.confidence,
                }
            )
        what = f"Texts that only `text` holds whole, since `rec` is {REC_LENGTH} ASCII characters"
        self.out.note(what, result.image, inexact)

    def end(self) -> None:
        self.images.stream.write('\n], "annotations": [')
        self.annotations.stream.seek(0)
        shutil.copyfileobj(self.annotations.stream, self.images.stream)
        self.images.stream.write("\n]}\n")
