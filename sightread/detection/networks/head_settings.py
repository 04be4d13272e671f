"""Settings of the architectures that are a PyTorch head over pretrained encoders."""

from abc import abstractmethod
from collections.abc import Sequence
from typing import TYPE_CHECKING, Self

from pydantic import model_validator

from sightread.core.settings import Precision
from sightread.detection.base import Network
from sightread.detection.settings import DetectorSettings

if TYPE_CHECKING:
    from torch import nn

    from sightread.encoders.base import Level


class HeadSettings(DetectorSettings):
    @model_validator(mode="after")
    def _has_a_pretrained_encoder(self) -> Self:
        if not any(encoder.model for encoder in self.encoders.values()):
            raise ValueError("it needs at least one pretrained encoder")
        return self

    @abstractmethod
    def build_head(self, levels: Sequence["Level"]) -> "nn.Module":
        """A head with random weights, from one map for each level to logits at stride 2."""

    def load(
        self, device: str, precision: Precision, compiled: bool = False, with_encoders: bool = True
    ) -> Network:
        from sightread.detection.networks.torch_network import TorchNetwork

        return TorchNetwork(self, device, precision, compiled, with_encoders)
