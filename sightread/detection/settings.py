"""Settings that every detector has. Each architecture adds its own, in `networks/`."""

import math
from abc import abstractmethod
from pathlib import Path
from typing import Annotated, ClassVar, Literal

from pydantic import Field, field_validator, model_validator

from sightread.core.settings import Precision, Settings, without_nulls
from sightread.detection.base import Network
from sightread.encoders.settings import EncoderName, EncoderSettings
from sightread.errors import UsageError
from sightread.models.weight_files import is_onnx, locate

SIZE_STEP = 32  # an input's sides are multiples of it
OUTPUT_STRIDE = 2  # every network predicts at half the input's size
Granularity = Literal["word", "line"]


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
        """The scripts that the network names.

        If there are any, its kernels are followed by a map for the prompts and one for each script.
        """
        return ()


class DetectorSettings(PostprocessSettings):
    """A weights file stores these too, and supplies whatever a config leaves unsaid."""

    needs_torch: ClassVar[bool] = True  # otherwise its weights are an ONNX file
    preset: ClassVar[str]  # one that uses this architecture, for messages

    network: str
    weights: str | None = None
    inlets: str | None = None  # more weights, by which that head takes in more encoders
    encoders: dict[EncoderName, EncoderSettings] = Field(default_factory=dict)
    train_encoders: bool = False  # then their weights are stored with the head's
    widths: tuple[Annotated[int, Field(ge=16, multiple_of=8)], ...] = Field(
        (64, 96, 128, 128, 128), min_length=1
    )  # channels at strides 4, 8, 16 and so on
    granularity: Granularity = "word"
    kernels: int = Field(6, ge=1, le=16)
    size: int | None = Field(None, gt=0, le=4096, multiple_of=SIZE_STEP)  # squash to this square
    megapixels: float = Field(0.93, gt=0, le=64)  # otherwise larger photos are scaled down to this,
    max_zoom: float = Field(2, ge=1)  # and smaller ones up, by this at most
    tile_zoom: float = Field(1, ge=0, le=2)  # the finest scale of a large photo; 0 for no tiles

    @model_validator(mode="before")
    @classmethod
    def _without_foreign_nulls(cls, values: object) -> object:
        """Format 1 stored SAViL-Det's settings, as nulls, with every architecture."""
        if not isinstance(values, dict):
            return values
        return {
            key: value
            for key, value in values.items()
            if value is not None or key not in ("decoder", "prompts")
        }

    @field_validator("encoders", mode="before")
    @classmethod
    def _without_null_encoders(cls, encoders: object) -> object:
        """`encoders.sam: null` leaves one out."""
        return without_nulls(encoders)

    @abstractmethod
    def load(
        self, device: str, precision: Precision, compiled: bool = False, with_encoders: bool = True
    ) -> Network:
        """Build the trained network on a device."""

    def weight_files(self) -> list[Path]:
        """The weights, then any inlets. It is an error if there are none, or of another kind."""
        if self.weights is None:
            raise UsageError(
                "This config's detector has no weights. Run `sightread train detector DATA OUT` "
                "with the same --config, then use --config OUT."
            )
        if is_onnx(self.weights) == self.needs_torch:
            raise UsageError(
                f"{self.weights} holds no {self.network} network. "
                "Leave detector.network to the weights."
            )
        return [locate(name) for name in (self.weights, self.inlets) if name]

    @property
    def frozen(self) -> dict[str, EncoderSettings]:
        """The encoders that run before the head. With none, the head takes the photo itself."""
        return {} if self.train_encoders else self.encoders

    @property
    def pretrained(self) -> dict[str, EncoderSettings]:
        """The frozen encoders that have weights to load."""
        return {name: encoder for name, encoder in self.frozen.items() if encoder.model}

    @property
    def smallest_ratio(self) -> float:
        """PSENet's shrink ratio for the smallest kernel."""
        return 0.4 if self.granularity == "word" else 0.7

    def input_size(self, width: int, height: int) -> tuple[int, int]:
        """The overview's width and height.

        It depends on the photo alone, since padding to a batch's size would change its result.
        """
        if self.size:
            return self.size, self.size
        zoom = min(math.sqrt(self.megapixels * 1e6 / (width * height)), self.max_zoom)
        longest = int(self.megapixels * 1e6 / SIZE_STEP**2) + 1
        columns, rows = (
            min(max(round(side * zoom / SIZE_STEP), 1), longest) for side in (width, height)
        )
        return columns * SIZE_STEP, rows * SIZE_STEP
