"""Fine-tune on a narrow task with the default settings, and measure what is learnt and forgotten.

The task is dot-peened serial numbers on brushed metal, in 40 drawn photos. The general photos are
the held-out tenth of ICDAR 2015's training set.

    python benchmarks/forgetting.py draw serials/
    sightread train detector serials/train out/
    python benchmarks/forgetting.py score serials/ icdar2015/train default out/
"""

import sys
from pathlib import Path

import cv2
import numpy as np
from PIL import Image, ImageDraw, ImageFont

from sightread import Spotter
from sightread.core.rng import Rng
from sightread.datasets.labelled import LabelledPhoto, open_dataset
from sightread.datasets.scenes import Label
from sightread.evaluation.scores import Score, detection
from sightread.training.splits import is_held_out

WIDTH, HEIGHT = 480, 360


def plate(rng: Rng) -> tuple[Image.Image, str]:
    """A photo with two serial numbers, and its label file."""
    noise = rng.arrays().normal(0, 45, (HEIGHT, WIDTH))
    metal = cv2.blur(noise, (25, 1)) + np.linspace(*rng.choices(range(110, 200), k=2), WIDTH)
    lines = []
    for top in (rng.randint(20, 120), rng.randint(190, 290)):
        text = "".join(rng.choices("0123456789ACFHKX", k=rng.randint(7, 9)))
        dots = Image.new("1", (6 * len(text), 11))
        ImageDraw.Draw(dots).text((0, 0), text, 1, ImageFont.load_default_imagefont())
        pitch, left, depth = rng.uniform(4, 5.5), rng.randint(15, 90), rng.uniform(50, 90)
        points = np.argwhere(np.array(dots))[:, ::-1] * pitch + (left, top)
        for x, y in points.astype(int).tolist():
            cv2.circle(metal, (x, y), 2, metal[y, x] - depth, -1)
            metal[y + 1, x + 1] += depth
        (x0, y0), (x1, y1) = points.min(0) - pitch, points.max(0) + pitch
        lines.append(",".join([*(f"{at:.0f}" for at in (x0, y0, x1, y0, x1, y1, x0, y1)), text]))
    return Image.fromarray(metal.clip(0, 255).astype(np.uint8)), "\n".join(lines)


def draw(out: str) -> None:
    for part in ("train", "test"):
        Path(out, part).mkdir(parents=True)
        for index in range(40):
            photo, labels = plate(Rng(f"{part}/{index}"))
            photo.save(Path(out, part, f"{index}.png"))
            Path(out, part, f"{index}.txt").write_text(labels)


def detection_f(spotter: Spotter, photos: list[LabelledPhoto]) -> float:
    counts = np.zeros(3, int)
    for scene in map(LabelledPhoto.load, photos):
        (found,) = spotter.detect.detector.detect([scene.photo])
        one = detection(scene.labels, [Label(each.outline, "") for each in found])
        counts += one.matches, one.predictions, one.truths
    return Score(*counts.tolist()).f


def score(serials: str, icdar: str, *configs: str) -> None:
    narrow = open_dataset(Path(serials, "test"))
    general = list(filter(is_held_out, open_dataset(icdar)))
    for config in configs:
        spotter = Spotter.load(config, overrides={"reader": None})
        print(
            f"{config}: F {detection_f(spotter, narrow):.3f} on serial numbers, "
            f"{detection_f(spotter, general):.3f} on {len(general)} street photos"
        )


if __name__ == "__main__":
    {"draw": draw, "score": score}[sys.argv[1]](*sys.argv[2:])
