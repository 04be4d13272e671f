import json

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from sightread import Instance, Result
from sightread.datasets.folders import read_labels
from sightread.datasets.polygon_files import format_labels, parse_labels
from sightread.datasets.scenes import Label
from sightread.errors import UsageError
from sightread.evaluation.scores import Score, bag_of_words, detection, end_to_end, word_spotting
from sightread.text.alphabets import LATIN
from tests.support.commands import refusal, sightread
from tests.support.pictures import box


def word(text, left=0, width=100):
    return Label(box(left, 0, left + width, 20), text)


def test_the_published_pixellink_counts_are_reproduced(data):
    done = sightread(
        "evaluate",
        data / "icdar2015/test/labels",
        data / "icdar2015/pixellink_submission.zip",
        "--json",
    )
    counts = json.loads(done.stdout)["detection"]
    assert (counts["matches"], counts["predictions"], counts["truths"]) == (1696, 2046, 2077)


def test_iou_must_be_strictly_over_a_half_and_a_truth_is_matched_once():
    assert detection([word("a")], [word("a", width=50)]) == Score(0, 1, 1)
    assert detection([word("a")], [word("a", width=51), word("a")]) == Score(1, 2, 1)


def test_a_detection_mostly_in_a_dont_care_region_is_dropped():
    assert detection([word(None)], [word("a", left=49), word("b", left=50)]) == Score(0, 1, 0)


def test_degenerate_and_crossed_polygons_are_scored_without_a_crash():
    crossed = Label(box(0, 0, 100, 20)[[0, 2, 1, 3]], "a")
    assert detection([Label(np.array([[1.0, 2.0]]), "a"), crossed], [crossed]) == Score(1, 1, 2)


@pytest.mark.parametrize(
    ("truth", "reading", "right"),
    [
        ("Open", "OPEN", 1),
        ("(Open)", "open", 1),
        ("Open!", "Open!", 1),
        ("Open!!", "Open", 0),
        ("Open", "Open!", 0),
        ("!", None, 0),
    ],
)
def test_end_to_end_lets_the_truth_lose_one_mark_at_each_end(truth, reading, right):
    assert end_to_end([word(truth)], [word(reading)]).matches == right


def test_a_misread_pair_is_used_up():
    assert end_to_end([word("a")], [word("b"), word("a")]) == Score(0, 2, 1)


def test_word_spotting_counts_only_plain_words():
    texts = ["Joe's", "-bar-", "of", "24h", "e-mail", "a b c"]
    truths = [word(text, left=200 * index) for index, text in enumerate(texts)]
    assert word_spotting(truths, [word("JOE"), word("bar", 200), word("or", 400)]) == Score(2, 2, 2)


def test_bag_of_words_ignores_boxes():
    truths = [word("Fish"), word("fish", 200), word("&", 400), word("chips", 600), word(None, 800)]
    assert bag_of_words(truths, [word("FISH & CHIPS to go 123", 900)]) == Score(2, 2, 3)


def test_bag_of_words_drops_what_is_read_in_a_dont_care_region():
    assert bag_of_words([word("Fish"), word(None, 200)], [word("blur", 200)]) == Score(0, 0, 1)


@pytest.mark.parametrize(
    ("form", "line", "points", "text"),
    [
        ("icdar2015", "1,2,3,4,5,6,7,8,$1,200", 4, "$1,200"),
        ("icdar2015", "1,2,3,4,5,6,7,8,1,200,000", 4, "1,200,000"),
        ("icdar2015", "1, 2, 3, 4, 5, 6, 7, 8, ###", 4, None),
        ("icdar2015", '1,2,3,4,5,6,7,8,"Sale"', 4, '"Sale"'),
        ("icdar2015", "1,2,3,4,5,6,7,8,9,10,11,12,CURVE", 6, "CURVE"),
        ("polygons", "1,2,3,4,5,6,2016", 3, "2016"),
        ("polygons", "1,2,3,4,5,6,nan", 3, "nan"),
        ("polygons", "1.5,2,A", 1, "A"),
        ("polygons", "1;2;3;4;5;6;1,2,3", 3, "1,2,3"),
        ("polygons", "1\t2\t3\t4\t5\t6\tA\xa0B", 3, "A B"),
        ("icdar2015", '"1","2","3","4","5","6","7","8","A"', 4, "A"),
        ("polygons", '1,2,3,4,5,6,"a,b"', 3, "a,b"),
    ],
)
def test_label_lines(form, line, points, text):
    (label,) = parse_labels(f"\r\n{line}\r\n", form, "labels.txt")
    assert (len(label.polygon), label.text) == (points, text)


