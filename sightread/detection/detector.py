"""Finds the text in photos: runs a network at each scale, and merges what the scales found."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from itertools import islice

import numpy as np

from sightread.core.arrays import Array, Features, Pixels
from sightread.detection.base import Network
from sightread.detection.merging import with_large_text, with_small_text
from sightread.detection.postprocessing import Detection, decode, score_maps
from sightread.detection.scales import CoarseScale, global_inputs, overview_zoom, tile_zooms
from sightread.detection.settings import DetectorSettings
from sightread.detection.tiling import Scale, detect_in_tiles


def _of_input(features: Features, index: int, inputs: int) -> Features:
    """One input's part of the feature maps of a photo's `global_inputs`."""
    return {
        name: maps[index * len(maps) // inputs : (index + 1) * len(maps) // inputs]
        for name, maps in features.items()
    }


class Detector:
    def __init__(self, network: Network, settings: DetectorSettings) -> None:
        self.network, self.settings = network, settings

    def detect(
        self, photos: Sequence[Pixels], features: Sequence[Features] | None = None
    ) -> list[list[Detection]]:
        """Each photo's detections. Photos of one input size share a forward pass.

        Where the encoders run elsewhere, `features` holds those of each photo's `global_inputs`.
        """
        alike = defaultdict(list)
        for index, photo in enumerate(photos):
            size = self.settings.input_size(photo.shape[1], photo.shape[0])
            coarse = CoarseScale.of(photo, self.settings)
            alike[size, coarse and coarse.size].append(index)
        found, predict, step = {}, self.network.predict, self.network.batch_size
        for (_, coarse_size), indices in alike.items():
            count = 2 if coarse_size else 1
            for start in range(0, len(indices), step):
                some = indices[start : start + step]
                if features:
                    given = ([_of_input(features[i], n, count) for i in some] for n in range(count))
                    maps = [predict((), scale) for scale in given]
                else:
                    inputs = [global_inputs(photos[index], self.settings) for index in some]
                    maps = [predict(scale) for scale in zip(*inputs, strict=True)]
                for index, *kernels in zip(some, *maps, strict=True):
                    found[index] = self._at_all_scales(photos[index], *kernels)
        return [found[index] for index in range(len(photos))]

    def _at_all_scales(
        self, photo: Pixels, overview: Array, coarse_maps: Array | None = None
    ) -> list[Detection]:
        """Decode the maps of the global inputs, then add the small text that tiles show."""
        settings, (height, width) = self.settings, photo.shape[:2]
        words = decode(overview, settings, (width, height))
        scale = Scale(overview_zoom(photo, settings), score_maps(overview, settings)[0], words)
        if coarse_maps is not None and (coarse := CoarseScale.of(photo, settings)):
            factor = np.divide((width, height), coarse.shrunk)
            large = decode(coarse_maps, settings, tuple(factor * coarse.size))
            large = [word.moved(-factor * coarse.borders[0]) for word in large]
            words = with_large_text(words, large, scale.zoom, width * height)
        for zoom in tile_zooms(photo, settings):
            finer = detect_in_tiles(photo, zoom, scale, words, settings, self._predict)
            words, scale = with_small_text(words, finer.detections, scale.zoom), finer
        return [word for word in words if word.wanted]

    def _predict(self, tiles: Iterable[Pixels]) -> Iterator[Array]:
        tiles = iter(tiles)
        while some := list(islice(tiles, self.network.batch_size)):
            yield from self.network.predict(some)
