import shutil
from pathlib import Path

import cv2
import numpy as np
from PIL import Image

from sightread.core.rng import Rng
from sightread.datasets.labelled import read_scenes
from sightread.datasets.scenes import Label, Scene
from sightread.geometry.ribbons import edges
from sightread.reading.base import Region
from sightread.reading.ctc.spec import STACKED
from sightread.synth import composition
from sightread.synth.fonts import Font
from sightread.synth.materials import Materials
from sightread.synth.wrapping import wrapped
from sightread.training.strips import as_read
from tests.support.commands import refusal, sightread


def contents(folder):
    return {path.relative_to(folder): path.read_bytes() for path in folder.rglob("*.*")}


def test_a_seed_gives_the_same_labelled_scenes_and_nothing_is_overwritten(tmp_path):
    for name, seed in (("a", 1), ("b", 1), ("c", 2)):
        sightread(
            "synth", tmp_path / name, "--count", 3, "--width", 400, "--height", 300, "--seed", seed
        )
    assert contents(tmp_path / "a") == contents(tmp_path / "b") != contents(tmp_path / "c")
    scenes = read_scenes(tmp_path / "a").values()
    assert [scene.photo.shape for scene in scenes] == [(300, 400, 3)] * 3
    assert all(scene.labels for scene in scenes)
    assert "holds files already" in refusal("synth", tmp_path / "a")


def test_crops_use_the_users_words_fonts_and_backgrounds(tmp_path):
    (tmp_path / "own.ttf").write_bytes(Font.built_in().file)
    (tmp_path / "words.txt").write_text("zyzzyva\n")
    (tmp_path / "walls").mkdir()
    Image.new("RGB", (64, 64), "red").save(tmp_path / "walls/red.png")
    own = (
        "--fonts",
        tmp_path,
        "--words",
        tmp_path / "words.txt",
        "--backgrounds",
        tmp_path / "walls",
    )
    assert (
        "in 1 fonts" in sightread("synth", tmp_path / "out", "--crops", "--count", 30, *own).stderr
    )
    rows = [line.split("\t") for line in (tmp_path / "out/labels.tsv").read_text().splitlines()]
    assert len(rows) == len(list((tmp_path / "out/images").iterdir())) == 30
    assert sum(text.lower() == "zyzzyva" for _, text in rows) > 8


def test_scenes_hold_text_of_every_shape_and_the_labels_say_what_is_drawn(materials, spotter):
    scenes = [composition.scene(materials, 512, 512, Rng(seed)) for seed in range(40)]
    words = [
        (scene.photo, *as_read(label)) for scene in scenes for label in scene.labels if label.text
    ]
    tops = [edges(ribbon)[0] for _, ribbon, text in words if STACKED not in text]
    degrees = np.abs([np.degrees(np.arctan2(*(top[-1] - top[0])[::-1])) for top in tops])
    assert np.histogram(degrees, [0, 5, 45, 80, 100, 150, 180])[0].all()
    assert any(len(top) > 2 for top in tops)
    assert len(tops) < len(words)

    sample = words[::4]
    readings = spotter.read.reader.read_greedily(
        [Region(photo, ribbon) for photo, ribbon, _ in sample]
    )
    assert (
        np.mean(
            [
                one.text.upper() == text.strip().upper()
                for one, (*_, text) in zip(readings, sample, strict=True)
            ]
        )
        > 0.6
    )


def test_labels_follow_their_ink_round_a_can():
    sign = np.zeros((60, 300, 4), np.uint8)
    sign[20:40, 30:270] = 255
    label = Label(np.array([[30, 20], [270, 20], [270, 40], [30, 40]], float), "CAN")
    for seed in range(5):
        can = wrapped(Scene(sign, [label]), Rng(seed))
        ink = can.photo[..., 3] > 127
        corners = (can.labels[0].polygon - 0.5).round().astype(np.int32)
        outline = cv2.fillPoly(np.zeros(ink.shape, np.uint8), [corners], 1) > 0
        assert (ink & outline).sum() > 0.85 * (ink | outline).sum()


def test_a_font_that_cannot_be_drawn_is_skipped(tmp_path):
    good = Font.built_in().file
    (tmp_path / "good.ttf").write_bytes(good)
    (tmp_path / "cut.ttf").write_bytes(good[:2000])
    (tmp_path / "._good.ttf").write_bytes(b"\0\5\26\7")
    for emoji in Path("/usr/share/fonts").rglob("NotoColorEmoji.ttf"):
        shutil.copy(emoji, tmp_path)
    assert [font.file for font in Materials.load(tmp_path).fonts] == [good]
