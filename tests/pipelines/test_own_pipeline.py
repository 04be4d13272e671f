"""`SpotText` inside a Ray Data pipeline that someone else wrote."""

import numpy as np
import pytest
import ray.data

from sightread import Spotter, SpotText
from sightread.imaging.loading import load_photo
from sightread.pipelines.session import ray_session
from tests.support.commands import assert_same
from tests.support.pictures import sign

pytestmark = pytest.mark.ray


@pytest.fixture(scope="module", autouse=True)
def joined(cluster):
    with ray_session(cluster.address):
        yield


@pytest.fixture(scope="module")
def expected(photos):
    paths = [photos / name for name in ("a.jpg", "cut.jpg", "看板.PNG", "page.jpg")]
    return {
        result.image: result.model_dump(mode="json")
        for result in Spotter.load("fast").spot_many(paths)
    }


def spotted(dataset, batch_format="numpy", **options):
    return dataset.map_batches(
        SpotText,
        fn_constructor_kwargs={"config": "fast", **options},
        batch_size=8,
        batch_format=batch_format,
        compute=ray.data.ActorPoolStrategy(size=1),
    )


def records(rows, prefix=""):
    names = ("width", "height", "error", "instances")
    return [{"image": row["path"]} | {name: row[prefix + name] for name in names} for row in rows]


def test_bytes_get_the_records_of_the_python_call_and_a_bad_photo_is_an_error(expected):
    files = ray.data.read_binary_files(list(expected), include_paths=True)
    rows = spotted(files).take_all()
    assert sorted(row["error"] is None for row in rows) == [False, False, True, True]
    assert_same(records(rows), [expected[row["path"]] for row in rows])
    assert all(row["bytes"] for row in rows)


def test_paths_get_them_too_beside_columns_of_the_same_names(expected, tmp_path):
    paths = [*expected, str(tmp_path / "lost.jpg"), None, "https://127.0.0.1/a.jpg"]
    items = ray.data.from_items([{"path": path, "width": "mine"} for path in paths])
    rows = spotted(items, "pyarrow", prefix="ocr_").take_all()
    found = {record["image"]: record for record in records(rows, "ocr_")}
    assert_same([found.pop(path) for path in expected], expected.values())
    assert [bool(record["error"]) for record in found.values()] == [True] * 3
    assert {row["width"] for row in rows} == {"mine"}


def test_arrays_of_several_sizes_get_them_too(photos):
    arrays = {
        "FRESH BREAD": load_photo(photos / "a.jpg"),
        "EXIT": np.array(sign("EXIT", (320, 200))),
    }
    items = ray.data.from_items(
        [{"text": text, "image": pixels} for text, pixels in arrays.items()]
    )
    rows = spotted(items).take_all()
    assert {" ".join(word["text"] for word in row["instances"]) for row in rows} == set(arrays)
    for row in rows:
        np.testing.assert_array_equal(row["image"], arrays[row["text"]])


@pytest.mark.parametrize(
    ("row", "message"),
    [({"bytes": b"", "error": None}, "column 'error' already"), ({"jpg": b""}, "one of: jpg")],
)
def test_a_column_is_neither_overwritten_nor_guessed(row, message):
    step = SpotText.__new__(SpotText)  # the models are not needed
    step.column, step.prefix = None, ""
    with pytest.raises(Exception, match=message):
        step({name: [value] for name, value in row.items()})
