import subprocess
import sys
from itertools import count, islice
from pathlib import Path

import numpy as np
import pytest
from PIL import Image

from sightread import Instance, Result, Spotter
from sightread.datasets.folders import read_labels
from sightread.datasets.labelled import read_scenes
from sightread.datasets.scenes import Label
from sightread.evaluation.scores import score
from sightread.imaging.loading import load_photo
from sightread.reading.base import Region
from sightread.reading.splitting import split_words
from sightread.results import tables
from sightread.stages.read import ReadStage
from tests.support.commands import assert_same
from tests.support.pictures import arch, box, sign, words

EXAMPLES = Path(__file__).parents[1] / "examples"


def labels_of(result):
    return [Label(np.array(instance.polygon), instance.text) for instance in result.instances]


def test_words_come_in_reading_order_with_their_lines(spotter):
    result = spotter.spot(sign("FRESH BREAD\nOpen daily"))
    assert result.text == "FRESH BREAD\nOpen daily"
    assert [instance.line for instance in result.instances] == [0, 0, 1, 1]
    assert (result.width, result.height, result.error) == (320, 128, None)


def test_a_path_bytes_an_image_and_an_array_give_one_result(spotter, tmp_path):
    picture, path = sign("MARKET"), tmp_path / "market.png"
    picture.save(path)
    results = list(
        spotter.spot_many([path, str(path), path.read_bytes(), picture, np.asarray(picture)])
    )
    assert [result.image for result in results] == [
        str(path),
        str(path),
        "photo-2",
        "photo-3",
        "photo-4",
    ]
    assert all(words(result) == ["MARKET"] for result in results)


def test_curved_text_is_read_and_outlined_along_its_curve(spotter):
    (word,) = spotter.spot(arch("HARBOUR")).instances
    assert word.text == "HARBOUR"
    assert len(word.polygon) >= 10


@pytest.mark.parametrize(
    ("degrees", "corner"), [(0, (-1, -1)), (90, (-1, 1)), (180, (1, 1)), (270, (1, -1))]
)
def test_a_polygon_starts_at_the_texts_top_left_whichever_way_up_it_is(spotter, degrees, corner):
    (word,) = spotter.spot(sign("Bakery", (256, 256)).rotate(degrees)).instances
    assert word.text == "Bakery"
    assert tuple(np.sign(np.subtract(word.polygon[0], 128))) == corner


@pytest.mark.parametrize("degrees", [90, 180, 270])
def test_a_turned_page_reads_as_the_upright_one_even_where_a_word_reads_both_ways(spotter, degrees):
    text = "FRESH BREAD\nGarden pound\nMarket 9066"
    result = spotter.spot(sign(text, (288, 160), height=32).rotate(degrees, expand=True))
    assert result.text == text
    heading = np.exp(-1j * np.radians(degrees))
    for word in result.instances:
        assert (complex(*np.subtract(word.polygon[1], word.polygon[0])) / heading).real > 40


def test_stacked_text_is_read(spotter):
    (word,) = spotter.spot(sign("\n".join("HOTEL"), (128, 288))).instances
    assert word.text == "HOTEL"
    assert np.sum(word.polygon, axis=1).argmin() == 0


def test_two_words_in_one_outline_are_parted_at_the_space(spotter):
    (reading,) = spotter.read.reader.read(
        [Region(load_photo(sign("GO NORTH")), box(60, 42, 260, 86))]
    )
    first, second = split_words(reading)
    assert (first.text, second.text) == ("GO", "NORTH")
    assert 115 < first.polygon[1, 0] < second.polygon[0, 0] < 140


@pytest.mark.parametrize("size", [(1, 1), (300, 200), (4000, 2)])
def test_a_blank_photo_has_no_words(spotter, size):
    result = spotter.spot(Image.new("RGB", size, "white"))
    assert (result.instances, result.error) == ([], None)


def test_a_photo_with_no_text_has_no_words(spotter):
    clouds = np.random.default_rng(0).integers(0, 256, (9, 12, 3), np.uint8)
    assert spotter.spot(Image.fromarray(clouds).resize((320, 240))).instances == []


def test_a_result_does_not_depend_on_its_batch(spotter):
    photos = [sign("ALPHA 12"), b"broken", arch("HARBOUR"), sign("a much longer line", (480, 96))]
    together = [result.model_dump() | {"image": ""} for result in spotter.spot_many(photos)]
    assert_same(together, [spotter.spot(photo).model_dump() | {"image": ""} for photo in photos])
    assert [record["error"] is None for record in together] == [True, False, True, True]


def test_photos_of_one_size_may_share_a_forward_pass_as_on_a_gpu(spotter, monkeypatch):
    photos = [sign("ALPHA"), arch("HARBOUR"), sign("Beta 12")]
    singly = [result.model_dump() for result in spotter.spot_many(photos)]
    monkeypatch.setattr(spotter.detect.detector.network, "batch_size", 8)
    assert_same([result.model_dump() for result in spotter.spot_many(photos)], singly)


def test_spot_many_is_lazy(spotter):
    endless = (Image.new("RGB", (8, 8)) for _ in count())
    assert len(list(islice(spotter.spot_many(endless), 3))) == 3


def test_min_confidence_only_filters(spotter):
    photo = next(iter(read_scenes(EXAMPLES).values())).photo

    def at(least):
        config = spotter.config.replace(min_confidence=least)
        filtering = Spotter(spotter.detect, ReadStage(spotter.read.reader, config), config)
        return filtering.spot(photo).instances

    everything = at(0)
    least = float(np.median([instance.confidence or 0 for instance in everything]))
    assert (
        at(least)
        == [instance for instance in everything if (instance.confidence or 0) >= least]
        != everything
    )


def test_the_examples_are_read(spotter):
    scenes = read_scenes(EXAMPLES).values()
    results = spotter.spot_many(scene.photo for scene in scenes)
    pairs = [
        (scene.labels, labels_of(result)) for scene, result in zip(scenes, results, strict=True)
    ]
    assert score("end_to_end", pairs).f > 0.7


def test_real_photos_are_read(spotter, data):
    truths, numbers = read_labels(data / "icdar2015/test/labels"), range(1, 501, 20)
    results = spotter.spot_many(
        data / f"icdar2015/test/images/img_{number}.jpg" for number in numbers
    )
    pairs = [
        (truths[f"img_{number}"], labels_of(result))
        for number, result in zip(numbers, results, strict=True)
    ]
    assert score("detection", pairs).f >= 0.70
    assert score("end_to_end", pairs).f >= 0.45


def test_the_parquet_schema_is_the_record():
    assert tables.SCHEMA.names == list(Result.model_fields)
    assert tables.INSTANCE.names == list(Instance.model_fields)


def test_records_photos_and_geometry_load_without_torch_or_ray():
    modules = ", ".join(
        f"sightread.{name}"
        for name in ("records", "imaging.loading", "geometry.fitting", "config.models")
    )
    subprocess.run(
        [
            sys.executable,
            "-c",
            f"import sys, {modules}; assert not {{'torch', 'ray'}} & set(sys.modules)",
        ],
        check=True,
    )
