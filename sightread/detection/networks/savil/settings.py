"""Settings of SAViL-Det."""

from collections.abc import Sequence
from typing import TYPE_CHECKING, Annotated, Literal, Self

from pydantic import Field, StringConstraints, field_validator, model_validator

from sightread.core.settings import Settings
from sightread.detection.networks.head_settings import HeadSettings
from sightread.text.writing_systems import MLT_SCRIPTS, Script

if TYPE_CHECKING:
    from torch import nn

    from sightread.encoders.base import Level

Prompt = Annotated[str, StringConstraints(strip_whitespace=True, min_length=1)]
MOST_PROMPTS = 16


class DecoderSettings(Settings):
    """The cross-modal decoder, which runs at stride 16."""

    layers: int = Field(3, ge=1, le=12)
    heads: int = Field(8, ge=1)
    feedforward: int = Field(1024, ge=16)
    window: int = Field(32, ge=2)  # the side of the squares within which cells attend
    text_input: bool = True
    detail: bool = True  # add the finer maps to its output; the paper only upsamples it


class SavilSettings(HeadSettings):
    preset = "savil-det-frozen"
    network: Literal["savil"] = "savil"
    decoder: DecoderSettings
    prompts: tuple[Prompt, ...] = Field(min_length=1, max_length=MOST_PROMPTS)
    script_names: tuple[Script, ...] = Field(MLT_SCRIPTS, min_length=1)  # that it chooses among
    # The paper's pyramid upsamples and concatenates. Downsampling and adding costs far less.
    pyramid: Literal["add", "concatenate"] = "add"
    # Training also draws other wordings, and kernels see how a prompt differs from a plain one.
    free_prompts: bool = True

    @field_validator("prompts", mode="before")
    @classmethod
    def _one_or_many(cls, prompts: object) -> object:
        return [prompts] if isinstance(prompts, str) else prompts

    @model_validator(mode="after")
    def _fits_clip(self) -> Self:
        clip, *others = self.encoders.values()
        if others or clip.kind != "open_clip" or set(clip.stages) != {1, 2, 3, 4} or clip.size:
            raise ValueError("savil needs one open_clip ResNet with stages 1 to 4 and no size")
        if self.pyramid == "concatenate" and self.decoder.detail:
            raise ValueError("the pyramid that concatenates has no maps for decoder.detail")
        if len(self.widths) != 3:
            raise ValueError("savil needs three widths")
        if self.widths[-1] % self.decoder.heads:
            raise ValueError("the last width must be a multiple of decoder.heads")
        return self

    @property
    def scripts(self) -> tuple[str, ...]:
        return self.script_names

    def build_head(self, levels: Sequence["Level"]) -> "nn.Module":
        from sightread.detection.networks.savil.network import Savil

        return Savil(levels, self)
