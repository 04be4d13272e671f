"""Settings of the student."""

from itertools import pairwise
from typing import Literal, Self

from pydantic import model_validator

from sightread.core.settings import Precision
from sightread.detection.base import Network
from sightread.detection.settings import DetectorSettings


class StudentSettings(DetectorSettings):
    needs_torch = False
    preset = "fast"
    network: Literal["student"] = "student"
    backbone: tuple[int, int, int] = (64, 128, 256)  # channels at strides 4, 8 and 16

    @model_validator(mode="after")
    def _stands_alone(self) -> Self:
        if self.encoders or len(self.widths) != 4:
            raise ValueError("a student has no encoders, and four widths")
        if any(a == b for a, b in pairwise((*self.backbone, self.widths[3]))):
            raise ValueError("each level of a student's backbone needs another width than the last")
        return self

    def load(
        self, device: str, precision: Precision, compiled: bool = False, with_encoders: bool = True
    ) -> Network:
        from sightread.detection.networks.student.onnx_student import OnnxStudent

        return OnnxStudent(self.weight_files()[0])
