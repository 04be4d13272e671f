"""A detector's network in PyTorch: any frozen encoders, then the head."""

from collections.abc import Sequence
from functools import cached_property
from itertools import islice

import torch
from torch import Tensor

from sightread.config.models import head_files
from sightread.config.schema import Config
from sightread.core.arrays import Array, Features, Pixels
from sightread.detection.networks.heads import load_head, probabilities
from sightread.encoders.ensemble import Ensemble, as_batch, as_maps
from sightread.models.devices import choose_device, inference_precision, placed


def encode_views(encoders: Ensemble, photos: Sequence[Sequence[Pixels]]) -> list[Features]:
    """For a detector elsewhere: the maps of each photo's `global_inputs`, view after view."""
    found = iter(encoders.features([view for views in photos for view in views]))
    grouped = (list(islice(found, len(views))) for views in photos)
    return [
        {name: [level for view in views for level in view[name]] for name in encoders.names}
        for views in grouped
    ]


class TorchNetwork:
    def __init__(self, config: Config, device: str, with_encoders: bool = True) -> None:
        self.config, self.spec, self.device = config, config.detector.spec, choose_device(device)
        self.head = placed(load_head(self.spec, *head_files(config)), self.device).eval()
        self.photos_at_once = 8 if self.device.type == "cuda" else 1  # a CPU gains nothing by more
        if with_encoders:
            _ = self.encoders

    @cached_property
    def encoders(self) -> Ensemble:
        """Where they run elsewhere, only tiles need them: their features would be gigabytes."""
        return Ensemble(self.spec.frozen, self.device, self.config.precision, self.config.compile)

    def maps(self, views: Sequence[Pixels]) -> list[Tensor]:
        return self.encoders(as_batch(views, self.device))

    @torch.inference_mode()
    def predict(self, views: Sequence[Pixels], features: Sequence[Features] = ()) -> Array:
        maps = as_maps(features, self.spec.frozen, self.device) if features else self.maps(views)
        with inference_precision(self.device, self.config.precision):
            return probabilities(self.head(maps))
