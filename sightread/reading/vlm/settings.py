"""Settings of a vision-language model, as the reader or for the second look."""

from pathlib import Path
from typing import ClassVar, Literal, Self

from pydantic import Field, model_validator

from sightread.core.settings import Settings
from sightread.models.hub import adapter_folder, model_folder
from sightread.reading.base import Reader, ReaderSettings


class VlmSettings(Settings):
    key: ClassVar[str]  # where a config holds these settings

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

    def fetch(self) -> list[Path]:
        """Download the model and any adapter, and return their folders."""
        return [model_folder(self.model), *([adapter_folder(self.adapter)] if self.adapter else [])]


class VlmReaderSettings(VlmSettings, ReaderSettings):
    key = "reader"
    kind: Literal["vlm"]
    batch_size: int = Field(16, gt=0)

    @property
    def vlm(self) -> VlmSettings:
        return self

    @property
    def regions_per_batch(self) -> int:
        return self.batch_size

    def load(self, device: str, granularity: str, compiled: bool = False) -> Reader:
        from sightread.reading.vlm.reader import VlmReader

        return VlmReader.load(self, granularity, device, compiled, self.batch_size)
