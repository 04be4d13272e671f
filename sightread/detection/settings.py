"""What travels with a detector's weights."""

import math
from typing import Annotated, Literal, Self

from pydantic import Field, StringConstraints, field_validator, model_validator

from sightread.core.settings import Settings
from sightread.text.writing_systems import SCRIPTS

SIZE_STEP = 32
OUTPUT_STRIDE = 2  # every head predicts at half the input's size
EncoderName = Annotated[str, StringConstraints(pattern=r"^[a-z][a-z0-9_-]*$")]
Prompt = Annotated[str, StringConstraints(strip_whitespace=True, min_length=1)]
MOST_PROMPTS = 16


class EncoderSpec(Settings):
    kind: Literal["convnext", "open_clip", "dinov2", "sam", "handcrafted"]
    model: str | None = None  # a hub name or a folder
    size: int | None = Field(None, ge=16, le=4096)  # the square that it sees; null for the input
    stages: tuple[Annotated[int, Field(ge=1, le=4)], ...] = Field((2, 3, 4), min_length=1)

    @model_validator(mode="after")
    def _complete(self) -> Self:
        if self.kind != "handcrafted" and not self.model:
            raise ValueError("it needs a model")
        if self.kind not in ("convnext", "open_clip") and not self.size:
            raise ValueError("it needs a size")
        return self


class DecoderSpec(Settings):
    """SAViL-Det's cross-modal decoder, which runs at stride 16."""

    layers: int = Field(3, ge=1, le=12)
    heads: int = Field(8, ge=1)
    feedforward: int = Field(1024, ge=16)
    window: int = Field(32, ge=2)  # the side of the squares within which cells attend
    text_input: bool = True
    detail: bool = True  # add the finer maps to its output; the paper only upsamples it


class PostprocessSettings(Settings):
    """How kernel probabilities become instances."""

    seed_threshold: float = Field(0.5, gt=0, lt=1)  # of the smallest kernel
    kernel_threshold: float = Field(0.5, gt=0, lt=1)
    min_area: float = Field(8, ge=0)  # in pixels of the kernel maps
    min_seed: float = Field(0, ge=0, lt=1)  # a share of the largest seed in its patch of text
    min_score: float = Field(0.8, ge=0, le=1)
    # Douglas-Peucker's tolerance as a share of the perimeter; null fits a smooth ribbon instead.
    simplify: float | None = Field(None, gt=0, lt=1)

    @property
    def scripts(self) -> tuple[str, ...]:
        """If any, the kernels are followed by a map for the prompts and one for each script."""
        return ()


class DetectorSpec(PostprocessSettings):
    network: Literal["fusion", "pyramid", "savil", "student"] = "fusion"
    encoders: dict[EncoderName, EncoderSpec] = Field(default_factory=dict)
    train_encoders: bool = False  # then their weights travel with the head's
    decoder: DecoderSpec | None = None
    prompts: tuple[Prompt, ...] | None = Field(None, min_length=1, max_length=MOST_PROMPTS)
    # Channels at strides 4, 8, 16 and so on. pyramid: its one width.
    widths: tuple[Annotated[int, Field(ge=16, multiple_of=8)], ...] = Field(
        (64, 96, 128, 128, 128), min_length=1
    )
    granularity: Literal["word", "line"] = "word"
    kernels: int = Field(6, ge=1, le=16)
    size: int | None = Field(
        None, gt=0, le=4096, multiple_of=SIZE_STEP
    )  # squash photos to a square
    megapixels: float = Field(0.93, gt=0, le=64)  # otherwise larger photos are scaled down to this,
    max_zoom: float = Field(2, ge=1)  # and smaller ones up, by this at most
    tile_zoom: float = Field(1, ge=0, le=2)  # the closest look at a large photo; 0 for no tiles

    @field_validator("encoders", mode="before")
    @classmethod
    def _without_nulls(cls, encoders: object) -> object:
        """`encoders.sam: null` leaves one out."""
        if isinstance(encoders, dict):
            return {name: spec for name, spec in encoders.items() if spec is not None}
        return encoders

    @field_validator("prompts", mode="before")
    @classmethod
    def _one_or_many(cls, prompts: object) -> object:
        return [prompts] if isinstance(prompts, str) else prompts

    @model_validator(mode="after")
    def _buildable(self) -> Self:
        specs = self.encoders.values()
        if self.network != "savil" and (self.prompts or self.decoder):
            raise ValueError("only SAViL-Det takes prompts and a decoder; use savil-det-frozen")
        if self.network == "student":
            if specs or len(self.widths) != 4:
                raise ValueError("a student has no encoders, and four widths")
            return self
        if self.network == "pyramid" and (not self.size or self.size % 128):
            raise ValueError("the pyramid needs a size that is a multiple of 128")
        if all(spec.kind == "handcrafted" for spec in specs):
            raise ValueError("it needs at least one pretrained encoder")
        first = next(iter(specs))
        fine = first.kind == "convnext" and 1 in first.stages and not first.size
        if self.network == "fusion" and not fine:
            raise ValueError("fusion's first encoder must be a convnext with stage 1 and no size")
        if self.network == "savil":
            self._check_savil(first)
        return self

    def _check_savil(self, clip: EncoderSpec) -> None:
        whole = clip.kind == "open_clip" and set(clip.stages) == {1, 2, 3, 4} and not clip.size
        if len(self.encoders) > 1 or not whole:
            raise ValueError("savil needs one open_clip ResNet with stages 1 to 4 and no size")
        if not (self.decoder and self.prompts and len(self.widths) == 3):
            raise ValueError("savil needs a decoder, prompts and three widths")
        if self.widths[-1] % self.decoder.heads:
            raise ValueError("the last width must be a multiple of decoder.heads")

    @property
    def scripts(self) -> tuple[str, ...]:
        return SCRIPTS if self.network == "savil" else ()

    @property
    def frozen(self) -> dict[str, EncoderSpec]:
        """The encoders that run before the head. With none, the head takes the photo itself."""
        return {} if self.train_encoders else self.encoders

    @property
    def pretrained(self) -> dict[str, EncoderSpec]:
        return {name: spec for name, spec in self.frozen.items() if spec.model}

    @property
    def smallest_ratio(self) -> float:
        return 0.4 if self.granularity == "word" else 0.7

    def input_size(self, width: int, height: int) -> tuple[int, int]:
        """A function of the photo alone: padding to a batch's size would change its result."""
        if self.size:
            return self.size, self.size
        zoom = min(math.sqrt(self.megapixels * 1e6 / (width * height)), self.max_zoom)
        longest = int(self.megapixels * 1e6 / SIZE_STEP**2) + 1
        columns, rows = (
            min(max(round(side * zoom / SIZE_STEP), 1), longest) for side in (width, height)
        )
        return columns * SIZE_STEP, rows * SIZE_STEP
