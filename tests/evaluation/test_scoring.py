"""`sightread evaluate`, beyond the plain protocols: lexicons, scripts, lines, sets, reports."""

import json

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from lxml import html
from PIL import Image
from rapidfuzz.distance import Levenshtein
from typer.testing import CliRunner

from sightread import Instance, Result
from sightread.cli.main import app
from sightread.datasets import names
from sightread.datasets.polygon_files import format_labels
from sightread.datasets.scenes import Label
from sightread.errors import UsageError
from sightread.evaluation.characters import script_of
from sightread.evaluation.curves import Curve
from sightread.evaluation.lexicons import Lexicon, read_lexicon
from sightread.evaluation.matching import Overlaps
from sightread.evaluation.predictions import Prediction
from sightread.evaluation.scores import Score, bag_of_words, end_to_end
from tests.support.browsers import MARKUP, launched, new_page
from tests.support.pictures import box
from tests.support.stored_jobs import stored_job


@pytest.fixture(autouse=True)
def _in_an_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.fixture
def write(tmp_path):
    def write(name, content):
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text(content, "utf-8")
        return tmp_path / name

    return write


def place(index, width=100):
    return box(110 * index, 10, 110 * index + width, 30)


def labels(*texts):
    corners = (",".join(f"{x:.0f}" for x in place(index).ravel()) for index in range(len(texts)))
    return "".join(f"{points},{text}\n" for points, text in zip(corners, texts, strict=True))


def found(text, polygon, line=0, **more):
    return Instance(polygon=polygon.tolist(), text=text, detection_score=1, line=line, **more)


def record(image, *words):
    instances = [
        found(one, place(i)) if isinstance(one, str) else one for i, one in enumerate(words)
    ]
    return Result(image=image, instances=instances).model_dump_json() + "\n"


def run(*arguments):
    return CliRunner().invoke(app, ["evaluate", *arguments], catch_exceptions=False).stdout


def scores(*arguments):
    return json.loads(run(*arguments, "--json"))


def counts(figures):
    return figures["matches"], figures["predictions"], figures["truths"]


def test_a_lexicon_mends_one_edit_drops_the_rest_and_leaves_detection_alone(write):
    write("truth/gt_a.txt", labels("Open", "Daily", "Bread"))
    write("found.jsonl", record("a.jpg", "0pen", "daily", "8reod"))
    write("words.txt", "open\nDAILY\nbread\n")
    figures = scores("truth", "found.jsonl", "--lexicon", "words.txt")
    assert counts(figures["end_to_end"]) == counts(figures["word_spotting"]) == (2, 2, 3)
    assert counts(figures["detection"]) == (3, 3, 3)


def test_a_strong_lexicon_serves_its_own_photo_and_none_may_be_missing(write):
    write("truth/gt_a.txt", labels("Bar"))
    write("truth/gt_b.txt", labels("Car"))
    write("found.jsonl", record("a.jpg", "Xar") + record("b.jpg", "Xar"))
    write("strong/voc_a.txt", "BAR")
    with pytest.raises(UsageError, match=r"voc_b\.txt"):
        run("truth", "found.jsonl", "--lexicon", "strong")
    write("strong/b.txt", "CAR")
    assert scores("truth", "found.jsonl", "--lexicon", "strong")["end_to_end"]["f"] == 1


@given(
    st.lists(st.text("AB", min_size=1, max_size=5), max_size=12),
    st.text("ABC", min_size=1, max_size=6),
)
def test_a_lexicon_finds_what_trying_every_word_would(words, reading):
    near = [word for word in words if Levenshtein.distance(word, reading) <= 1]
    expected = min(near, key=lambda word: word != reading, default=None)
    assert Lexicon(words).correct(reading) == expected


@pytest.mark.parametrize(
    "content",
    [
        "\ufeffCafé\r\n\r\n Joe's \r\nYes, sir",
        "Cafe\u0301\rJoe\u2019s\rYes,\xa0sir\r",
        'sep=,\n"Café",\n"Joe\'s",\n"Yes, sir",\n,\n',
    ],
)
def test_a_lexicon_reads_the_same_however_it_was_saved(write, content):
    lexicon = read_lexicon(write("words.txt", content))
    assert list(map(lexicon.correct, ["cafe", "joes", "yes, sir"])) == ["CAFÉ", "JOE'S", "YES, SIR"]


