"""Every setting that a user can change."""

from typing import Annotated, Literal, Self

from pydantic import Field, model_validator

from sightread.config.serving import Serving
from sightread.config.training import Training
from sightread.detection.spec import DetectorSpec
from sightread.images import Limits
from sightread.settings import Settings


class DetectorSettings(DetectorSpec):
    """Whatever a config leaves unsaid comes from the weights."""

    weights: str | None

    @property
    def spec(self) -> DetectorSpec:
        return DetectorSpec.model_validate(self.model_dump(exclude={"weights"}))


class CompactReaderSettings(Settings):
    kind: Literal["compact"]
    weights: str = "reader-latin"


class VlmReaderSettings(Settings):
    kind: Literal["vlm"]
    model: str
    adapter: str | None = None
    prompt: str = Field(
        "What text is written in this image? Answer with the text only.", min_length=1
    )
    crop: Literal["polygon", "box", "photo"] = "polygon"
    canvas: int = Field(256, ge=32, le=2048)
    padding: int = Field(5, ge=0, le=100)
    batch_size: int = Field(16, gt=0)


ReaderSettings = Annotated[CompactReaderSettings | VlmReaderSettings, Field(discriminator="kind")]


class PoolSettings(Settings):
    """One encoder's actors. What is null is chosen from the cluster."""

    workers: int | None = Field(None, gt=0)
    gpus: float | None = Field(None, gt=0, le=1)  # of each actor


class Config(Settings):
    detector: DetectorSettings
    reader: ReaderSettings | None
    min_confidence: float = Field(ge=0, le=1)
    limits: Limits = Limits()
    placement: dict[str, PoolSettings] = Field(default_factory=dict)
    serving: Serving = Serving()
    training: Training = Training()

    @model_validator(mode="after")
    def _places_known_encoders(self) -> Self:
        if unknown := self.placement.keys() - self.detector.pretrained:
            known = ", ".join(self.detector.pretrained)
            raise ValueError(f"placement names {min(unknown)}, and the encoders are {known}")
        return self
