"""Runs a detector's network in PyTorch: any frozen encoders, then the head."""

from collections.abc import Sequence
from functools import cached_property

import torch

from sightread.core.arrays import Array, Features, Pixels
from sightread.core.settings import Precision
from sightread.detection.networks.head_settings import HeadSettings
from sightread.detection.networks.heads import load_head, probabilities
from sightread.encoders.ensemble import Ensemble, as_batch, as_maps
from sightread.models.devices import choose_device, inference_precision, placed


class TorchNetwork:
    def __init__(
        self,
        settings: HeadSettings,
        device: str,
        precision: Precision,
        compiled: bool = False,
        with_encoders: bool = True,
    ) -> None:
        self.settings, self.device = settings, choose_device(device)
        self.precision, self.compiled = precision, compiled
        files, loaded = settings.weight_files(), self.encoders.members if with_encoders else ()
        self.head = placed(load_head(settings, *files, loaded=loaded), self.device).eval()
        self.batch_size = 8 if self.device.type == "cuda" else 1  # a CPU gains nothing by more

    @cached_property
    def encoders(self) -> Ensemble:
        """Loaded on first use.

        Where encoders have actors of their own, only tiles need these: sending the features of
        tiles would take gigabytes.
        """
        return Ensemble(self.settings.frozen, self.device, self.precision, self.compiled)

    def features(self, pixels: Pixels) -> Features:
        return self.encoders.features([pixels])[0]

    @torch.inference_mode()
    def predict(self, inputs: Sequence[Pixels], features: Sequence[Features] = ()) -> Array:
        if features:
            maps = as_maps(features, self.settings.frozen, self.device)
        else:
            maps = self.encoders(as_batch(inputs, self.device))
        with inference_precision(self.device, self.precision):
            return probabilities(self.head(maps))
