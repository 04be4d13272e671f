"""What a detector needs from its network."""

from collections.abc import Sequence
from typing import Protocol

from sightread.core.arrays import Array, Features, Pixels


class Network(Protocol):
    batch_size: int

    def predict(self, inputs: Sequence[Pixels], features: Sequence[Features] = ()) -> Array:
        """Map equally sized inputs, or else their `features`, to B × maps × H/2 × W/2."""
        ...

    def features(self, pixels: Pixels) -> Features:
        """The feature maps of one input, from each frozen encoder that the network has."""
        ...
