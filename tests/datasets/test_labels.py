import json
import zipfile

import numpy as np
import pytest
from PIL import ExifTags, Image

from sightread.datasets.folders import read_labels
from sightread.datasets.labelled import open_dataset, read_scenes
from sightread.datasets.truth import find_photos, read_truth
from sightread.errors import UsageError
from tests.support.pictures import box

QUAD = "1,2,3,4,5,6,7,8"


def write(folder, files):
    for name, content in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        if content is None:
            Image.new("RGB", (200, 100)).save(folder / name)
        else:
            text = content if isinstance(content, str) else json.dumps(content)
            (folder / name).write_text(text, "utf-8")
    return folder


def texts(truth):
    return {key: [label.text for label in labels] for key, labels in truth.items()}


def coco(*annotations, **photo):
    return {
        "images": [{"id": 7, "file_name": "a.jpg", **photo}],
        "annotations": [{"image_id": 7, **one} for one in annotations],
    }


def paddle(name, text="A"):
    return f"{name}\t{json.dumps([{'transcription': text, 'points': box(1, 1, 9, 5).tolist()}])}\n"


def task(*parts, url="/data/upload/3/0a1b2c3d-a.jpg", **more):
    sized = [{"original_width": 200, "original_height": 100, **part} for part in parts]
    return {"data": {"ocr": url}, "annotations": [{"result": sized, **more}]}


def region(text, **shape):
    shape = shape or {"points": [[0, 0], [50, 0], [50, 50]]}
    return (
        {"id": text, "type": "polygon" if "points" in shape else "rectangle", "value": shape},
        {"id": text, "type": "textarea", "value": {"text": [text]}},
    )


@pytest.mark.parametrize(
    ("source", "photos", "count", "first"),
    [
        ("labelme", 2, 9, "Genaxis Theatre"),
        ("mlt", 1, 4, "Castle"),
        ("mmocr/instances_test.json", 2, 6, None),
        ("mmocr/textdet_test.json", 3, 13, ""),
        ("paddleocr/Label.txt", 1, 1, "1/j飞浆"),
        ("paddleocr/det_val_gt.txt", 3, 50, None),
    ],
)
def test_real_samples_are_recognised(data, source, photos, count, first):
    truth = read_truth(data / "formats" / source)
    labels = [label for labels in truth.values() for label in labels]
    assert (len(truth), len(labels), labels[0].text) == (photos, count, first)


def test_mlt_is_told_from_icdar_2015_by_its_scripts(tmp_path):
    mlt = f"{QUAD},Arabic,متحف\n{QUAD},Latin,1,5\n{QUAD},None,###\n"
    icdar = f"{QUAD},Latin,\n{QUAD},Latin\n{QUAD},Open\n"
    truth = read_labels(write(tmp_path, {"gt_a.txt": mlt, "gt_b.txt": icdar}))
    assert texts(truth) == {"a": ["متحف", "1,5", None], "b": ["Latin,", "Latin", "Open"]}
    assert [label.script for label in truth["a"]] == ["Arabic", "Latin", None]


def test_rows_that_a_spreadsheet_padded_keep_their_text(tmp_path):
    write(tmp_path, {"a.txt": f"1,2,3,4,5,6,Short,,\n{QUAD},Long\n"})
    assert texts(read_labels(tmp_path)) == {"a": ["Short", "Long"]}


def test_text_that_looks_the_same_is_the_same_in_every_format(tmp_path):
    typed = " Cafe\u0301\xa0bar "
    files = {
        "a.txt": f"{QUAD},{typed}",
        "b.json": {"shapes": [{"label": typed, "points": [[1, 2]]}]},
        "poly_gt_c.txt": f"x: [[1]], y: [[2]], ornt: [u'h'], transcriptions: [u'{typed}']",
        "list.txt": 'd.jpg\t"' + paddle("", typed).strip().replace('"', '""') + '"',
    }
    assert texts(read_labels(write(tmp_path, files))) == {key: ["Café bar"] for key in "abcd"}


def test_abcnet_curves_and_codes_are_decoded(tmp_path):
    curves = [0, 10, 10, 0, 20, 0, 30, 10, 30, 20, 20, 10, 10, 10, 0, 20]
    words = [{"bezier_pts": curves, "rec": rec + [96] * 20} for rec in ([40, 73, 95, 0, 1], [96])]
    word, unread = read_labels(write(tmp_path, {"train.json": coco(*words)}))["a"]
    assert (word.text, unread.text) == ("Hi\ufffd !", None)
    assert word.polygon[[0, 7, 8, 15]].tolist() == box(0, 10, 30, 20).tolist()
    assert word.polygon[:, 1].min() == pytest.approx(2.5, abs=0.2)


