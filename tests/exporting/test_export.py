import csv
import json
import tracemalloc
import unicodedata

import cv2
import numpy as np
import pytest
from hypothesis import example, given, settings
from hypothesis import strategies as st
from lxml import etree
from PIL import ExifTags, Image
from pyarrow import fs, parquet
from pycocotools.coco import COCO
from typer.testing import CliRunner

from sightread import Instance, Result
from sightread.cli.export import Format
from sightread.cli.main import app
from sightread.datasets.folders import read_labels
from sightread.datasets.labelled import open_dataset
from sightread.datasets.truth import read_truth
from sightread.errors import UsageError
from sightread.exporting import export as exporting
from sightread.exporting.export import WRITERS, export
from sightread.imaging.loading import load_photo
from sightread.results.tables import to_table
from sightread.storage.files import Folder
from tests.support.pictures import box
from tests.support.stored_jobs import stored_job

LABEL_FORMATS = "icdar2015 polygons coco mmocr paddleocr labelme labelstudio".split()
AWKWARD = [
    *"1,200,300 007 3.50 1/2 1e5 a,b Yes, , ; Latin,x =1+1 +44 -5 @home 'tis TRUE SEPT2".split(),
    *['"Sale"', 'a"b', '"a,b"', '5"', "a\tb", "<b>&amp;", "متحف", "飞桨", "नमस्ते", "1,2,A"],
    "$1,200,300,000",
]
ARCH = [(10, 40), (30, 22), (60, 22), (80, 40), (72, 48), (55, 33), (35, 33), (18, 48)]


def word(text="Open", polygon=None, line=0):
    polygon = box(10, 20, 50, 30).tolist() if polygon is None else polygon
    return Instance(polygon=polygon, text=text, confidence=0.9, detection_score=0.8, line=line)


def record(*words, image="a.jpg", size=(200, 100)):
    return Result(image=image, width=size[0], height=size[1], instances=list(words))


def exported(folder, form, *results, **options):
    lines = "".join(result.model_dump_json() + "\n" for result in results)
    (folder / "results.jsonl").write_text(lines, "utf-8")
    upright = "photos" not in options
    export(folder / "results.jsonl", folder / form, form, assume_upright=upright, **options)
    return folder / form


def notes(out):
    return json.loads((out / "_export.json").read_text())["notes"]


def contents(out):
    return {str(f.relative_to(out)): f.read_bytes() for f in out.rglob("*") if f.is_file()}


letters = st.characters(categories=["L", "M", "N", "P", "S"])
runs = st.text(letters, min_size=1, max_size=6) | st.text('01.,;"=#*', min_size=1, max_size=6)
readings = runs | st.builds(str.join, st.sampled_from(" \t"), st.tuples(runs, runs))


@st.composite
def words(draw, form):
    whole = form == "icdar2015"
    number = st.integers(0, 2000).map(lambda value: value if whole else value / 10)
    points = st.lists(st.tuples(number, number), min_size=3 + whole, max_size=4 if whole else 14)
    held = readings.filter(lambda text: text[:3] != "###" and text != "*")
    return word(unicodedata.normalize("NFC", draw(held)), draw(points))


@pytest.mark.parametrize("form", LABEL_FORMATS)
@settings(max_examples=30)
@given(data=st.data())
def test_export_then_import_returns_the_same_polygons_and_text(tmp_path_factory, form, data):
    written = data.draw(st.lists(words(form), max_size=4))
    out = exported(tmp_path_factory.mktemp(form), form, record(*written, size=(1279, 723)))
    assert [(one.text, one.polygon.tolist()) for one in read_labels(out)["a"]] == [
        (one.text, list(map(list, one.polygon))) for one in written
    ]


@pytest.mark.parametrize("form", LABEL_FORMATS)
def test_awkward_text_survives_alone_and_among_others(tmp_path, form):
    groups = [AWKWARD, ["Yes,", "No,"], ["a,,", "1,2,b"], *([text] for text in AWKWARD)]
    results = [record(*map(word, group), image=f"{n}.jpg") for n, group in enumerate(groups)]
    truth = read_labels(exported(tmp_path, form, *results))
    assert [[one.text for one in truth[str(n)]] for n in range(len(groups))] == groups


