"""Photos of any size. The overview and the tiles are made small, so that small photos need both."""

from itertools import pairwise

import numpy as np
import pyarrow as pa
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image

from sightread import Spotter
from sightread.actors.encoding import InputEncoder, features_in, network_inputs
from sightread.detection import tiling
from sightread.detection.detector import Detector
from sightread.detection.merging import with_small_text
from sightread.detection.postprocessing import Detection
from sightread.stages.detect import DetectStage
from tests.support.commands import assert_same
from tests.support.pictures import assert_words, box, saved, sign, words, write


@pytest.fixture
def close(spotter, monkeypatch):
    monkeypatch.setattr(tiling, "TILE", 256)
    config = spotter.config.replace(detector=spotter.config.detector.replace(megapixels=0.04))
    detector = Detector(spotter.detect.detector.network, config.detector)
    return Spotter(DetectStage(detector), spotter.read, config)


def page(size, *lines):
    """From (text, corner, height), to the picture and its (text, box) pairs."""
    picture = Image.new("RGB", size, "white")
    return picture, [(line[0], write(picture, *line)) for line in lines]


def poster():
    """Its seams are at 224, 400 and 576 across, and at 224 and 416 down."""
    return page(
        (800, 640),
        ("SALE", (80, -30), 250),
        ("INTERNATIONALLY", (150, 290), 34),
        ("corner", (556, 406), 14),
        ("HARBOUR", (30, 600), 11),
    )


@given(st.integers(1, 20_000))
def test_tiles_own_every_cell_once_and_see_beyond_each_seam(cells):
    spans = tiling.spans(cells)
    assert (spans[0].owns.start, spans[-1].owns.stop) == (0, cells)
    for first, second in pairwise(spans):
        assert first.owns.stop == second.owns.start
        seam = 2 * first.owns.stop
        assert min(first.seen.stop - seam, seam - second.seen.start) >= tiling.MARGIN - 2


def test_huge_and_tiny_words_and_those_across_seams_are_each_found_once(close):
    picture, expected = poster()
    assert_words(close.spot(picture).model_dump(), expected)


def test_a_long_receipt_keeps_every_line(close):
    items = ["Apples", "Butter", "Coffee", "Flour", "Honey", "Lemons", "Pepper", "Sugar"]
    lines = [(item, (10, 20 + 191 * row), 14) for row, item in enumerate(items)]
    picture, expected = page((96, 1920), *lines)
    assert_words(close.spot(picture).model_dump(), expected)


def test_a_strip_20_pixels_high_is_read_from_end_to_end(close):
    lines = [("PLATFORM", (left, 1), 15) for left in range(10, 4000, 470)]
    picture, expected = page((4000, 20), *lines)
    assert_words(close.spot(picture).model_dump(), expected)


@pytest.mark.parametrize("height", [30, 200])
def test_one_word_that_fills_the_frame_is_read_whole(spotter, height):
    picture = sign("OPEN", (round(2.8 * height), round(0.95 * height)), height=height)
    assert words(spotter.spot(picture)) == ["OPEN"]


def test_plain_ground_costs_no_tiles(close, monkeypatch):
    seen, network = [], close.detect.detector.network
    predict = network.predict
    monkeypatch.setattr(network, "predict", lambda inputs: seen.extend(inputs) or predict(inputs))
    picture, expected = page((2000, 1500), ("HARBOUR", (1700, 1300), 12))
    assert_words(close.spot(picture).model_dump(), expected)
    assert sum(view.size for view in seen) < 0.15 * np.asarray(picture).size


def test_small_print_that_looks_like_one_word_from_afar_is_kept():
    lines = [Detection(box(0, top, 300, top + 14), 0.9) for top in (0, 20, 40)]
    assert with_small_text([Detection(box(0, 0, 300, 54), 0.9)], lines, zoom=0.5) == lines


def test_a_large_photos_result_depends_on_neither_its_batch_nor_where_the_encoders_run(close):
    small, large = saved(sign("EXIT", (240, 96)), "png"), saved(poster()[0], "png")
    photos = {"small": small, "large": large}
    alone = [next(close.spot_named([photo])).model_dump() for photo in photos.items()]

    batch = pa.table(
        {
            "image": [*photos, "broken", "missing"],
            "content": [small, large, b"broken", None],
            "error": [None, None, None, "it is gone"],
        }
    )
    config = close.config
    encoder = InputEncoder(config, list(config.detector.encoders), "cpu", torch.get_num_threads())
    batch = encoder(network_inputs(batch, config))
    assert "not an image" in batch["error"][2].as_py()
    assert batch["error"][3].as_py() == "it is gone"

    head = Spotter.load(config, device="cpu", with_encoders=False)
    head.detect.detector.network.batch_size = 8
    apart = head.spot_named(photos.items(), features_in(batch, config))
    assert_same([result.model_dump() for result in apart], alone)


def test_a_word_never_gives_way_to_a_rival_that_its_neighbour_beats():
    clear, faint = Detection(box(0, 0, 200, 40), 0.9), Detection(box(210, 10, 250, 22), 0.9)
    both = Detection(box(0, 0, 250, 40), 0.9)
    merged = with_small_text([faint, clear], [both], zoom=1)
    assert [word.ribbon[0, 0] for word in merged] == [210, 0]