def test_a_label_studio_rectangle_turns_clockwise_about_its_corner_in_pixels(tmp_path):
    parts = region("Down", x=50, y=10, width=20, height=10, rotation=90)
    (label,) = read_labels(write(tmp_path, {"export.json": [task(*parts)]}))["a"]
    assert label.text == "Down"
    assert label.polygon.tolist() == [[100, 10], [100, 50], [90, 50], [90, 10]]


def test_label_studio_tasks_that_nobody_finished_are_not_taken_for_truth(tmp_path, caplog):
    guessed = {"data": {"ocr": "b.jpg"}, "predictions": task(*region("Guess"))["annotations"]}
    tasks = [task(*region("Done")), guessed, task(url="c.jpg", was_cancelled=True)]
    assert texts(read_labels(write(tmp_path, {"export.json": tasks}))) == {"a": ["Done"]}
    assert "left out: 2" in caplog.text


def test_a_labelme_rectangle_may_be_dragged_backwards(tmp_path):
    shape = {"label": 24, "points": [[30, 20], [10, 5]], "shape_type": "rectangle"}
    document = {"shapes": [shape], "imagePath": "..\\shots\\a.jpg"}
    (label,) = read_labels(write(tmp_path, {"a.json": document}))["a"]
    assert (label.text, label.polygon.tolist()) == ("24", box(10, 5, 30, 20).tolist())


def test_a_ppocrlabel_folder_is_a_dataset(tmp_path, caplog):
    files = {
        "Label.txt": paddle("shots/a.jpg")
        + paddle("shots/a.png").replace("}", ',"difficult":true}'),
        "fileState.txt": "C:\\shots\\a.jpg\t1\n",
        "rec_gt.txt": "crop_img/a_crop_0.jpg\tA\n",
    } | dict.fromkeys(["a.jpg", "a.png", "crop_img/a_crop_0.jpg"])
    photos = open_dataset(write(tmp_path, files))
    assert {one.name: one.labels[0].text for one in photos} == {"a.jpg": "A", "a.png": None}
    assert "left out: 1" in caplog.text


@pytest.mark.parametrize(
    ("source", "labels", "photo"),
    [
        ("train_gts", {"train_gts/a.jpg.txt": f"{QUAD},A"}, "train_images/a.jpg"),
        (".", {"ch4_gt/gt_a.txt": f"{QUAD},A"}, "ch4_images/a.jpg"),
        (".", {"gt_a.txt": f"{QUAD},A", "info.json": {"year": 2015}}, "gt_a.png"),
        ("list.txt", {"list.txt": paddle("D:\\old\\imgs\\a.jpg")}, "imgs/a.jpg"),
        (".", {"export.json": [task(*region("A"))]}, "images/a.jpg"),
        (".", {"x.json": [task(*region("A"), url="/data/local-files/?d=p/e%CC%81.jpg")]}, "é.jpg"),
        (
            "annotations/instances_val.json",
            {"annotations/instances_val.json": coco({"bbox": [1, 1, 5, 5], "text": "A"})}
            | {"train/a.jpg": None},
            "val/a.jpg",
        ),
    ],
)
def test_photos_are_found_where_tools_leave_them(tmp_path, source, labels, photo):
    source = write(tmp_path, {**labels, photo: None}) / source
    ((key, file),) = find_photos(source).items()
    assert file.path == str(tmp_path / photo)
    assert texts(read_truth(source)) == {key: ["A"]}
    assert [one.file.path for one in open_dataset(source)] == [file.path]


def test_one_file_name_in_two_folders_keeps_its_own_labels(tmp_path):
    files = {"list.txt": paddle("old/x/a.jpg", "X") + paddle("old/a.jpg", "Top")}
    scenes = read_scenes(write(tmp_path, files | dict.fromkeys(["a.jpg", "x/a.jpg"])))
    assert {key: one.labels[0].text for key, one in scenes.items()} == {"a": "Top", "x/a": "X"}


def test_a_label_whose_photo_is_gone_does_not_take_another_folders(tmp_path):
    files = {"list.txt": paddle("x/a.jpg") + paddle("gone/a.jpg")}
    with pytest.raises(UsageError, match=r"line 2: gone/a\.jpg has no photo"):
        open_dataset(write(tmp_path, files | dict.fromkeys(["x/a.jpg", "y/a.jpg"])))