@given(st.lists(st.text(max_size=6), max_size=4))
@example(AWKWARD)
@settings(max_examples=20)
def test_json_lines_and_csv_hold_any_text(tmp_path_factory, texts):
    folder, result = tmp_path_factory.mktemp("plain"), record(*map(word, texts), image="=a.jpg")
    lines = (exported(folder, "jsonl", result) / "results.jsonl").read_bytes()
    assert Result.model_validate_json(lines) == result
    with (exported(folder, "csv", result) / "results.csv").open(
        encoding="utf-8-sig", newline=""
    ) as file:
        rows = list(csv.DictReader(file))
    assert [row["text"].removeprefix("'") for row in rows] == (texts or [""])
    assert not any(cell.startswith(tuple("=+-@\t\r")) for row in rows for cell in row.values())


def test_csv_guards_what_a_spreadsheet_would_convert_and_nothing_else(tmp_path):
    guarded = "007|1/2|1e5|$5|9 PM|Mar 5|true|2020-01-02T10:00|#N/A|(12)|SEPT2".split("|")
    plain = ["May", "A4", "1.jpg"]
    content = (
        exported(tmp_path, "csv", record(*map(word, guarded + plain))) / "results.csv"
    ).read_text("utf-8")
    assert content.startswith("\ufeff")
    cells = [row["text"] for row in csv.DictReader(content.splitlines())]
    assert cells == [f"'{text}" for text in guarded] + plain


