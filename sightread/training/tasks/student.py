"""Distil a detector into the small network that runs on ONNX Runtime."""

import math
from collections.abc import Sequence

import torch
from pydantic import ValidationError
from torch import Tensor, nn
from torch.nn import functional

from sightread.config.loading import ONNX_READER_FILE, STUDENT_FILE, load_config
from sightread.config.models import fetch_reader
from sightread.config.schema import Config
from sightread.config.training import StudentSchedule
from sightread.datasets.scenes import Scene
from sightread.detection.networks import stored_settings
from sightread.detection.networks.head_settings import HeadSettings
from sightread.detection.networks.student.network import folded
from sightread.detection.networks.student.settings import StudentSettings
from sightread.detection.networks.torch_network import TorchNetwork
from sightread.errors import UsageError
from sightread.models.devices import inference_precision
from sightread.models.weight_files import is_onnx, locate
from sightread.reading.ctc.settings import CompactReaderSettings
from sightread.training.losses import ENTROPY_WEIGHT
from sightread.training.process_group import ProcessGroup
from sightread.training.sources.base import TrainingData
from sightread.training.strips import real_words
from sightread.training.student_start import starting_student
from sightread.training.tasks.base import Export
from sightread.training.tasks.detector import DetectorTask

WIDTHS = (32, 64, 96, 128)
CALIBRATION_VIEWS = 24


def student_spec(config: Config) -> StudentSettings:
    """The layers of the starting weights, with the teacher's input size and kind of instance."""
    schedule, layers = config.training.student, {"widths", "backbone"}
    as_teacher = {"granularity", "kernels", "size", "megapixels", "max_zoom"}
    values = {"widths": WIDTHS, **config.detector.model_dump(include=as_teacher)}
    if schedule.weights:
        values |= stored_settings(locate(schedule.weights)).model_dump(
            include={*layers, "min_score"}
        )
    if schedule.weights == (shipped := load_config("fast").detector).weights:
        values["min_score"] = shipped.min_score
    try:
        return StudentSettings(**values | schedule.model_dump(include=layers, exclude_none=True))
    except ValidationError as error:
        raise UsageError(f"training.student: {error.errors()[0]['msg']}.") from error


class StudentTask(DetectorTask):
    """The loss is on the labels where they are legible, and on the teacher's maps everywhere."""

    key = "student"
    reads_stores = False
    schedule: StudentSchedule

    @classmethod
    def check(cls, config: Config) -> None:
        super().check(config)
        config.detector.weight_files()
        fetch_reader(config)
        if (start := config.training.student.weights) and not is_onnx(start):
            raise UsageError(f"training.student.weights: {start} is not a student's ONNX file.")
        student_spec(config)

    def __init__(
        self, data: TrainingData, config: Config, steps: int, process_group: ProcessGroup
    ) -> None:
        own = config.replace(detector=student_spec(config), placement={})
        super().__init__(data, own, steps, process_group)
        assert isinstance(config.detector, HeadSettings)
        self.teacher = TorchNetwork(config.detector, str(process_group.device), self.precision)

    def starting_head(self) -> nn.Module:
        assert isinstance(self.spec, StudentSettings)
        return starting_student(self.spec, self.schedule.weights)

    @property
    def is_fine_tuning(self) -> bool:
        return bool(self.schedule.weights)

    def labelled_loss(self, logits: Tensor, maps: Sequence[Tensor], targets: Tensor) -> Tensor:
        some = math.ceil(self.schedule.taught * len(targets))
        # A teacher that has not learnt the user's words must not teach that they are no text.
        weight = (targets[:some, :1] == 0).float() if self.earlier else None
        lesson = self._lesson(maps[0][:some])
        entropy = functional.binary_cross_entropy_with_logits(logits[:some].float(), lesson, weight)
        return self.loss_of(logits, targets) + ENTROPY_WEIGHT * entropy * some

    @torch.no_grad()
    def _lesson(self, photos: Tensor) -> Tensor:
        with inference_precision(self.teacher.device, self.precision):
            logits: Tensor = self.teacher.head(self.teacher.encoders(photos))
        return logits[:, : self.spec.kernels].float().sigmoid()

    def export(self) -> Export:
        """Convert the student to ONNX, and a compact reader too, so that neither needs PyTorch."""
        from sightread.training.quantising import reader_file, student_file  # slow to import

        reader = self.config.reader
        views = [self.source[number] for number in range(CALIBRATION_VIEWS)]
        photos = [view.photo for view in views]
        files = {STUDENT_FILE: student_file(folded(self.result()), self.spec, photos)}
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
