"""A detector maps photos to polygons."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from functools import cached_property
from itertools import islice

import numpy as np
import torch
from torch import Tensor, nn

from sightread.arrays import Array, Pixels
from sightread.detection.decoding import Detection, decode
from sightread.detection.merging import with_large_text, with_small_text
from sightread.detection.spec import DetectorSpec
from sightread.detection.tiling import Look, look_closer
from sightread.detection.views import DistantView, overview_zoom, tile_zooms, whole_views
from sightread.detection.views import network_input as network_input
from sightread.encoders.ensemble import Ensemble, Features, as_batch, as_maps


def encode_views(encoders: Ensemble, photos: Sequence[Sequence[Pixels]]) -> list[Features]:
    """For a detector elsewhere: the maps of each photo's `whole_views`, view after view."""
    found = iter(encoders.features([view for views in photos for view in views]))
    grouped = (list(islice(found, len(views))) for views in photos)
    return [
        {name: [level for view in views for level in view[name]] for name in encoders.names}
        for views in grouped
    ]


def _of_view(features: Features, view: int, views: int) -> Features:
    return {
        name: maps[view * len(maps) // views : (view + 1) * len(maps) // views]
        for name, maps in features.items()
    }


class Detector:
    """With no `encoders` of its own, it must be given what `encode_views` makes of each photo."""

    def __init__(self, encoders: Ensemble | None, head: nn.Module, spec: DetectorSpec) -> None:
        self.encoders, self.head, self.spec = encoders, head, spec
        self.device = next(head.parameters()).device
        self.photos_at_once = 8 if self.device.type == "cuda" else 1  # a CPU gains nothing by more

    def detect(
        self, photos: Sequence[Pixels], features: Sequence[Features] | None = None
    ) -> list[list[Detection]]:
        alike = defaultdict(list)
        for index, photo in enumerate(photos):
            size = self.spec.input_size(photo.shape[1], photo.shape[0])
            distant = DistantView.of(photo, self.spec)
            alike[size, distant and distant.size].append(index)
        found = {}
        for (_, distant_size), indices in alike.items():
            views = 2 if distant_size else 1
            for start in range(0, len(indices), self.photos_at_once):
                some = indices[start : start + self.photos_at_once]
                if features:
                    names = list(self.spec.encoders)
                    given = ([_of_view(features[i], v, views) for i in some] for v in range(views))
                    maps = (as_maps(view, names, self.device) for view in given)
                else:
                    inputs = [whole_views(photos[index], self.spec) for index in some]
                    maps = (self.maps(view) for view in zip(*inputs, strict=True))
                for index, *kernels in zip(some, *map(self.kernels, maps), strict=True):
                    found[index] = self._words(photos[index], *kernels)
        return [found[index] for index in range(len(photos))]

    def _words(self, photo: Pixels, overview: Array, afar: Array | None = None) -> list[Detection]:
        """From the kernels of the whole views, and of whatever tiles they call for."""
        height, width = photo.shape[:2]
        words = decode(overview, self.spec, (width, height))
        look = Look(overview_zoom(photo, self.spec), overview[-1], words)
        if afar is not None and (distant := DistantView.of(photo, self.spec)):
            scale = np.divide((width, height), distant.shrunk)
            seen = decode(afar, self.spec, tuple(scale * distant.size))
            seen = [word.moved(-scale * distant.borders[0]) for word in seen]
            words = with_large_text(words, seen, look.zoom, width * height)
        for zoom in tile_zooms(photo, self.spec):
            before, look = look, look_closer(photo, zoom, look, words, self.spec, self._predict)
            words = with_small_text(words, look.detections, before.zoom)
        return words

    def _predict(self, tiles: Iterable[Pixels]) -> Iterator[Array]:
        tiles = iter(tiles)
        while some := list(islice(tiles, self.photos_at_once)):
            yield from self.kernels(self.maps(some))

    @cached_property
    def _tile_encoders(self) -> Ensemble:
        """Which tiles are needed is known only here, and their features would be gigabytes."""
        return Ensemble(self.spec.encoders, self.device)

    def maps(self, inputs: Sequence[Pixels]) -> list[Tensor]:
        return (self.encoders or self._tile_encoders)(as_batch(inputs, self.device))

    @torch.inference_mode()
    def kernels(self, maps: Sequence[Tensor]) -> Array:
        """B × K × H × W probabilities, smallest kernel first."""
        return self.head(maps).float().sigmoid().contiguous().cpu().numpy()