@pytest.mark.parametrize("form", LABEL_FORMATS)
def test_a_rotated_photo_and_its_polygons_never_part(tmp_path, form):
    photos, results = tmp_path / "photos", []
    photos.mkdir()
    for name in [f"{turn}.png" for turn in range(1, 9)] + ["6j.jpg", "8t.tif"]:
        picture, exif = Image.new("L", (64, 40)), Image.Exif()
        picture.paste(255, (8, 8, 24, 16))
        exif[ExifTags.Base.Orientation] = int(name[0])
        picture.save(photos / name, exif=exif)
        shown = Image.fromarray(load_photo(photos / name) // 128)
        results.append(record(word("A", box(*shown.getbbox())), image=name, size=shown.size))
    out = exported(tmp_path, form, *results, photos=photos)

    truth, stated = read_truth(out, photos), read_labels(out)
    for result in results:
        key, viewed = result.image.partition(".")[0], result.instances[0].polygon
        np.testing.assert_allclose(truth[key][0].polygon, viewed, atol=1e-6)
        own = box(8, 8, 24, 16) if form in ("icdar2015", "polygons", "mmocr") else np.array(viewed)
        assert sorted(stated[key][0].polygon.tolist()) == sorted(own.tolist())
    photos.rename(out / "images")
    for photo in open_dataset(out):
        scene = photo.load()
        polygon = scene.labels[0].polygon.round(3)
        assert Image.fromarray(scene.photo // 128).getbbox() == (*polygon[0], *polygon[2])


def test_pycocotools_loads_the_coco_export(tmp_path):
    out = exported(
        tmp_path, "coco", record(word(), word("飞桨", ARCH), word(None)), record(image="b.jpg")
    )
    coco = COCO(out / "annotations.json")
    straight, curved, unread = coco.loadAnns(coco.getAnnIds(imgIds=1))
    assert coco.annToMask(straight).sum() == straight["area"] == 400
    assert (curved["text"], unread["iscrowd"], len(coco.imgs)) == ("飞桨", 1, 2)
    assert "Model-labelled" in coco.dataset["info"]["description"]

    # As ABCNet reads it, with the curves and codes alone.
    for one in coco.dataset["annotations"]:
        del one["segmentation"], one["text"]
    (out / "annotations.json").write_text(json.dumps(coco.dataset))
    labels, arch = read_labels(out)["a"], np.float32(ARCH)
    assert [label.text for label in labels] == ["Open", "\ufffd\ufffd", None]
    assert max(abs(cv2.pointPolygonTest(arch, at, True)) for at in labels[1].polygon) < 3


def test_an_xml_parser_loads_the_hocr(tmp_path):
    result = record(*map(word, AWKWARD), word("a\x07", ARCH, line=1), image='a";<.jpg')
    out = exported(tmp_path, "hocr", result)
    page = etree.parse(next(out.glob("*.hocr")))
    first, second = page.iterfind(".//*[@class='ocr_line']")
    assert [span.text for span in first] == AWKWARD
    assert first[0].get("title") == "bbox 10 20 50 30; poly 10 20 50 20 50 30 10 30; x_wconf 90"
    assert (second[0].text, second.get("title")) == ("a\ufffd", "bbox 10 22 80 48")
    assert notes(out)["Texts with control characters, which XML cannot hold"] == 1


def test_what_a_format_cannot_hold_is_fitted_and_counted(tmp_path, caplog):
    result = record(word("Arch", ARCH), word(None), word("two\nlines"), word("dot", [(1, 1)]))
    out = exported(tmp_path, "icdar2015", result, Result(image="b.jpg", error="the file is empty"))
    assert [path.name for path in out.glob("*.txt")] == ["gt_a.txt"]
    assert (out / "gt_a.txt").read_text().splitlines() == [
        "10,22,80,22,80,48,10,48,Arch",
        "10,20,50,20,50,30,10,30,###",
        "10,20,50,20,50,30,10,30,two lines",
    ]
    for loss in ("smallest rectangle", "Unread", "hold exactly", "three points", "unreadable"):
        assert any(loss in line and line.endswith(": 1.") for line in caplog.messages)
    assert "the file is empty" in (out / "_notes.jsonl").read_text()


@pytest.mark.parametrize("form", LABEL_FORMATS)
def test_unread_text_is_dont_care_even_where_nothing_was_read(tmp_path, form):
    arabic = word(None).model_copy(update={"script": "Arabic"})
    labels = read_labels(exported(tmp_path, form, record(word(None), arabic)))["a"]
    assert [label.text for label in labels] == [None, None]


@pytest.mark.parametrize("form", LABEL_FORMATS[2:])
def test_detection_only_gives_plain_regions(tmp_path, form):
    out = exported(tmp_path, form, record(word(None), word()), detection_only=True)
    assert [label.text for label in read_labels(out)["a"]] == ["", ""]


def test_a_job_that_is_not_whole_is_exported_only_on_request(tmp_path):
    job = stored_job(tmp_path / "job", tmp_path, [record(word())], [record(image="b.jpg")])
    assert export(job, tmp_path / "whole", "csv") == 2
    (job / "part-000001.parquet").unlink()
    with pytest.raises(UsageError, match=r"1 of 2 photos.*--partial"):
        export(job, tmp_path / "out", "csv")
    assert not (tmp_path / "out").exists()
    done = CliRunner().invoke(
        app, ["export", str(job), str(tmp_path / "out"), "--format=csv", "--partial"]
    )
    assert done.exit_code == 0
    assert "1 of 2" in json.loads((tmp_path / "out/_export.json").read_text())["partial"]


@pytest.mark.parametrize("form", ["icdar2015", "polygons", "labelme", "text", "hocr"])
def test_every_photo_gets_a_file_of_its_own_inside_the_folder(tmp_path, form):
    names = [
        *"a.jpg a.png A.JPG a.jpg ../a.jpg ../../up.jpg s3://b/a.jpg shard.tar/key".split(),
        *"17 .. .a.jpg".split(),
        *"a.jpg.txt/b.jpg a.json/b.jpg _export.jpg _UNFINISHED/a C:\\x\\a.jpg nul.jpg".split(),
        *[str(tmp_path / "rooted.jpg"), "", "a\0\n.jpg", "飞" * 300, "d/" * 3000 + "a.jpg"],
    ]
    (inner := tmp_path / "one/two").mkdir(parents=True)
    out = exported(
        inner, form, *(record(word(f"Word{n}x"), image=name) for n, name in enumerate(names))
    )
    files = [path for path in tmp_path.rglob("*") if path.is_file() and path.suffix != ".jsonl"]
    assert all(out in path.parents and not path.name.startswith(".") for path in files)
    held = b"".join(path.read_bytes() for path in files)
    assert len(files) == len(names) + 1
    assert all(held.count(b"Word%dx" % n) == 1 for n in range(len(names)))


def test_crops_come_from_the_named_folder_alone_and_the_right_way_up(tmp_path):
    photos, job = tmp_path / "photos", tmp_path / "job.parquet"
    photos.mkdir()
    picture = Image.new("RGB", (200, 100), "white")
    picture.paste("black", (30, 20, 50, 30))
    for path in (photos / "a.png", photos / "resized.png", tmp_path / "outside.png"):
        picture.save(path)
    upside_down = word("=1\t2", np.roll(box(10, 20, 50, 30), 2, axis=0))
    results = [record(upside_down, word(None), image="a.png")]
    results += [record(word(), image=name) for name in ("gone/a.png", "../outside.png")]
    results += [record(word(), image="resized.png", size=(400, 200))]
    parquet.write_table(to_table(results), job)

    options = ["--format", "crops", "--photos", str(photos)]
    done = CliRunner().invoke(app, ["export", str(job), str(tmp_path / "out"), *options])
    assert done.exit_code == 0
    file, text = (tmp_path / "out/labels.txt").read_text().rstrip("\n").split("\t")
    crop = load_photo(tmp_path / "out" / file)
    assert (text, crop[6, 10].max() < 50, crop[6, 30].min() > 200) == ("=1 2", True, True)
    assert json.loads((tmp_path / "out/labels.jsonl").read_text())["text"] == "=1\t2"
    assert sorted(notes(tmp_path / "out").values()) == [1, 1, 3]

    with pytest.raises(UsageError, match="--photos, or pass --assume-upright"):
        export(job, tmp_path / "labels", "polygons")
    assert not (tmp_path / "labels").exists()
    assert export(job, tmp_path / "labels", "polygons", assume_upright=True) == 4


def test_label_studio_is_given_an_address_that_it_serves(tmp_path):
    def address(folder, **options):
        (tmp_path / folder).mkdir()
        out = exported(tmp_path / folder, "labelstudio", record(image="x/a #1.jpg"), **options)
        return json.loads((out / "tasks.json").read_text())[0]["data"]["ocr"]

    assert address("a", photos=tmp_path / "a") == "/data/local-files/?d=a/x/a%20%231.jpg"
    assert address("b", prefix="https://example.org/") == "https://example.org/x/a%20%231.jpg"
    assert address("c", prefix="s3://shots/") == "s3://shots/x/a #1.jpg"


def test_nothing_is_written_without_results_or_without_the_photos_that_a_format_needs(tmp_path):
    with pytest.raises(UsageError, match="holds no results"):
        export(tmp_path, tmp_path / "out", "csv")
    (tmp_path / "results.jsonl").write_text(record(word()).model_dump_json())
    with pytest.raises(UsageError, match="--photos"):
        export(tmp_path / "results.jsonl", tmp_path / "out", "icdar2015")
    assert not (tmp_path / "out").exists()


def test_a_folder_in_use_is_left_alone(tmp_path):
    before = contents(out := exported(tmp_path, "coco", record(word())))
    for place in (out, out / "annotations.json"):
        with pytest.raises(UsageError, match="new or empty folder"):
            export(tmp_path / "results.jsonl", place, "coco")
    assert contents(out) == before


@pytest.mark.parametrize("form", ["polygons", "paddleocr"])
def test_an_interrupted_export_never_looks_complete(tmp_path, monkeypatch, form):
    def interrupted(_):
        yield record(word()), None
        raise KeyboardInterrupt

    monkeypatch.setattr(exporting, "_reported", interrupted)
    with pytest.raises(KeyboardInterrupt):
        exported(tmp_path, form, record(word()))
    assert contents(tmp_path / form).keys() <= {"_UNFINISHED", "a.jpg.txt"}
    with pytest.raises(UsageError, match="unfinished export"):
        read_labels(tmp_path / form)
    with pytest.raises(UsageError, match="unfinished export"):
        exported(tmp_path, form, record(word()))


@pytest.mark.parametrize("form", ["polygons", "coco"])
def test_another_file_system_gets_the_same_files(tmp_path, form):
    results = [record(word(), image=f"{number}.jpg") for number in range(80)]
    expected, at = contents(exported(tmp_path, form, *results)), Folder.at
    (tmp_path / "bucket/out").mkdir(parents=True)
    remote = Folder(fs.SubTreeFileSystem(str(tmp_path), fs.LocalFileSystem()), "bucket/out", "out")
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(Folder, "at", lambda place: remote if place == "out" else at(place))
        export(tmp_path / "results.jsonl", "out", form, assume_upright=True)
    assert contents(tmp_path / "bucket/out") == expected


@pytest.mark.parametrize("form", ["coco", "mmocr", "labelstudio", "polygons"])
def test_memory_does_not_grow_with_the_records(tmp_path, monkeypatch, form):
    def peak(count):
        def results(*_):
            return (record(word("x" * 4000), image=f"{number}.jpg") for number in range(count))

        monkeypatch.setattr(exporting, "read_results", results)
        monkeypatch.setattr(exporting, "records", results)
        tracemalloc.start()
        export(tmp_path, tmp_path / str(count), form, assume_upright=True)
        most = tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
        return most

    assert peak(400) - peak(100) < 300 * 4000 / 4


def test_the_command_offers_every_format():
    assert [form.value for form in Format] == list(WRITERS)
