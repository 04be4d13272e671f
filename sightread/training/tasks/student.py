"""Distil a detector into the small network that runs on ONNX Runtime."""

import math
from collections.abc import Sequence

import torch
from torch import Tensor, nn
from torch.nn import functional

from sightread.config.loading import ONNX_READER_FILE, STUDENT_FILE
from sightread.config.schema import Config
from sightread.datasets.scenes import Scene
from sightread.detection.networks.head_settings import HeadSettings
from sightread.detection.networks.student.network import Student, folded
from sightread.detection.networks.student.settings import StudentSettings
from sightread.detection.networks.torch_network import TorchNetwork
from sightread.detection.settings import DetectorSettings
from sightread.models.weight_files import is_onnx, locate
from sightread.reading.ctc.settings import CompactReaderSettings
from sightread.training.process_group import ProcessGroup
from sightread.training.quantising import reader_file, restored, student_file
from sightread.training.strips import real_words
from sightread.training.tasks.base import Export
from sightread.training.tasks.detector import ENTROPY_WEIGHT, DetectorTask
from sightread.training.views import LiveViews

WIDTHS = (32, 64, 96, 128)
SHIPPED = "detector-student"
CALIBRATION_VIEWS = 24


def student_spec(teacher: DetectorSettings) -> StudentSettings:
    """It sees photos as its teacher does, and finds the same kind of instance."""
    kept = teacher.model_dump(include={"granularity", "kernels", "size", "megapixels", "max_zoom"})
    return StudentSettings(widths=WIDTHS, **kept)


class StudentTask(DetectorTask):
    """The labels teach where they are legible, and the teacher's maps everywhere."""

    def __init__(
        self,
        views: LiveViews,
        config: Config,
        process_group: ProcessGroup,
        student: nn.Module | None = None,
    ) -> None:
        """Without a `student`, it starts from the shipped one."""
        own = config.replace(detector=student_spec(config.detector), placement={})
        student = student or restored(Student(WIDTHS, own.detector.kernels), locate(SHIPPED))
        super().__init__(views, own, config.training.student, process_group, student)
        assert isinstance(config.detector, HeadSettings)
        self.teacher = TorchNetwork(config.detector, str(process_group.device), self.precision)
        self.taught = config.training.student.taught

    def loss_on(self, maps: Sequence[Tensor], targets: Tensor) -> Tensor:
        logits, some = self.logits(maps), math.ceil(self.taught * len(targets))
        lesson = self._lesson(maps[0][:some])
        entropy = functional.binary_cross_entropy_with_logits(logits[:some].float(), lesson)
        return self.loss_of(logits, targets) + ENTROPY_WEIGHT * entropy * some

    @torch.no_grad()
    def _lesson(self, photos: Tensor) -> Tensor:
        with self.mixed_precision():
            logits: Tensor = self.teacher.head(self.teacher.encoders(photos))
        return logits[:, : self.spec.kernels].float().sigmoid()

    def export(self) -> Export:
        """The compact reader is converted too, so that the folder runs without PyTorch."""
        count, reader = self.views.training_count, self.config.reader
        views = [self.views.training(at % count, at // count) for at in range(CALIBRATION_VIEWS)]
        photos = [view.photo for view in views]
        files = {STUDENT_FILE: student_file(folded(self.head), self.spec, photos)}
        settings: dict[str, object] = {
            "detector": self.spec.model_dump(mode="json"),
            "detector.weights": STUDENT_FILE,
            "placement": {},
        }
        words = [word for view in views for word in real_words(Scene(view.photo, view.labels))]
        if isinstance(reader, CompactReaderSettings) and words and not is_onnx(reader.weights):
            files[ONNX_READER_FILE] = reader_file(locate(reader.weights), words)
            settings["reader.weights"] = ONNX_READER_FILE
        return Export(files, settings)
