"""Settings of the fusion head."""

from collections.abc import Sequence
from typing import TYPE_CHECKING, Literal, Self

from pydantic import model_validator

from sightread.detection.networks.head_settings import HeadSettings

if TYPE_CHECKING:
    from torch import nn

    from sightread.encoders.base import Level


class FusionSettings(HeadSettings):
    preset = "default"
    network: Literal["fusion"] = "fusion"

    @model_validator(mode="after")
    def _starts_at_stride_4(self) -> Self:
        first = next(iter(self.encoders.values()))
        if not (first.kind == "convnext" and 1 in first.stages and not first.size):
            raise ValueError("fusion's first encoder must be a convnext with stage 1 and no size")
        return self

    def build_head(self, levels: Sequence["Level"]) -> "nn.Module":
        from sightread.detection.networks.fusion.network import Fusion

        return Fusion(levels, self.widths, self.kernels)
