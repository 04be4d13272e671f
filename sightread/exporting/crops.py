"""Each word straightened into a picture of its own, with lists to train a recogniser on."""

import json
import math

from sightread.exporting.writer import PhotoRecord, Writer, points_of, text_of
from sightread.geometry.fitting import as_ribbon
from sightread.geometry.ribbons import extent, pad, straighten
from sightread.imaging.loading import load_photo, to_jpeg

TALLEST, LONGEST = 128, 4096  # pixels; larger text is scaled down
MARGIN = 0.08  # of the text's height
IN_A_FOLDER = 1000


class Crops(Writer):
    needs = "pixels"

    def start(self) -> None:
        self.count = 0
        self.plain, self.detailed = self.out.stream("labels.txt"), self.out.stream("labels.jsonl")

    def add(self, photo: PhotoRecord) -> None:
        name, words = photo.result.image, list(filter(text_of, photo.result.instances))
        self.out.note("Unread texts, left out", name, len(photo.result.instances) - len(words))
        if not words:
            return
        pixels = load_photo(photo.content, self.context.photos.limits)
        for word in words:
            ribbon = as_ribbon(points_of(word))
            margin = MARGIN * extent(ribbon)[1]
            ribbon = pad(ribbon, margin, margin)
            length, height = extent(ribbon)
            scale = min(1, TALLEST / min(length, height), LONGEST / max(length, height))
            crop = straighten(pixels, ribbon, math.ceil(length * scale), math.ceil(height * scale))
            file = f"crops/{self.count // IN_A_FOLDER:05}/{self.count:08}.jpg"
            self.count += 1
            self.out.write(file, to_jpeg(crop, quality=95))
            one_line = " ".join(text_of(word).split())
            self.out.note(
                "Texts whose spacing labels.txt simplifies", name, int(one_line != word.text)
            )
            self.plain.write(f"{file}\t{one_line}\n")
            details = {"filename": file, "image": name, **word.model_dump(), "model_labelled": True}
            self.detailed.write(json.dumps(details) + "\n")
