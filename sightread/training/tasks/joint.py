"""Joint training: the reader's loss reaches the detector, in phases.

Expansion has no gradient. So the crop is taken at a predicted polygon, and blended toward white by
the predicted text probability: a word is readable only where the detector believes in it.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import lru_cache

import cv2
import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from sightread.config.models import fetch_reader
from sightread.config.schema import Config
from sightread.config.training import Phase
from sightread.core.arrays import Array, Pixels, Points
from sightread.core.rng import Rng
from sightread.datasets.scenes import Label
from sightread.detection.postprocessing import decode
from sightread.errors import UsageError
from sightread.evaluation.matching import match
from sightread.reading.vlm.canvas import canvas_transform
from sightread.reading.vlm.settings import VlmReaderSettings, VlmSettings
from sightread.training.engines import DataParallel, Engine
from sightread.training.process_group import ProcessGroup
from sightread.training.sources.base import Source, TrainingData
from sightread.training.sources.canvases import Crop, picture_of
from sightread.training.tasks.base import Export, Task
from sightread.training.tasks.detector import DetectorTask
from sightread.training.tasks.vlm_reader import exact_share, general_share, load_lora
from sightread.training.views import View


def as_in_photo(view: View, polygon: Points, padding: int) -> tuple[Pixels, Points, Array]:
    """A word's surroundings in the photo's own proportions, as inference would cut them.

    Returns their pixels, the polygon among them, and the 2 × 3 map from the view to them.
    """
    points = polygon @ view.to_photo.T
    corner = np.floor(points.min(axis=0)) - padding - 1
    width, height = np.ceil(points.max(axis=0) - corner).astype(int) + padding + 1
    mapping = np.column_stack([view.to_photo, -corner])
    on_centres = np.column_stack([view.to_photo, view.to_photo @ (0.5, 0.5) - 0.5 - corner])
    pixels = cv2.warpAffine(view.photo, on_centres, (width, height), borderValue=(255, 255, 255))
    return pixels, points - corner, mapping


def soft_canvas(view: View, polygon: Points, probability: Tensor, settings: VlmSettings) -> Tensor:
    """The reader's canvas, white where the H × W `probability` of text is low."""
    pixels, polygon, mapping = as_in_photo(view, polygon, settings.padding)
    to_canvas = canvas_transform(polygon, settings.canvas, settings.padding)
    to_view = cv2.invertAffineTransform(to_canvas @ np.vstack([mapping, (0, 0, 1)]))
    centres = np.dstack(np.meshgrid(*[np.arange(settings.canvas) + 0.5] * 2))
    places = 2 * cv2.transform(centres, to_view) / view.photo.shape[1::-1] - 1
    grid = torch.from_numpy(places).float().to(probability)
    belief = functional.grid_sample(probability[None, None], grid[None], align_corners=False)[0]
    return 255 - belief * (255 - picture_of(pixels, polygon, settings).to(belief))


class _Detector(DetectorTask):
    key = "joint"


@dataclass
class _Numbered(Source[tuple[int, View]]):
    """Views with their numbers, from which the loss knows the step."""

    views: Source[View]

    def __getitem__(self, number: int) -> tuple[int, View]:
        return number, self.views[number]


class JointTask(Task[tuple[int, View]]):
    metric = "detection F × exact words"
    key = "joint"
    reads_stores = True

    @classmethod
    def check(cls, config: Config) -> None:
        if not (isinstance(config.reader, VlmReaderSettings) and config.reader.crop == "polygon"):
            raise UsageError(
                "Joint training needs a VLM reader on polygon crops, as in --config mevl-stp-small."
            )
        DetectorTask.check(config)
        fetch_reader(config)

    @classmethod
    def epoch_size(cls, data: TrainingData) -> int:
        return DetectorTask.epoch_size(data)

    def __init__(
        self, data: TrainingData, config: Config, steps: int, process_group: ProcessGroup
    ) -> None:
        super().__init__(data, config, steps, process_group)
        assert config.vlm
        self.joint, views = config.training.joint, data.views
        self.detector = _Detector(data, config, steps, process_group)
        self.source = _Numbered(self.detector.source)
        self.lora = load_lora(config.vlm, config.training.reader, process_group.device)
        self.held_out_view = lru_cache(maxsize=2)(views.held_out)
        self.held_out = [
            (photo, label)
            for photo in range(views.held_out_count)
            for label in views.held_out(photo).labels
            if label.is_word
        ]

    def engine(self) -> Engine:
        parts = [
            (self.detector.head, self.joint.learning_rate),
            (self.lora.model, self.joint.reader_learning_rate),
        ]
        return DataParallel(parts, self.joint, self.process_group)

    def phase(self, step: int) -> Phase:
        phases = self.joint.phases
        return next(
            (phase for phase in phases if step + 0.5 < phase.until * self.steps), phases[-1]
        )

    def loss(self, samples: Sequence[tuple[int, View]]) -> Tensor:
        views = [view for _, view in samples]
        logits = self.detector.logits(self.detector.maps(views))
        detection = self.detector.loss_of(logits, self.detector.targets(views))
        return detection + self.recognition_loss(logits, samples)

    def recognition_loss(self, logits: Tensor, samples: Sequence[tuple[int, View]]) -> Tensor:
        """The reader's loss on a word of each of the step's first photos, scaled to the batch."""
        step = samples[0][0] // self.joint.batch
        phase, crops = self.phase(step), []
        if phase.weight and step % phase.every == 0:
            for (number, view), own in zip(samples, logits, strict=True):
                if number % self.joint.batch < phase.crops:
                    crops += self._crops(number, view, own.float().sigmoid())
        if not crops:
            return logits.new_zeros(())
        with self.mixed_precision():
            losses, _ = self.lora.score(*zip(*crops, strict=True))
        return losses.sum() * phase.weight * self.joint.batch / min(phase.crops, self.joint.batch)

    def _crops(self, number: int, view: View, probabilities: Tensor) -> list[Crop]:
        """Crop one word, at a predicted polygon that matches it, or else at its true one."""
        size = (view.photo.shape[1], view.photo.shape[0])
        words = [
            label
            for label in view.labels
            if label.is_word and (label.polygon >= 0).all() and (label.polygon <= size).all()
        ]
        found = decode(probabilities.detach().cpu().numpy(), self.detector.spec, size)
        pairs = match(words, [Label(one.outline, "") for one in found]).pairs or [
            (word, word) for word in words
        ]
        chosen = Rng(number).sample(pairs, min(len(pairs), 1))
        return [
            (
                soft_canvas(
                    view,
                    seen.polygon,
                    probabilities[self.detector.spec.kernels - 1],
                    self.lora.settings,
                ),
                true.text or "",
            )
            for true, seen in chosen
        ]

    def validate(self) -> float:
        def crop(index: int) -> Crop:
            photo, label = self.held_out[index]
            view, settings = self.held_out_view(photo), self.lora.settings
            pixels, polygon, _ = as_in_photo(view, label.polygon, settings.padding)
            return picture_of(pixels, polygon, settings), label.text or ""

        return self.detector.validate() * exact_share(self.lora, crop, len(self.held_out), self)

    def general_score(self) -> float | None:
        detection = self.detector.general_score()
        return detection and detection * general_share(self.lora, self)

    def fitted(self) -> dict[str, tuple[float, float]]:
        return self.detector.fitted()

    def export(self) -> Export:
        detector, reader = self.detector.export(), self.lora.export()
        return Export(detector.files | reader.files, detector.settings | reader.settings)