@pytest.mark.parametrize(
    "content", ["the 120\nand 80", "the,120\nand,80", "the\t120", "the, and, of", '[\n"the"\n]']
)
def test_a_table_is_not_taken_for_a_lexicon(write, content):
    with pytest.raises(UsageError, match=r"words\.txt, line 1"):
        read_lexicon(write("words.txt", content))


def test_scripts_are_scored_with_their_confusion_and_their_character_errors(write):
    write("truth/gt_a.txt", labels("Latin,file", "Japanese,東京", "Korean,서울", "None,###"))
    read = [("ﬁle", "Latin"), ("東凉", "Chinese"), ("서울", "Korean"), ("x", "Latin")]
    words = [found(text, place(i), script=script) for i, (text, script) in enumerate(read)]
    write("found.jsonl", record("a.jpg", *words))
    figures = scores("truth", "found.jsonl")
    assert counts(figures["script"]) == (2, 3, 3)
    assert figures["script"]["confusion"]["Japanese"] == {"Chinese": 1, "Korean": 0, "Latin": 0}
    rates = figures["end_to_end"]["character_error_rate"]
    assert rates == {"all": 1 / 8, "Japanese": 0.5, "Korean": 0, "Latin": 0}
    assert "true script by predicted" in run("truth", "found.jsonl")


def test_labels_and_scores_take_scripts_beyond_mlts(write):
    texts = {"Cyrillic": "Выход", "Greek": "Έξοδος", "Hebrew": "יציאה", "Thai": "ทางออก"}
    write("truth/gt_a.txt", labels(*map(",".join, texts.items())))
    words = [found(texts[script], place(i), script=script) for i, script in enumerate(texts)]
    write("found.jsonl", record("a.jpg", *words))
    figures = scores("truth", "found.jsonl")
    assert counts(figures["script"]) == counts(figures["end_to_end"]) == (4, 4, 4)


def test_a_text_tells_its_script_where_the_label_does_not():
    texts = ["Café", "24", "東京", "東京タワー", "3층", "खुला", "Выход", "A店", "&"]
    scripts = "Latin Latin Chinese Japanese Korean Hindi Cyrillic Mixed Symbols"
    assert list(map(script_of, texts)) == scripts.split()


def test_vowel_signs_do_not_cut_a_word_out_of_the_bag():
    words = [Label(place(0), "खुला")]
    assert bag_of_words(words, words) == Score(1, 1, 1)


def arc(start, end):
    angles = np.radians(np.linspace(start, end, 7))
    rim = np.c_[np.cos(angles), np.sin(angles)]
    return np.vstack([300 + 200 * rim, 300 + 170 * rim[::-1]])


def test_words_are_joined_along_their_curve_when_the_labels_are_lines(write):
    write(
        "truth/a.txt",
        format_labels([Label(arc(180, 360), "Fish and chips"), Label(place(9), "Bar")]),
    )
    words = [
        found("FISH", arc(180, 230)),
        found("AND", arc(240, 290)),
        found("CHIPS", arc(300, 360)),
    ]
    write("found.jsonl", record("a.jpg", *words, found("bar", place(9), line=1)))
    figures = scores("truth", "found.jsonl")
    assert counts(figures["end_to_end"]) == (2, 2, 2)
    assert figures["detection"]["f_at_iou"]["0.6"] == 1
    assert counts(scores("truth", "found.jsonl", "--words")["end_to_end"]) == (1, 4, 2)


def test_f_falls_as_the_iou_rises(write):
    write("truth/gt_a.txt", labels("a", "b"))
    write("found.jsonl", record("a.jpg", found("a", place(0, 60)), found("b", place(1, 85))))
    at_iou = scores("truth", "found.jsonl")["detection"]["f_at_iou"]
    assert at_iou == {"0.5": 1, "0.6": 0.5, "0.7": 0.5, "0.8": 0.5, "0.9": 0}


