"""The detector's samples: views of labelled photos and of synthetic scenes."""

from collections.abc import Callable
from typing import Generic, TypeVar

from sightread.config.schema import Config
from sightread.config.training import DetectorSchedule
from sightread.core.rng import Rng
from sightread.datasets.labelled import LabelledPhoto
from sightread.datasets.scenes import Scene
from sightread.synth import composition
from sightread.training.augmentation.cropping import random_square
from sightread.training.sources.base import (
    Source,
    TrainingData,
    from_others,
    load_materials,
    shuffled,
)
from sightread.training.views import View, jittered, make_view, view_of

# A scene or an echo comes back after so many steps, at the same place in the batch. So it meets
# the same worker, and the same loading process if their number divides this.
LAP = 16
SYNTHETIC = "synthetic"  # the image name of a synthetic view
Kept = TypeVar("Kept")


class _Latest(Generic[Kept]):
    """Caches one value for each place of each step in a lap."""

    def __init__(self) -> None:
        self.kept: dict[int, tuple[int, Kept]] = {}

    def get(self, slot: int, version: int, make: Callable[[], Kept]) -> Kept:
        if slot not in self.kept or self.kept[slot][0] != version:
            self.kept[slot] = version, make()
        return self.kept[slot][1]


class SceneSource(Source[View]):
    def __init__(self, data: TrainingData, config: Config, schedule: DetectorSchedule) -> None:
        self.data, self.config, self.schedule = data, config, schedule
        self.seed, self.size = config.training.seed, config.detector.size or config.training.crop
        if schedule.synthetic_share or schedule.augmentation == "strong":
            self.materials = load_materials(config)
        self.scenes, self.echoed = _Latest[Scene](), _Latest[View]()

    def __getitem__(self, number: int) -> View:
        lap, slot = divmod(number, LAP * self.schedule.batch)
        if not self.schedule.echoes:
            return self._view(lap, slot)
        lap //= 1 + self.schedule.echoes
        return self.echoed.get(slot, lap, lambda: self._view(lap, slot))

    def _view(self, lap: int, slot: int) -> View:
        schedule, number = self.schedule, lap * LAP * self.schedule.batch + slot
        version = (lap + slot) // schedule.reuse  # slots take turns to draw a new scene
        lasting, rng = Rng(f"{self.seed}/scene/{slot}/{version}"), Rng(f"{self.seed}/{number}")
        if lasting.chance(schedule.synthetic_share):
            scene = self.scenes.get(slot, version, lambda: self.synthetic_scene(lasting))
            return view_of(jittered(self.synthetic_crop(scene, rng), rng), SYNTHETIC, number)
        if photo := from_others(self.data.others, schedule.synthetic_share, rng):
            return self._real(photo, number, rng)
        index, epoch = shuffled(self.seed, number, self.data.views.training_count)
        if schedule.augmentation == "mild":
            return self.data.views.training(index, epoch)
        return self._real(self.data.live.training_photos[index], number, rng)

    def _real(self, photo: LabelledPhoto, number: int, rng: Rng) -> View:
        if self.schedule.augmentation == "mild":
            return make_view(photo, number + 1, self.config)
        return view_of(jittered(self.strong_crop(photo.load(), rng), rng), photo.name, number)

    def synthetic_scene(self, rng: Rng) -> Scene:
        return composition.scene(self.materials, self.size, self.size, rng)

    def synthetic_crop(self, scene: Scene, rng: Rng) -> Scene:
        zoom = rng.scale(0.85, 1.5) if rng.chance(0.8) else rng.scale(1.5, 3)
        return random_square(scene, self.size, zoom, rng)

    def strong_crop(self, scene: Scene, rng: Rng) -> Scene:
        """A crop at a wide range of zooms. Some get a synthetic sign in their real surroundings."""
        fill = max(self.size / min(scene.photo.shape[:2]) * 0.8, 1)
        zoom = rng.scale(0.7, 1.7) if rng.chance(0.8) else rng.scale(1.5, 4 / fill**0.5)
        crop = random_square(scene, self.size, fill * zoom, rng)
        if not rng.chance(0.15):
            return crop
        builder = composition.SceneBuilder(crop, self.materials, rng)
        builder.add_sign(rng.scale(10, 60))
        return Scene(builder.photo, builder.labels)
