"""A detector maps photos to polygons."""

from collections.abc import Sequence

import torch
from torch import Tensor, nn

from sightread.arrays import Array, Pixels
from sightread.detection.decoding import Detection, decode
from sightread.detection.spec import DetectorSpec
from sightread.encoders.ensemble import Ensemble, Features, as_batch, as_maps
from sightread.images import resized


def network_input(photo: Pixels, spec: DetectorSpec) -> Pixels:
    return resized(photo, spec.input_size(photo.shape[1], photo.shape[0]))


class Detector:
    """With no `encoders` of its own, it must be given each photo's features."""

    def __init__(self, encoders: Ensemble | None, head: nn.Module, spec: DetectorSpec) -> None:
        self.encoders, self.head, self.spec = encoders, head, spec
        self.device = next(head.parameters()).device

    def detect(
        self, photos: Sequence[Pixels], features: Sequence[Features] | None = None
    ) -> list[list[Detection]]:
        maps = (
            as_maps([features[index]], list(self.spec.encoders), self.device)
            if features
            else self.maps(photo)
            for index, photo in enumerate(photos)
        )
        return [
            decode(self.kernels(own), self.spec, (photo.shape[1], photo.shape[0]))
            for photo, own in zip(photos, maps, strict=True)
        ]

    def maps(self, photo: Pixels) -> list[Tensor]:
        assert self.encoders
        return list(self.encoders(as_batch([network_input(photo, self.spec)], self.device)))

    @torch.inference_mode()
    def kernels(self, maps: Sequence[Tensor]) -> Array:
        """K × H × W probabilities of one photo, smallest kernel first."""
        logits: Tensor = self.head(maps)
        return logits[0].float().sigmoid().contiguous().cpu().numpy()