def test_a_label_does_not_take_a_photo_of_another_split(tmp_path):
    with pytest.raises(UsageError, match="has no photo"):
        open_dataset(write(tmp_path, {"test_gts/a.txt": f"{QUAD},A", "train_images/a.jpg": None}))


def test_coco_labels_of_the_stored_size_are_turned_with_their_photo(tmp_path):
    exif = Image.Exif()
    exif[ExifTags.Base.Orientation] = 6
    Image.new("RGB", (200, 100)).save(tmp_path / "a.jpg", exif=exif)
    for size, first in (((200, 100), [90, 20]), ((100, 200), [20, 10])):
        labels = coco({"bbox": [20, 10, 5, 5], "text": "A"}, width=size[0], height=size[1])
        (label,) = read_truth(write(tmp_path, {"coco.json": labels}))["a"]
        np.testing.assert_allclose(label.polygon[0], first)


def test_a_zip_made_on_a_mac_is_read_and_a_cut_one_refused(tmp_path):
    with zipfile.ZipFile(path := tmp_path / "submit.zip", "w") as archive:
        archive.writestr("res_a.txt", f"{QUAD}\r\n")
        archive.writestr("__MACOSX/._res_a.txt", b"\0")
    assert texts(read_truth(path, need_text=False)) == {"a": [""]}
    path.write_bytes(path.read_bytes()[:40])
    with pytest.raises(UsageError, match="Cannot unzip"):
        read_truth(path)


BOX = {"bbox": [1, 1, 5, 5]}


@pytest.mark.parametrize(
    ("files", "message"),
    [
        ({"gt_a.txt": f"{QUAD},Latin,A\n{QUAD},Latn,B"}, r"gt_a\.txt, line 2: expected a script"),
        ({"gt_a.txt": f"{QUAD},Latin,\n{QUAD},Arabic,"}, "line 1: expected a script"),
        ({"a.txt": "1,2,3,4,,6,7,8,A"}, "line 1: a coordinate is missing"),
        ({"a.txt": "998,2,1.040,4,1.040,9,A"}, "1.040 may be in thousands"),
        ({"a.json": '{"shapes": [\n{"label": }]}'}, r"a\.json, line 2: not JSON"),
        ({"a.json": {"shapes": [{"label": "A", "points": [[1, "x"]]}]}}, r"points\[0\]\[1\]"),
        ({"c.json": coco(BOX, {"segmentation": [[1, 2, 3]]})}, r"annotations\[1\], segmentation"),
        ({"c.json": coco({**BOX, "image_id": 8})}, "no image has the id 8"),
        ({"c.json": coco({"bbox": [1, 1, float("nan"), 5]})}, "finite"),
        ({"c.json": coco({**BOX, "rec": [7, 8] + [37] * 23})}, "37-letter"),
        (
            {"c.json": coco(BOX, {**BOX, "text": "A"})},
            r"images\[0\]: .* at 1,1 has no text",
        ),
        ({"c.json": coco(BOX, width=400, height=200), "a.jpg": None}, "that was labelled"),
        ({"m.json": {"data_list": [{"instances": []}]}}, r"data_list\[0\], img_path"),
        ({"l.txt": paddle("a.jpg") + paddle("b.jpg")[:-9]}, r"l\.txt, line 2: not JSON"),
        ({"l.txt": paddle("a.jpg").replace("\t", " ")}, "line 1: expected .* a tab"),
        ({"l.txt": paddle("a.jpg") * 2}, "line 1 and .* line 2 label photos of the same name"),
        ({"s.json": [task({"type": "ellipse"})]}, r"task \[0\], result\[0\]: ellipse"),
        ({"s.json": [{"ocr": "a.jpg", "annotation_id": 1}]}, "JSON-MIN"),
        ({"train.json": coco(), "test.json": coco()}, "both test.json and train.json"),
        ({"a.txt": "", "a.jpg": None, "a.png": None}, "fits both a.jpg and a.png"),
        ({"a.xml": "<annotation><object/></annotation>"}, "no labels in a known format"),
    ],
)
def test_a_bad_or_doubtful_label_is_reported_with_its_place(tmp_path, files, message):
    with pytest.raises(UsageError, match=message):
        read_truth(write(tmp_path, files))