def test_a_comma_ends_a_word_unless_it_pads_every_line():
    def texts(content):
        return [label.text for label in parse_labels(content, "polygons", "labels.txt")]

    assert texts("1,2,Yes,\n1,2,###") == ["Yes,", None]
    assert texts("1,2,Yes,\n1,2,###,") == ["Yes", None]


@given(
    st.text(LATIN.replace(" ", ""), min_size=1, max_size=8)
    | st.text('0123,"', min_size=1, max_size=8),
    st.integers(3, 9),
)
def test_written_labels_are_read_back(text, points):
    written = Label(np.arange(2.0 * points).reshape(-1, 2), text)
    (label,) = parse_labels(format_labels([written]), "polygons", "labels.txt")
    assert (label.polygon.tolist(), label.text or "###") == (written.polygon.tolist(), text)


@pytest.mark.parametrize("line", ["1 2 3 4 5 6 7 8 A", "1,2,3,4,5,6,A", "1,2,3,4,5,6,7,8"])
def test_a_bad_label_names_its_file_and_line(line):
    with pytest.raises(UsageError, match=r"gt_1\.txt, line 2"):
        parse_labels(f"1,2,3,4,5,6,7,8,A\n{line}", "icdar2015", "gt_1.txt")


def test_evaluate_scores_json_lines_and_counts_an_unpredicted_photo_as_missed(tmp_path):
    (tmp_path / "gt_a.txt").write_text("\ufeff0,0,100,0,100,20,0,20,Open\r\n", "utf-8")
    (tmp_path / "b.jpg.txt").write_text("0,0,50,0,100,0,100,20,0,20,Shut\n")
    found = Instance(polygon=box(0, 0, 100, 20).tolist(), text="OPEN", detection_score=1, line=0)
    predictions = tmp_path / "found.jsonl"
    predictions.write_text(Result(image="some/where/a.jpg", instances=[found]).model_dump_json())

    done = sightread("evaluate", tmp_path, predictions, "--json")
    scores = json.loads(done.stdout)
    assert list(scores) == ["detection", "end_to_end", "word_spotting", "bag_of_words"]
    assert all((one["precision"], one["recall"]) == (1, 0.5) for one in scores.values())
    assert "no prediction" in done.stderr
    assert (
        "word spotting"
        in sightread("evaluate", tmp_path, predictions, "--protocol", "word-spotting").stdout
    )

    predictions.write_text(Result(image="other.jpg").model_dump_json())
    assert "names differ" in refusal("evaluate", tmp_path, predictions)


def test_total_text_and_ctw1500_labels_are_read(tmp_path):
    numbers = ",".join(map(str, range(28)))
    (tmp_path / "poly_gt_a.txt").write_text(
        "x: [[10 50\n 52 12]], y: [[5 7 30 28]], ornt: [u'c'], transcriptions: [u\"JOE'S\"]\r"
        "x: [[1 2 3]], y: [[4 5 6]], ornt: [u'#'], transcriptions: [u'#']\n"
    )
    (tmp_path / "b.txt").write_text(f"{numbers},####Open, daily\n{numbers},#######\n")
    (tmp_path / "c.xml").write_text(
        f"<Annotataions><image file='c.jpg'><box><label> A &amp; B </label>"
        f"<segs> {numbers} </segs></box></image></Annotataions>"
    )
    found = {
        key: [(len(label.polygon), label.text) for label in labels]
        for key, labels in read_labels(tmp_path).items()
    }
    assert found == {
        "a": [(4, "JOE'S"), (3, None)],
        "b": [(14, "Open, daily"), (14, None)],
        "c": [(14, "A & B")],
    }
