import json

import pytest
import shapely
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image
from typer.testing import CliRunner

from sightread import Instance, Result
from sightread.cli.main import app
from sightread.errors import UsageError
from sightread.exporting.export import export
from sightread.jobs.lists import listed_photos
from sightread.jobs.source import Source
from sightread.results.tables import to_table
from sightread.selecting.measures import RecordBatch, doubt_of
from tests.support.pictures import box
from tests.support.stored_jobs import stored_job


def word(text, confidence=0.99, line=0, script=None, width=10):
    return Instance(
        polygon=box(0, 0, width, 10).tolist(),
        text=text,
        confidence=confidence if text else None,
        detection_score=0.9,
        line=line,
        script=script,
    )


def photo(name, *words):
    return Result(image=name, width=100, height=100, instances=list(words))


PHOTOS = [
    photo("exit.jpg", word("Fire"), word("EXIT!"), word("24")),
    photo("misread.jpg", word("Fire", line=0), word("EX1T", 0.4, line=1)),
    photo(
        "line.jpg", word("no fire  exit", 0.9), word("Café"), word("Выход"), word("fire", line=1)
    ),
    photo("東京 .jpg ", word("exit", 0.8), word("東京タワー", script="Japanese")),
    photo("unread.jpg", word(None, script="Arabic", width=100), word(None)),
    photo("blank.jpg"),
    Result(image="cut.jpg", error="the file is empty"),
]


@pytest.fixture
def job(tmp_path):
    (source := tmp_path / "photos").mkdir()
    for one in PHOTOS:
        Image.new("RGB", (100, 100)).save(source / one.image, "JPEG")
    return stored_job(tmp_path / "job", source, PHOTOS[:4], PHOTOS[4:])


def run(*arguments):
    return CliRunner().invoke(app, ["select", *map(str, arguments)], catch_exceptions=False).stdout


def selected(*arguments):
    return [json.loads(line) for line in run(*arguments, "--json").splitlines()]


@pytest.mark.parametrize(
    ("options", "names"),
    [
        ([], "exit misread line 東京 unread blank"),
        (["--word", "exit"], "exit line 東京"),
        (["--word", "exit", "--edits", "1"], "exit misread line 東京"),
        (["--word", "Fire Exit", "--edits", "1"], "exit line"),
        (["--word", "CAFE\u0301", "--word", "24"], "exit line"),
        (["--word", "タワー"], "東京"),
        (["--word", "exi"], ""),
        (["--regex", r"^\d+$", "--word", "выход"], "exit line"),
        (["--script", "arabic", "--script", "Japanese"], "東京 unread"),
        (["--script", "Latin", "--word", "タワー"], "東京"),
        (["--script", "Latin", "--max-area", "0.025"], "misread 東京"),
        (["--min-area", "0.1"], "unread"),
        (["--max-area", "0"], "blank"),
        (["--doubtful", "3"], "unread misread 東京"),
        (["--doubtful", "1", "--word", "fire"], "misread"),
    ],
)
def test_photos_are_selected_by_words_script_area_and_doubt(job, options, names):
    found = [one["image"].partition(".")[0].strip() for one in selected(job, *options)]
    assert found == names.split()


def test_json_has_the_matches_from_a_job_or_from_json_lines(job, tmp_path):
    (lines := tmp_path / "found.jsonl").write_text(
        "\n".join(one.model_dump_json() for one in PHOTOS)
    )
    expected = {
        "image": "exit.jpg",
        "doubt": 0.03,
        "area": 0.03,
        "matches": PHOTOS[0].model_dump(mode="json")["instances"][:2],
    }
    location = str(tmp_path / "photos/exit.jpg")
    assert selected(job, "--word", "fire exit")[0] == expected | {"location": location}
    assert selected(lines, "--word", "fire exit")[0] == expected | {"location": "exit.jpg"}


def test_annotate_and_export_take_the_printed_list(job, tmp_path, caplog):
    (listed := tmp_path / "list.txt").write_text(run(job, "--doubtful", "3"), "utf-8")
    source = Source.open(str(listed))
    assert [source.locate(name).exists() for name in listed_photos(source)] == [True] * 3

    listed.write_text(listed.read_text("utf-8") + "exit.jpg\nother.jpg\n", "utf-8")
    assert export(job, tmp_path / "labels", "polygons", only=listed) == 4
    assert "no record: 1, such as other.jpg" in caplog.text
    export(job, tmp_path / "tasks", "labelstudio", only=listed)
    tasks = json.loads((tmp_path / "tasks/tasks.json").read_text())
    assert [task["predictions"][0]["score"] for task in tasks] == [0.03, 0.61, 0.21, 2]

    listed.write_text("other.jpg")
    with pytest.raises(UsageError, match="none of the photos"):
        export(job, tmp_path / "none", "csv", only=listed)


def test_what_could_not_be_searched_is_said(job, caplog):
    (job / "part-000000.parquet").unlink()
    assert run(job, "--word", "exit") == ""
    assert "3 of 7 photos are done" in caplog.text
    assert "never selected: 1" in caplog.text


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        (["--regex", "("], "no regular expression"),
        (["--script", "Klingon"], "Choose from"),
        (["--edits", "1"], "Give a word"),
        (["--word", "ab", "--edits", "2"], "longer than"),
        (["--word", " "], "longer than"),
        (["--min-area", "30"], "from 0 to 1"),
    ],
)
def test_a_query_that_cannot_work_is_refused(job, options, cause):
    with pytest.raises(UsageError, match=cause):
        run(job, *options)


points = st.lists(st.tuples(st.integers(0, 40), st.integers(0, 40)), max_size=6)
words = st.tuples(points, st.none() | st.integers(0, 100).map(lambda value: value / 100))


@given(st.lists(st.lists(words, max_size=3), min_size=2, max_size=4))
def test_a_batchs_measures_are_those_of_each_record(photos):
    def instance(polygon, confidence):
        return Instance(polygon=polygon, confidence=confidence, detection_score=1, line=0)

    results = [photo("a", *(instance(*one) for one in own)) for own in photos]
    batch = RecordBatch(to_table(results).slice(1))
    areas = [sum(shapely.Polygon(one).area for one, _ in own if len(one) > 2) for own in photos]
    assert (10_000 * batch.areas).tolist() == pytest.approx(areas[1:])
    assert batch.doubts.tolist() == list(map(doubt_of, results[1:]))
