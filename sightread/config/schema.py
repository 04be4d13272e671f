"""Every setting that a user can change. Detectors and readers define their own groups."""

from typing import Annotated, Self

from pydantic import Field, field_validator, model_validator

from sightread.config.serving import Serving
from sightread.config.training import Training
from sightread.core.settings import Precision, Settings, without_nulls
from sightread.detection.networks import AnyDetector
from sightread.imaging.limits import Limits
from sightread.reading.ctc.settings import CompactReaderSettings
from sightread.reading.paddle.settings import PaddleReaderSettings
from sightread.reading.vlm.settings import VlmReaderSettings, VlmSettings
from sightread.text.writing_systems import Script

AnyReader = Annotated[CompactReaderSettings | VlmReaderSettings, Field(discriminator="kind")]
ScriptReader = Annotated[
    PaddleReaderSettings | CompactReaderSettings | VlmReaderSettings, Field(discriminator="kind")
]


class PoolSettings(Settings):
    """One encoder's actors. What is null is chosen from the cluster."""

    workers: int | None = Field(None, gt=0)
    gpus: float | None = Field(None, gt=0, le=1)  # of each actor


class Config(Settings):
    detector: AnyDetector
    reader: AnyReader | None
    script_readers: dict[Script, ScriptReader] = Field(default_factory=dict)  # in place of `reader`
    min_confidence: float = Field(ge=0, le=1)
    # The detection score from which text that is read too doubtfully stays, unread. Null for none.
    min_unread_score: float | None = Field(None, ge=0, le=1)
    precision: Precision = "auto"  # auto is 16 bits for the detector, where the hardware has them
    compile: bool = False  # the VLM and encoders that have a size, with torch.compile
    limits: Limits = Limits()
    placement: dict[str, PoolSettings] = Field(default_factory=dict)
    serving: Serving = Serving()
    training: Training = Training()

    @property
    def vlm(self) -> VlmSettings | None:
        """The vision-language model, whether it is the reader or takes the second look."""
        return self.reader.vlm if self.reader else None

    @property
    def needs_torch(self) -> bool:
        parts = self.detector, self.reader, *self.script_readers.values()
        return any(part.needs_torch for part in parts if part)

    @field_validator("script_readers", mode="before")
    @classmethod
    def _without_null_readers(cls, readers: object) -> object:
        """`script_readers.Korean: null` leaves that script unread."""
        return without_nulls(readers)

    @model_validator(mode="after")
    def _places_known_encoders(self) -> Self:
        if unknown := self.placement.keys() - self.detector.pretrained:
            known = ", ".join(self.detector.pretrained)
            raise ValueError(f"placement names {min(unknown)}, and the encoders are {known}")
        return self
