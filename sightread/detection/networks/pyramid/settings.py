"""Settings of MEVL-STP's head."""

from collections.abc import Sequence
from typing import TYPE_CHECKING, Literal, Self

from pydantic import model_validator

from sightread.detection.networks.head_settings import HeadSettings
from sightread.detection.settings import OUTPUT_STRIDE

if TYPE_CHECKING:
    from torch import nn

    from sightread.encoders.base import Level


class PyramidSettings(HeadSettings):
    """It has one width, the first of `widths`."""

    preset = "mevl-stp"
    network: Literal["pyramid"] = "pyramid"

    @model_validator(mode="after")
    def _has_a_size(self) -> Self:
        if not self.size or self.size % 128:
            raise ValueError("the pyramid needs a size that is a multiple of 128")
        return self

    def build_head(self, levels: Sequence["Level"]) -> "nn.Module":
        from sightread.detection.networks.pyramid.network import Pyramid

        assert self.size
        return Pyramid(levels, self.widths[0], self.kernels, self.size // OUTPUT_STRIDE)
