"""The label lists that MMOCR and PaddleOCR train on."""

import json

from sightread.datasets.entries import DONT_CARE
from sightread.datasets.toolkits import PADDLE_DONT_CARE
from sightread.exporting.writer import (
    MODEL_LABELLED,
    JsonItems,
    PhotoRecord,
    Writer,
    bounds,
    points_of,
)


class Mmocr(Writer):
    needs = "orientation"
    holds_plain_regions = True

    def start(self) -> None:
        spotting = not self.context.detection_only
        metainfo = {
            "dataset_type": "TextSpottingDataset" if spotting else "TextDetDataset",
            "task_name": "textspotting" if spotting else "textdet",
            "category": [{"id": 0, "name": "text"}],
            "description": MODEL_LABELLED,
        }
        self.photos = JsonItems(self.out.stream(f"{metainfo['task_name']}.json"))
        self.photos.stream.write(f'{{"metainfo": {json.dumps(metainfo)}, "data_list": [')

    def add(self, photo: PhotoRecord) -> None:
        instances, (width, height) = [], photo.size
        for one, text in zip(photo.result.instances, self.texts(photo), strict=True):
            polygon = photo.stored(points_of(one))
            instances.append(
                {
                    "polygon": polygon.ravel().tolist(),
                    "bbox": bounds(polygon.tolist()),
                    "bbox_label": 0,
                    "ignore": text == DONT_CARE,
                    **({"text": text} if text else {}),
                }
            )
        size = {"width": width, "height": height} if width else {}
        self.photos.add({"img_path": self.path_of(photo), **size, "instances": instances})

    def end(self) -> None:
        self.photos.stream.write("\n]}\n")


class PaddleOcr(Writer):
    holds_plain_regions = True

    def start(self) -> None:
        self.lines = self.out.stream("Label.txt")

    def add(self, photo: PhotoRecord) -> None:
        texts = self.texts(photo, (DONT_CARE, PADDLE_DONT_CARE))
        instances = [
            {"transcription": text, "points": one.polygon, "difficult": text == DONT_CARE}
            for one, text in zip(photo.result.instances, texts, strict=True)
        ]
        path = self.path_of(photo)
        # PaddleOCR also takes a JSON list of paths, which can hold a tab.
        if not path.isprintable() or path != path.strip() or path.startswith('["'):
            path = json.dumps([path])
        self.lines.write(f"{path}\t{json.dumps(instances, ensure_ascii=False)}\n")
