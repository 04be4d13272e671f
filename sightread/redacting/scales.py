"""Detect text at every scale, and keep all that any scale finds."""

from collections.abc import Sequence

from sightread.core.arrays import Features, Pixels
from sightread.detection.detector import Detector
from sightread.detection.postprocessing import Detection, decode, score_maps
from sightread.detection.scales import overview_of, overview_zoom, tile_zooms
from sightread.detection.settings import SIZE_STEP
from sightread.detection.tiling import Scale, detect_in_tiles
from sightread.imaging.loading import resized

SHRINKAGES = (2, 4, 8)  # of the overview, for larger text
LEAST_SIDE = 2 * SIZE_STEP
STRICTER = 0.15  # the other scales' thresholds, above the overview's


class UnmergedDetector(Detector):
    """Gives a word once for each scale that finds it.

    Merging would choose one outline, and at low thresholds often a fragment. A detector with a
    fixed size, or whose encoders run elsewhere, has no other scales and detects as usual.
    """

    def detect(
        self, photos: Sequence[Pixels], features: Sequence[Features] | None = None
    ) -> list[list[Detection]]:
        if features or self.settings.size:
            return super().detect(photos, features)
        return [[word for word in self._unmerged(photo) if word.wanted] for photo in photos]

    def _unmerged(self, photo: Pixels) -> list[Detection]:
        settings, (height, width) = self.settings, photo.shape[:2]
        stricter = settings.replace(
            **{
                key: min(getattr(settings, key) + STRICTER, 0.99)
                for key in ("seed_threshold", "kernel_threshold")
            }
        )
        (maps,) = self.network.predict([overview := overview_of(photo, settings)])
        words = decode(maps, settings, (width, height))
        scale = Scale(overview_zoom(photo, settings), score_maps(maps, settings)[0], words)
        for zoom in tile_zooms(photo, settings):
            scale = detect_in_tiles(photo, zoom, scale, words, stricter, self._predict)
            words = words + scale.detections
        for shrinkage in SHRINKAGES:
            columns, rows = (
                max(round(side / shrinkage / SIZE_STEP) * SIZE_STEP, LEAST_SIDE)
                for side in overview.shape[1::-1]
            )
            (maps,) = self.network.predict([resized(overview, (columns, rows))])
            words = words + decode(maps, stricter, (width, height))
        return words