def test_results_and_label_files_are_compared_side_by_side(write):
    write("truth/gt_a.txt", labels("Open", "Shut"))
    write("ours.json", record("a.jpg", "Open", "Shut"))
    theirs = [{"transcription": "Open", "points": place(0).tolist()}]
    write("theirs.txt", f"photos/a.jpg\t{json.dumps(theirs)}\n")
    figures = scores("truth", "ours.json", "theirs.txt")
    recalls = {name: one["end_to_end"]["recall"] for name, one in figures.items()}
    assert recalls == {"ours.json": 1, "theirs.txt": 0.5}
    rows = run("truth", "ours.json", "theirs.txt").splitlines()[:3]
    assert [row.split()[0] for row in rows] == ["detection", "ours.json", "theirs.txt"]


def test_labels_and_predicted_labels_turn_with_their_photo(write, tmp_path):
    for name in ("truth/gt_a.txt", "theirs/res_a.txt"):
        write(name, labels("Open"))
    write("ours.jsonl", record("a.jpg", found("Open", box(170, 0, 190, 100))))
    (exif := Image.Exif())[0x0112] = 6
    (tmp_path / "shots").mkdir()
    Image.new("RGB", (300, 200)).save("shots/a.jpg", exif=exif)
    figures = scores("truth", "ours.jsonl", "theirs", "--photos", "shots")
    assert [one["detection"]["f"] for one in figures.values()] == [1, 1]


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["found.jsonl", "--protocol", "script"], "names no scripts"),
        (["found.jsonl", "--lexicon", "empty.txt"], "no words"),
        (["found.jsonl", "--lexicon", "absent.txt"], "Cannot read"),
        (["absent.jsonl"], "does not exist"),
        (["found.jsonl", "--report", "found.jsonl"], "not a report"),
        (["found.jsonl", "--report", "truth"], "not a report"),
    ],
)
def test_a_mistake_names_its_cause_and_harms_no_file(write, arguments, cause):
    write("truth/gt_a.txt", labels("Open"))
    write("empty.txt", "")
    predictions = write("found.jsonl", content := record("a.jpg", "Open"))
    with pytest.raises(UsageError, match=cause):
        run("truth", *arguments)
    assert predictions.read_text() == content


def test_unread_text_counts_for_detection_and_script_and_not_as_a_reading(write):
    write("truth/gt_a.txt", labels("Latin,Open", "Arabic,متحف"))
    unread = [found(None, place(1), script="Arabic"), found(None, place(2))]
    write("found.jsonl", record("a.jpg", "Open", *unread))
    figures = scores("truth", "found.jsonl")
    assert (counts(figures["detection"]), counts(figures["script"])) == ((2, 3, 2), (1, 3, 2))
    assert counts(figures["end_to_end"]) == counts(figures["word_spotting"]) == (1, 1, 2)
    assert figures["end_to_end"]["character_error_rate"] == {"all": 0, "Latin": 0}


@pytest.mark.parametrize(
    ("truth", "label", "right", "wrong"),
    [
        ("truth", "truth/test/gt_img_1.txt", "/data/test/img_1.jpg", "train/img_1.jpg"),
        ("truth", "truth/2024/may/gt_a.txt", "may/a.jpg", "2023/may/a.jpg"),
        ("test/labels", "test/labels/gt_a.txt", "test/images/a.jpg", "train/images/a.jpg"),
    ],
)
def test_a_photo_of_the_same_name_in_another_folder_is_not_paired(
    write, truth, label, right, wrong
):
    write(label, labels("Open"))
    write("found.jsonl", record(wrong, "Open"))
    with pytest.raises(UsageError, match="names differ"):
        run(truth, "found.jsonl")
    write("found.jsonl", record(wrong, "Shut") + record(right, "Open"))
    assert scores(truth, "found.jsonl")["end_to_end"]["f"] == 1


@pytest.mark.parametrize("strict", [True, False])
def test_pairing_is_linear_when_base_names_repeat(monkeypatch, strict):
    calls, parts = [], names._parts
    monkeypatch.setattr(names, "_parts", lambda name: calls.append(name) or parts(name))
    entries = [names.LabelEntry((f"{number}/front.jpg",), [], "") for number in range(1000)]
    photos = [f"{number}/front" for number in range(100)]
    assert names.match_photos(entries, photos, strict) == photos + [None] * 900
    assert len(calls) < 2 * len(entries)


