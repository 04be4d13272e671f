import json
import os
import subprocess
import sys

import pytest
import torch
from PIL import Image
from typer.testing import CliRunner

from sightread.cli.main import app
from tests.support.commands import printed, refusal, sightread
from tests.support.pictures import assert_is_variant, sign, write_variants


def test_help_imports_nothing_heavy():
    heavy = {"torch", "ray", "numpy", "pydantic"}
    check = f"import sys, sightread.cli.main; assert not {heavy} & set(sys.modules)"
    subprocess.run([sys.executable, "-c", check], check=True)
    assert all(
        name in sightread("--help").stdout for name in ("spot", "annotate", "evaluate", "synth")
    )


def test_a_folder_is_read_and_drawn_and_bad_files_are_error_records(photos, tmp_path):
    done = sightread("spot", photos, "--json", "--draw", tmp_path, "--device", "cpu", status=1)
    records = {record["image"]: record for record in printed(done)}
    assert list(records) == [
        "a.jpg",
        "cut.jpg",
        "empty.jpg",
        "page.jpg",
        "shop [1]/a.jpg",
        "看板.PNG",
    ]
    assert [word["text"] for word in records["shop [1]/a.jpg"]["instances"]] == ["Garden", "Centre"]
    for name, cause in (
        ("cut.jpg", "cut off"),
        ("empty.jpg", "empty"),
        ("page.jpg", "not an image"),
    ):
        assert cause in records[name]["error"]
        assert records[name]["instances"] == []
    assert "1 .txt" in done.stderr

    drawings = sorted(path.relative_to(tmp_path).as_posix() for path in tmp_path.rglob("*.jpg"))
    assert drawings == ["a.jpg.spotted.jpg", "shop [1]/a.jpg.spotted.jpg", "看板.PNG.spotted.jpg"]
    assert Image.open(tmp_path / drawings[0]).convert("HSV").getchannel("S").getextrema()[1] > 200


def test_a_photo_gives_the_same_words_however_it_was_saved(tmp_path):
    names = write_variants(tmp_path)
    (tmp_path / ".DS_Store").write_bytes(bytes(8))
    done = CliRunner().invoke(app, ["spot", str(tmp_path), "--json"])
    records = [json.loads(line) for line in done.stdout.splitlines()]
    assert sorted(record["image"] for record in records) == sorted(names)
    for record in records:
        assert_is_variant(record)


def test_plain_output_is_names_and_text_that_cannot_steer_a_terminal(tmp_path):
    (tmp_path / "work").mkdir()
    sign("EXIT").save(tmp_path / "\x1b[2J.png")
    done = sightread("spot", "../\x1b[2J.png", "--draw", "drawn", cwd=tmp_path / "work")
    assert done.stdout == "../\\x1b[2J.png\n  EXIT\n"
    assert len(list((tmp_path / "work/drawn").rglob("*.spotted.jpg"))) == 1


def test_without_a_reader_there_are_polygons_and_no_text(photos, tmp_path):
    (tmp_path / "mine.yaml").write_text("reader: null\n")
    (record,) = printed(
        sightread("spot", photos / "a.jpg", "--json", "--config", tmp_path / "mine.yaml")
    )
    assert [(word["text"], word["confidence"]) for word in record["instances"]] == [
        (None, None)
    ] * 2


@pytest.mark.parametrize("command", ["spot", "annotate"])
def test_mistakes_are_one_line(command, photos, tmp_path):
    out = [tmp_path / "out"] if command == "annotate" else []
    assert "does not exist" in refusal(command, tmp_path / "missing", *out)
    assert "holds no photos" in refusal(command, tmp_path, *out)
    assert "min_confidence" in refusal(command, photos, *out, "--set", "minconfidence=1")
    offline = os.environ | {"HF_HOME": str(tmp_path / "cache"), "HF_HUB_OFFLINE": "1"}
    assert "Cannot download timm/convnext_tiny" in refusal(
        command, photos, *out, status=1, env=offline
    )
    assert not (tmp_path / "out").exists()


@pytest.mark.skipif(torch.cuda.is_available(), reason="this machine has a GPU")
def test_a_missing_device_is_one_line(photos):
    assert "no device 'cuda'" in refusal("spot", photos / "a.jpg", "--device", "cuda")


@pytest.mark.skipif(sys.platform != "linux", reason="other systems allow no such names")
def test_odd_folder_entries_stop_nothing_and_double_nothing(tmp_path):
    sign("EXIT").save(tmp_path / "no-extension", "PNG")
    (tmp_path / "circle").symlink_to(tmp_path)
    (tmp_path / "broken.jpg").symlink_to(tmp_path / "nowhere")
    (tmp_path / os.fsdecode(b"caf\xe9.jpg")).write_bytes(b"")
    errors = {
        record["image"]: record["error"]
        for record in printed(sightread("spot", tmp_path, "--json", status=1))
    }
    assert errors == {
        "broken.jpg": "the file cannot be opened: No such file or directory",
        "caf\\xe9.jpg": "the file cannot be opened: its name is not UTF-8, so rename it",
        "no-extension": None,
    }
