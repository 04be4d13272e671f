"""Every setting that a user can change."""

from typing import Annotated, Literal, Self

from pydantic import Field, model_validator

from sightread.config.serving import Serving
from sightread.config.training import Training
from sightread.core.settings import Precision, Settings
from sightread.detection.settings import DetectorSpec
from sightread.imaging.loading import Limits

Share = Annotated[float, Field(ge=0, le=1)]


class DetectorSettings(DetectorSpec):
    """Whatever a config leaves unsaid comes from the weights."""

    weights: str | None
    inlets: str | None = None  # more weights, by which that head takes in more encoders

    @property
    def spec(self) -> DetectorSpec:
        return DetectorSpec.model_validate(self.model_dump(exclude={"weights", "inlets"}))


class VlmSettings(Settings):
    model: str
    adapter: str | None = None
    prompt: str = Field(
        "What text is written in this image? Answer with the text only.", min_length=1
    )
    crop: Literal["polygon", "box", "photo", "strip", "tight"] = "polygon"
    canvas: int = Field(256, ge=32, le=2048)
    padding: int = Field(5, ge=0, le=100)

    @model_validator(mode="after")
    def _whole_patches(self) -> Self:
        if self.crop == "tight" and self.canvas % 128:
            raise ValueError("tight crops need a canvas that is a multiple of 128")
        return self


class VlmReaderSettings(VlmSettings):
    kind: Literal["vlm"]
    batch_size: int = Field(16, gt=0)


class SecondLookSettings(VlmSettings):
    between: tuple[Share, Share] = (0.1, 0.7)  # the confidences that get one
    weight: float = Field(1.5, gt=0)  # of the VLM's opinion, where the compact reader's is 1


class CompactReaderSettings(Settings):
    kind: Literal["compact"]
    weights: str = "reader-latin"
    word_prior: float = Field(0.6, ge=0, le=2)  # its weight where the reader is in doubt
    effort: Literal["full", "light"] = "full"  # spent on the words that it doubts
    second_look: SecondLookSettings | None = None


ReaderSettings = Annotated[CompactReaderSettings | VlmReaderSettings, Field(discriminator="kind")]


class PoolSettings(Settings):
    """One encoder's actors. What is null is chosen from the cluster."""

    workers: int | None = Field(None, gt=0)
    gpus: float | None = Field(None, gt=0, le=1)  # of each actor


class Config(Settings):
    detector: DetectorSettings
    reader: ReaderSettings | None
    min_confidence: float = Field(ge=0, le=1)
    precision: Precision = "auto"  # auto is 16 bits for the detector, where the hardware has them
    compile: bool = False  # the VLM and encoders that have a size, with torch.compile
    limits: Limits = Limits()
    placement: dict[str, PoolSettings] = Field(default_factory=dict)
    serving: Serving = Serving()
    training: Training = Training()

    @property
    def vlm(self) -> VlmSettings | None:
        """Whether it is the reader or takes the second look."""
        return (
            self.reader.second_look
            if isinstance(self.reader, CompactReaderSettings)
            else self.reader
        )

    @model_validator(mode="after")
    def _places_known_encoders(self) -> Self:
        if unknown := self.placement.keys() - self.detector.pretrained:
            known = ", ".join(self.detector.pretrained)
            raise ValueError(f"placement names {min(unknown)}, and the encoders are {known}")
        return self
