"""Perfect kernel maps and readings must give a perfect score through each paper's recipe."""

import json
from itertools import pairwise

import numpy as np
import pytest
import shapely
from typer.testing import CliRunner

from sightread.cli.main import app
from sightread.config.loading import load_config
from sightread.datasets.folders import read_labels
from sightread.datasets.polygon_files import format_labels
from sightread.datasets.scenes import Label
from sightread.detection.detector import Detector
from sightread.detection.settings import OUTPUT_STRIDE
from sightread.geometry.ribbons import from_edges
from sightread.reading.base import Reading
from sightread.stages.read import ReadStage
from sightread.text.writing_systems import MLT_SCRIPTS
from sightread.training.targets import kernel_depths, targets
from tests.support.pictures import box

WIDTH, HEIGHT = 1280, 720
PHOTO = np.zeros((HEIGHT, WIDTH, 3), np.uint8)
ON_WORDS = ["icdar2015", "total-text", "savil-det", "savil-det-mlt2019"]
ON_LINES = ["ctw1500", "savil-det-ctw1500"]


class Oracle:
    """The network and the reader: it gives the training targets and the labels' own texts."""

    batch_size, glyphs, lines = 1, False, False

    def __init__(self, settings, labels, confidence):
        self.settings, self.labels, self.confidence = settings, labels, confidence

    def predict(self, inputs, features=()):
        size, scripts = self.settings.size, self.settings.scripts
        squashed = [
            one.transformed(np.diag([size / WIDTH, size / HEIGHT, 1])) for one in self.labels
        ]
        depth = targets(squashed, size, size, OUTPUT_STRIDE)[0]
        maps = [
            depth > least
            for least in kernel_depths(self.settings.kernels, self.settings.smallest_ratio)
        ]
        named = [maps[-1] * (script == "Latin") for script in MLT_SCRIPTS]
        return np.array([[*maps, *([maps[-1], *named] if scripts else [])]], np.float32)

    def reads(self, script):
        return True

    def read(self, regions):
        words = [label for label in self.labels if label.text]
        shapes = shapely.make_valid([shapely.Polygon(label.polygon) for label in words])
        shown = (shapely.make_valid(shapely.Polygon(region.ribbon)) for region in regions)
        nearest = (words[shapely.area(shapely.intersection(shapes, one)).argmax()] for one in shown)
        return [
            Reading(word.text, self.confidence, region.ribbon)
            for word, region in zip(nearest, regions, strict=True)
        ]

    read_as_given = read


def scores(recipe, photos, folder, confidence=1):
    config = load_config(recipe)
    (folder / "labels").mkdir()
    with (folder / "results.jsonl").open("w", encoding="utf-8") as results:
        for name, labels in photos.items():
            (folder / f"labels/{name}.txt").write_text(format_labels(labels), "utf-8")
            oracle = Oracle(config.detector, labels, confidence)
            found = Detector(oracle, config.detector).detect([PHOTO])
            (result,) = ReadStage(oracle if config.reader else None, config)([PHOTO], found)
            print(
                result.model_copy(update={"image": f"{name}.jpg"}).model_dump_json(), file=results
            )
    done = CliRunner().invoke(
        app, ["evaluate", f"{folder}/labels", f"{folder}/results.jsonl", "--json"]
    )
    printed = json.loads(done.stdout)
    return {
        name: printed[name]["f"] for name in ("detection", "end_to_end")[: 1 + bool(config.reader)]
    }


def arches(text):
    """Three curved instances that touch, and three straight ones close together in a row."""
    angles = np.linspace(-0.7, 0.7, 7)
    arcs = [
        np.stack([640 + r * np.sin(angles), 620 - r * np.cos(angles)], 1)
        for r in (520, 470, 420, 370)
    ]
    curved = [from_edges(top, bottom) for top, bottom in pairwise(arcs)]
    row = [box(left, 600, left + 300, 650) for left in (150, 470, 790)]
    return {"sign": [Label(one, f"{text}{at}") for at, one in enumerate([*curved, *row])]}


@pytest.mark.parametrize(
    ("recipe", "text"),
    [*((name, "WORD") for name in ON_WORDS), *((name, "A LINE ") for name in ON_LINES)],
)
def test_close_and_curved_instances_stay_apart(recipe, text, tmp_path):
    assert set(scores(recipe, arches(text), tmp_path).values()) == {1}


@pytest.mark.parametrize("recipe", ["icdar2015", "savil-det"])
def test_icdars_own_labels_reach_the_ceiling(recipe, data, tmp_path):
    photos = dict(list(read_labels(data / "icdar2015/test/labels").items())[::5])
    assert min(scores(recipe, photos, tmp_path).values()) >= 0.98


@pytest.mark.parametrize("recipe", ["ctw1500", "savil-det"])
def test_detection_is_scored_whatever_the_reader_doubts(recipe, tmp_path):
    assert scores(recipe, arches("WORD"), tmp_path, 0.01) == {"detection": 1, "end_to_end": 0}


def test_the_papers_single_mask_merges_instances_that_touch(tmp_path):
    assert scores("savil-det-one-kernel", arches("WORD"), tmp_path)["detection"] < 0.7