def test_an_unfinished_job_is_said_to_be_one(write, tmp_path, caplog):
    for name in "ab":
        write(f"truth/gt_{name}.txt", labels("Open"))
    parts = [[Result.model_validate_json(record(f"{name}.jpg", "Open"))] for name in "ab"]
    (stored_job(tmp_path / "job", tmp_path, *parts) / "part-000001.parquet").unlink()
    run("truth", "job", "--report", "report.html")
    for said in (caplog.text, (tmp_path / "report.html").read_text()):
        assert "unfinished job: 1 of 2 photos are done" in said


def test_the_report_lists_every_error_and_sets_apart_the_photos_that_were_not_read(write, tmp_path):
    for name in ("a", "failed", "unseen"):
        write(f"truth/gt_{name}.txt", labels(*(f"word{number}" for number in range(30))))
    failed = Result(image="failed.jpg", error="the file is empty").model_dump_json()
    write("found.jsonl", record("a.jpg", found(None, place(0)), "word1") + failed)
    run("truth", "found.jsonl", "--report", "report.html")
    page = html.parse(tmp_path / "report.html")

    def texts(path):
        return [" ".join(one.text_content().split()) for one in page.xpath(path)]

    assert texts("//article/h3") == ["a"]
    assert texts("//*[@class='absent']/p") == [
        "failed failed: the file is empty",
        "unseen has no prediction",
    ]
    assert texts("//li") == ["unread word0"] + [f"missed word{number}" for number in range(2, 30)]
    assert texts("//dt") == ["misread", "unread", "missed", "false"]


def test_a_curve_frees_the_truth_that_an_unsure_misreading_took():
    guesses = [Prediction(place(0), "b", confidence=0.3), Prediction(place(0), "a", confidence=0.9)]
    curve = Curve(end_to_end)
    curve.add(Overlaps.of([Label(place(0), "a")], guesses))
    at = curve.scores()
    assert (at[0.3], at[0.35], at[0.9]) == (Score(0, 2, 1), Score(1, 1, 1), Score(1, 1, 1))
    assert at[0.95] == Score(0, 0, 1)


@pytest.mark.browser
def test_the_report_draws_the_errors_fits_a_phone_and_keeps_markup_as_text(write, tmp_path):
    write(f"truth/gt_{MARKUP}.txt", labels("Open", "Daily", "Bread", "Cake"))
    write("truth/gt_unseen.txt", labels("Exit"))
    noise = np.random.default_rng(0).integers(0, 256, (900, 1600, 3), np.uint8)
    Image.fromarray(noise).save(f"truth/{MARKUP}.jpg")
    ghost = found("ghost", box(1400, 800, 1500, 830))
    write(
        f"{MARKUP}.jsonl",
        record(f"{MARKUP}.jpg", "Open", MARKUP, "Bread", ghost) + record("unseen.jpg"),
    )
    for _ in range(2):  # a report may replace a report
        run("truth", f"{MARKUP}.jsonl", "--report", "report.html")
    assert (tmp_path / "report.html").stat().st_size < 250_000

    with launched("chromium") as browser:
        page, fetched = new_page(browser, 360), []
        page.on("request", lambda request: fetched.append(request.url))
        page.goto(address := (tmp_path / "report.html").as_uri())
        assert [" ".join(text.split()) for text in page.locator("li").all_inner_texts()] == [
            f"misread Daily as {MARKUP}",
            "missed Cake",
            "false ghost",
            "missed Exit",
        ]
        assert page.locator("article h3").all_inner_texts() == [MARKUP, "unseen"]
        assert (page.locator("img").count(), page.locator("image").count()) == (0, 1)
        assert page.locator(".chart polyline").count() == 3
        last = page.locator("tr", has_text="detection").locator("td").last.bounding_box()
        assert 300 < last["x"] + last["width"] <= 360
        assert page.evaluate("document.documentElement.scrollWidth") <= 360
        assert [url for url in fetched if not url.startswith("data:")] == [address]
