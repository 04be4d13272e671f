"""Every setting that a user can change."""

from typing import Annotated, Literal

from pydantic import Field

from sightread.detection.spec import DetectorSpec
from sightread.errors import UsageError
from sightread.images import Limits
from sightread.settings import Settings
from sightread.weights.files import locate, read_spec


class DetectorSettings(Settings):
    """Whatever is null comes from the weights."""

    weights: str
    encoders: tuple[str, ...] | None = None  # other hub names or folders for the same encoders
    megapixels: float | None = Field(None, gt=0, le=64)
    min_score: float | None = Field(None, ge=0, le=1)

    def spec(self) -> DetectorSpec:
        spec = read_spec(locate(self.weights), DetectorSpec)
        if self.encoders is not None:
            if len(self.encoders) != len(spec.encoders):
                names = ", ".join(encoder.model for encoder in spec.encoders)
                raise UsageError(
                    f"detector.encoders needs one name or folder for each of: {names}."
                )
            pairs = zip(spec.encoders, self.encoders, strict=True)
            spec = spec.replace(encoders=[encoder.replace(model=model) for encoder, model in pairs])
        if self.min_score is not None:
            spec = spec.replace(decoding=spec.decoding.replace(min_score=self.min_score))
        return spec.replace(megapixels=self.megapixels or spec.megapixels)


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
    canvas: int = Field(256, ge=32, le=2048)
    padding: int = Field(5, ge=0, le=100)
    batch_size: int = Field(16, gt=0)


ReaderSettings = Annotated[CompactReaderSettings | VlmReaderSettings, Field(discriminator="kind")]


class Config(Settings):
    detector: DetectorSettings
    reader: ReaderSettings | None
    min_confidence: float = Field(ge=0, le=1)
    limits: Limits = Limits()
