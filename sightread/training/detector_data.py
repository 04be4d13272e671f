"""An endless stream of training crops for the detector, from real and synthetic photos."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import cv2
import numpy as np
import torch
from torch import Tensor
from torch.utils.data import IterableDataset

from sightread.datasets.scenes import Label, Scene
from sightread.detection.fusion import OUTPUT_STRIDE
from sightread.detection.targets import targets
from sightread.geometry.ribbons import extent
from sightread.synth import staging
from sightread.synth.dice import Dice
from sightread.synth.materials import Materials

SMALLEST_TEXT = 6  # pixels; anything thinner is don't-care
POOL = 300  # synthetic scenes are slow to make, so each worker keeps some and views them anew
VIEWS_PER_SCENE = 8


def view(scene: Scene, size: int, zoom: float, dice: Dice) -> Scene:
    """A turned, scaled and stretched square of the scene, most often around some text."""
    rows, columns = scene.photo.shape[:2]
    words = [label for label in scene.labels if label.text is not None]
    centre = np.array([dice.uniform(0, columns), dice.uniform(0, rows)])
    if words and dice.chance(0.75):
        offset = np.array([dice.uniform(-0.4, 0.4), dice.uniform(-0.4, 0.4)])
        centre = dice.choice(words).polygon.mean(axis=0) + offset * size / zoom
    reach = np.minimum(0.45 * size / zoom, (columns / 2, rows / 2))
    centre = centre.clip(reach, (columns, rows) - reach)

    degrees = dice.uniform(-100, 100) if dice.chance(0.08) else dice.gauss(0, 6) * dice.chance(0.7)
    stretch = dice.scale(0.85, 1.18)
    homography = np.eye(3)
    homography[:2, :2] = cv2.getRotationMatrix2D((0, 0), degrees, zoom)[:, :2] * (
        stretch,
        1 / stretch,
    )
    homography[:2, 2] = size / 2 - homography[:2, :2] @ centre
    on_centres = homography[:2].copy()
    on_centres[:, 2] += on_centres[:, :2] @ (0.5, 0.5) - 0.5
    photo = cv2.blur(scene.photo, (3, 3)) if zoom < 0.5 else scene.photo
    border = [dice.uniform(0, 255)] * 3
    photo = cv2.warpAffine(photo, on_centres, (size, size), borderValue=border)
    return Scene(photo, [_still_legible(label.transformed(homography)) for label in scene.labels])


def _still_legible(label: Label) -> Label:
    thickness = min(cv2.minAreaRect(label.polygon.astype(np.float32))[1])
    short = len(label.text or "") < 3 and len(label.polygon) == 4 and max(extent(label.polygon)) > 9
    return label if thickness >= SMALLEST_TEXT or short else Label(label.polygon, None)


@dataclass
class DetectorCrops(IterableDataset[tuple[Tensor, Tensor]]):
    """Yields size × size × 3 pixels with their `targets`. Each real set is drawn by its share."""

    real: Sequence[tuple[Sequence[Scene], float]]
    materials: Materials
    size: int

    def __iter__(self) -> Iterator[tuple[Tensor, Tensor]]:
        dice, pool = Dice(torch.initial_seed()), list[Scene]()
        sets = [*(scenes for scenes, _ in self.real), pool]
        shares = [share for _, share in self.real]
        while True:
            scenes = dice.choices(sets, [*shares, 1 - sum(shares)])[0]
            crop = (
                self._synthetic(pool, dice)
                if scenes is pool
                else self._real(dice.choice(scenes), dice)
            )
            maps = targets(crop.labels, self.size, self.size, OUTPUT_STRIDE)
            yield torch.from_numpy(crop.photo), torch.from_numpy(maps)

    def _synthetic(self, pool: list[Scene], dice: Dice) -> Scene:
        if not pool or dice.chance(1 / VIEWS_PER_SCENE):
            pool.append(staging.scene(self.materials, self.size, self.size, dice))
            del pool[:-POOL]
        zoom = dice.scale(0.85, 1.5) if dice.chance(0.8) else dice.scale(1.5, 3)
        return view(dice.choice(pool), self.size, zoom, dice)

    def _real(self, scene: Scene, dice: Dice) -> Scene:
        fill = max(self.size / min(scene.photo.shape[:2]) * 0.8, 1)
        crop = view(
            scene,
            self.size,
            fill * (dice.scale(0.7, 1.7) if dice.chance(0.8) else dice.scale(1.5, 4 / fill**0.5)),
            dice,
        )
        if not dice.chance(0.15):
            return crop
        stage = staging.Stage(crop, self.materials, dice)  # curved text, in real surroundings
        stage.add_sign(dice.scale(10, 60))
        return Scene(stage.photo, stage.labels)
