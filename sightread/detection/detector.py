"""A detector maps photos to polygons."""

from collections import defaultdict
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
        self.photos_at_once = 8 if self.device.type == "cuda" else 1  # a CPU gains nothing by more

    def detect(
        self, photos: Sequence[Pixels], features: Sequence[Features] | None = None
    ) -> list[list[Detection]]:
        inputs = [] if features else [network_input(photo, self.spec) for photo in photos]
        alike = defaultdict(list)
        for index, photo in enumerate(photos):
            alike[self.spec.input_size(photo.shape[1], photo.shape[0])].append(index)
        found = {}
        for indices in alike.values():
            for start in range(0, len(indices), self.photos_at_once):
                some = indices[start : start + self.photos_at_once]
                if features:
                    maps = as_maps(
                        [features[index] for index in some], list(self.spec.encoders), self.device
                    )
                else:
                    maps = self.maps([inputs[index] for index in some])
                for index, kernels in zip(some, self.kernels(maps), strict=True):
                    found[index] = decode(
                        kernels, self.spec, (photos[index].shape[1], photos[index].shape[0])
                    )
        return [found[index] for index in range(len(photos))]

    def maps(self, inputs: Sequence[Pixels]) -> list[Tensor]:
        assert self.encoders
        return self.encoders(as_batch(inputs, self.device))

    @torch.inference_mode()
    def kernels(self, maps: Sequence[Tensor]) -> Array:
        """B × K × H × W probabilities, smallest kernel first."""
        return self.head(maps).float().sigmoid().contiguous().cpu().numpy()
