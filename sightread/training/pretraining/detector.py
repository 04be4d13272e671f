"""Crops of real and synthetic photos for the detector."""

from collections import deque
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import torch
from safetensors.torch import load_file
from torch import Tensor, nn
from torch.utils.data import IterableDataset

from sightread.config.loading import INLETS_FILE
from sightread.config.schema import Config
from sightread.config.training import DetectorSchedule
from sightread.core.rng import Rng
from sightread.datasets.scenes import Scene
from sightread.detection.settings import OUTPUT_STRIDE
from sightread.models.tensors import weights_file
from sightread.synth import composition
from sightread.synth.materials import Materials
from sightread.training.augmentation.colour import jitter_colours
from sightread.training.augmentation.cropping import random_square
from sightread.training.pretraining.loaders import loader
from sightread.training.process_group import ProcessGroup
from sightread.training.targets import targets, with_scripts
from sightread.training.tasks.base import Export
from sightread.training.tasks.detector import DetectorTask
from sightread.training.views import Views

POOL = 300  # synthetic scenes are slow to make, so each process keeps some and views them anew
VIEWS_PER_SCENE = 8
WITNESS = "outlet.2.bias"  # of the old head, stored with the new inlets
ECHO_DELAY = 20  # batches


@dataclass
class DetectorCrops(IterableDataset[tuple[Tensor, Tensor]]):
    """Yields size × size × 3 pixels with their `targets`. Each real set is drawn by its share."""

    real: Sequence[tuple[Sequence[Scene], float]]
    materials: Materials
    size: int
    scripts: Sequence[str] = ()
    echoes: int = 0  # further uses of each batch, which cost no encoding

    def __iter__(self) -> Iterator[tuple[Tensor, Tensor]]:
        rng, pool = Rng(torch.initial_seed()), list[Scene]()
        sets = [*(scenes for scenes, _ in self.real), pool]
        shares = [share for _, share in self.real]
        while True:
            scenes = rng.choices(sets, [*shares, 1 - sum(shares)])[0]
            crop = (
                self._synthetic(pool, rng)
                if scenes is pool
                else self._real(rng.choice(scenes), rng)
            )
            maps = targets(crop.labels, self.size, self.size, OUTPUT_STRIDE)
            maps = with_scripts(maps, crop.labels, self.scripts)
            yield torch.from_numpy(crop.photo), torch.from_numpy(maps)

    def _synthetic(self, pool: list[Scene], rng: Rng) -> Scene:
        if not pool or rng.chance((1 + self.echoes) / VIEWS_PER_SCENE):
            pool.append(composition.scene(self.materials, self.size, self.size, rng))
            del pool[:-POOL]
        zoom = rng.scale(0.85, 1.5) if rng.chance(0.8) else rng.scale(1.5, 3)
        return random_square(rng.choice(pool), self.size, zoom, rng)

    def _real(self, scene: Scene, rng: Rng) -> Scene:
        fill = max(self.size / min(scene.photo.shape[:2]) * 0.8, 1)
        crop = random_square(
            scene,
            self.size,
            fill * (rng.scale(0.7, 1.7) if rng.chance(0.8) else rng.scale(1.5, 4 / fill**0.5)),
            rng,
        )
        if not rng.chance(0.15):
            return crop
        builder = composition.SceneBuilder(
            crop, self.materials, rng
        )  # curved text, in real surroundings
        builder.add_sign(rng.scale(10, 60))
        return Scene(builder.photo, builder.labels)


class WidenedTask(DetectorTask):
    """A trained head with more encoders. Only their inlets learn, and they start at zero."""

    def __init__(
        self, views: Views, config: Config, schedule: DetectorSchedule, process_group: ProcessGroup
    ) -> None:
        blank = config.replace(detector=config.detector.replace(weights=None))
        super().__init__(views, blank, schedule, process_group)
        trained = load_file(config.detector.weight_files()[0])
        self.new = self.head.load_state_dict(trained, strict=False).missing_keys
        for name, weight in self.head.named_parameters():
            weight.requires_grad_(name in self.new)
            if name in self.new and name.endswith(("1.weight", "1.bias")):  # after the inlet's norm
                nn.init.zeros_(weight)

    def export(self) -> Export:
        inlets = weights_file(self.head, self.spec, [*self.new, WITNESS])
        return Export({INLETS_FILE: inlets}, {"detector.inlets": INLETS_FILE})


def detector_steps(
    task: DetectorTask, crops: DetectorCrops, processes: int
) -> Iterator[Iterable[Tensor]]:
    @torch.compile(dynamic=False)
    def jittered(photos: Tensor) -> Tensor:
        colours = jitter_colours(photos.permute(0, 3, 1, 2) / 255, invert=0.04)
        return colours.contiguous(memory_format=torch.channels_last)

    assert task.encoders
    loss_on = torch.compile(task.loss_on, disable=task.process_group.device.type != "cuda")
    kept = deque[Any](maxlen=ECHO_DELAY * crops.echoes + 1)
    for batch in loader(crops, task.schedule.batch, processes):
        photos, maps = (part.to(task.process_group.device, non_blocking=True) for part in batch)
        kept.appendleft((task.encoders(jittered(photos)), maps))
        for encoded in list(kept)[::ECHO_DELAY]:
            yield [loss_on(*encoded) / len(photos)]
