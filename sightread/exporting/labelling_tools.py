"""Results to correct in LabelMe or Label Studio."""

import json
import os
import posixpath
import re
from contextlib import suppress
from pathlib import Path
from typing import Any
from urllib.parse import quote

from sightread.datasets.labelstudio import LOCAL_FILES
from sightread.errors import PhotoError
from sightread.exporting.writer import MODEL_LABELLED, JsonItems, PhotoRecord, Writer
from sightread.selecting.measures import doubt_of

LABELLING_CONFIG = """\
<View>
  <Image name="image" value="$ocr" zoom="true" zoomControl="true"/>
  <Rectangle name="bbox" toName="image" strokeWidth="2"/>
  <Polygon name="poly" toName="image" strokeWidth="2"/>
  <TextArea name="transcription" toName="image" editable="true" perRegion="true" required="true"
            maxSubmissions="1" placeholder="The text, or ### if unreadable"
            displayMode="region-list"/>
</View>
"""


class LabelMe(Writer):
    links_photos = True
    needs = "size"
    holds_plain_regions = True

    def add(self, photo: PhotoRecord) -> None:
        result, name = photo.result, self.out.name_for(photo.result.image, "{stem}.json")
        shapes: list[dict[str, Any]] = [
            {
                "label": text,
                "points": one.polygon,
                "group_id": None,
                "description": "",
                "shape_type": "polygon",
                "flags": {},
            }
            for one, text in zip(result.instances, self.texts(photo), strict=True)
        ]
        document = {
            "version": "5.0.1",  # of the format; LabelMe warns of another major version
            "flags": {"model-labelled": True},
            "shapes": shapes,
            "imagePath": self._path_from(name, result.image),
            "imageData": None,
            "imageHeight": result.height,
            "imageWidth": result.width,
        }
        self.out.write(name, json.dumps(document).encode())

    def _path_from(self, name: str, photo: str) -> str:
        """LabelMe looks for the photo from where the label file lies."""
        folder = self.context.photos.folder
        if self.out.folder.is_local and (folder is None or folder.is_local):
            with suppress(PhotoError, OSError):
                here = Path(self.out.folder.path, name).parent
                return os.path.relpath(self.context.photos.file(photo).path, here)
        return posixpath.basename(photo)


class LabelStudio(Writer):
    links_photos = True
    needs = "size"
    holds_plain_regions = True

    def start(self) -> None:
        self.out.write("labelling-config.xml", LABELLING_CONFIG.encode())
        self.tasks = JsonItems(self.out.stream("tasks.json"))
        self.tasks.stream.write("[")

    def _address(self, name: str) -> str:
        prefix, folder = self.context.prefix, self.context.photos.folder
        if prefix is None and "://" in name:
            return name
        if prefix is None and folder and not folder.is_local:
            prefix = f"{folder.uri}/"
        elif prefix is None:  # Label Studio serves only subfolders of its document root
            prefix = LOCAL_FILES + (f"{quote(posixpath.basename(folder.path))}/" if folder else "")
        is_url = re.match(r"https?://|/", prefix)
        return prefix + (quote(name.lstrip("/")) if is_url else name)

    def add(self, photo: PhotoRecord) -> None:
        result, parts, (width, height) = photo.result, [], photo.size
        for index, (one, text) in enumerate(zip(result.instances, self.texts(photo), strict=True)):
            points = [
                (round(100 * x / width, 12), round(100 * y / height, 12)) for x, y in one.polygon
            ]
            shape = {"points": points, "closed": True}
            region = {
                "id": f"r{index}",
                "to_name": "image",
                "original_width": width,
                "original_height": height,
                "image_rotation": 0,
                "score": one.detection_score if one.confidence is None else one.confidence,
            }
            parts.append({**region, "from_name": "poly", "type": "polygon", "value": shape})
            if text:
                value = {**shape, "text": [text]}
                parts.append(
                    {**region, "from_name": "transcription", "type": "textarea", "value": value}
                )
        doubt = doubt_of(result)
        self.tasks.add(
            {
                "data": {"ocr": self._address(result.image), "file_name": result.image},
                "predictions": [{"model_version": MODEL_LABELLED, "score": doubt, "result": parts}],
            }
        )

    def end(self) -> None:
        self.tasks.stream.write("\n]\n")
