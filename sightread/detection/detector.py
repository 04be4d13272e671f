"""A detector maps photos to polygons."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from itertools import islice
from typing import Protocol

import numpy as np

from sightread.core.arrays import Array, Features, Pixels
from sightread.detection.merging import with_large_text, with_small_text
from sightread.detection.postprocessing import Detection, decode, score_maps
from sightread.detection.scales import CoarseScale, global_inputs, overview_zoom, tile_zooms
from sightread.detection.settings import DetectorSpec
from sightread.detection.tiling import Look, look_closer


class Network(Protocol):
    photos_at_once: int

    def predict(self, views: Sequence[Pixels], features: Sequence[Features] = ()) -> Array:
        """Equally sized views, or else their `features`, to B × maps × H/2 × W/2 probabilities."""
        ...


def _of_view(features: Features, view: int, views: int) -> Features:
    return {
        name: maps[view * len(maps) // views : (view + 1) * len(maps) // views]
        for name, maps in features.items()
    }


class Detector:
    def __init__(self, network: Network, spec: DetectorSpec) -> None:
        self.network, self.spec = network, spec

    def detect(
        self, photos: Sequence[Pixels], features: Sequence[Features] | None = None
    ) -> list[list[Detection]]:
        """`features` are what `encode_views` made of each photo, where encoders run elsewhere."""
        alike = defaultdict(list)
        for index, photo in enumerate(photos):
            size = self.spec.input_size(photo.shape[1], photo.shape[0])
            distant = CoarseScale.of(photo, self.spec)
            alike[size, distant and distant.size].append(index)
        found, predict, step = {}, self.network.predict, self.network.photos_at_once
        for (_, distant_size), indices in alike.items():
            views = 2 if distant_size else 1
            for start in range(0, len(indices), step):
                some = indices[start : start + step]
                if features:
                    given = ([_of_view(features[i], v, views) for i in some] for v in range(views))
                    maps = [predict((), view) for view in given]
                else:
                    inputs = [global_inputs(photos[index], self.spec) for index in some]
                    maps = [predict(view) for view in zip(*inputs, strict=True)]
                for index, *kernels in zip(some, *maps, strict=True):
                    found[index] = self._words(photos[index], *kernels)
        return [found[index] for index in range(len(photos))]

    def _words(self, photo: Pixels, overview: Array, afar: Array | None = None) -> list[Detection]:
        """From the kernels of the whole views, and of whatever tiles they call for."""
        height, width = photo.shape[:2]
        words = decode(overview, self.spec, (width, height))
        look = Look(overview_zoom(photo, self.spec), score_maps(overview, self.spec)[0], words)
        if afar is not None and (distant := CoarseScale.of(photo, self.spec)):
            scale = np.divide((width, height), distant.shrunk)
            seen = decode(afar, self.spec, tuple(scale * distant.size))
            seen = [word.moved(-scale * distant.borders[0]) for word in seen]
            words = with_large_text(words, seen, look.zoom, width * height)
        for zoom in tile_zooms(photo, self.spec):
            before, look = look, look_closer(photo, zoom, look, words, self.spec, self._predict)
            words = with_small_text(words, look.detections, before.zoom)
        return [word for word in words if word.wanted]

    def _predict(self, tiles: Iterable[Pixels]) -> Iterator[Array]:
        tiles = iter(tiles)
        while some := list(islice(tiles, self.network.photos_at_once)):
            yield from self.network.predict(some)
