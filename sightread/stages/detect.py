"""The second stage: photos, and any features that were computed elsewhere, to detections."""

from collections.abc import Sequence

from sightread.config.schema import Config
from sightread.core.arrays import Features, Pixels
from sightread.detection.detector import Detector
from sightread.detection.postprocessing import Detection
from sightread.stages.base import Stage


class DetectStage(Stage[Features, list[Detection]]):
    name = "detector"

    def __init__(self, detector: Detector, with_encoders: bool = True) -> None:
        self.detector, self.with_encoders = detector, with_encoders

    @classmethod
    def load(cls, config: Config, device: str, with_encoders: bool = True) -> "DetectStage":
        """Without encoders, it must be given what an `EncodeStage` made of each photo."""
        network = config.detector.load(device, config.precision, config.compile, with_encoders)
        return cls(Detector(network, config.detector), with_encoders)

    def __call__(
        self, photos: Sequence[Pixels], given: Sequence[Features] = ()
    ) -> list[list[Detection]]:
        return self.detector.detect(photos, given if any(given) else None)

    def _run_sample(self, photo: Pixels) -> None:
        if self.with_encoders:
            self([photo])
