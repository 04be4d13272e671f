"""What travels with a detector's weights."""

from typing import Literal

from pydantic import Field

from sightread.settings import Settings


class EncoderSpec(Settings):
    kind: Literal["convnext"] = "convnext"
    model: str = "timm/convnext_tiny.fb_in22k_ft_in1k"
    stages: tuple[int, ...] = (1, 2, 3)


class Decoding(Settings):
    """How kernel probabilities become instances."""

    text_threshold: float = Field(0.5, gt=0, lt=1)
    kernel_threshold: float = Field(0.5, gt=0, lt=1)
    min_area: float = Field(30, ge=0)  # in pixels of the network's input
    min_score: float = Field(0.85, ge=0, le=1)


class DetectorSpec(Settings):
    network: Literal["fusion"] = "fusion"
    encoders: tuple[EncoderSpec, ...] = Field((EncoderSpec(),), min_length=1)
    widths: tuple[int, ...] = (64, 96, 128, 128, 128)  # at strides 4, 8, 16 and so on
    granularity: Literal["word", "line"] = "word"
    kernels: int = Field(6, ge=1)
    megapixels: float = Field(0.93, gt=0)  # larger photos are scaled down to this
    max_zoom: float = Field(2, ge=1)  # smaller ones are scaled up, by this at most
    decoding: Decoding = Decoding()

    @property
    def smallest_ratio(self) -> float:
        return 0.4 if self.granularity == "word" else 0.7
