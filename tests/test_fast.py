"""The `fast` preset, and training a student."""

import subprocess
import sys
from itertools import count

import numpy as np
import pytest
from PIL import Image, ImageSequence

from sightread import Spotter
from sightread.config.bundles import write_bundle
from sightread.config.loading import load_config
from sightread.detection.networks.heads import probabilities
from sightread.encoders.ensemble import as_batch
from sightread.errors import SightreadError
from sightread.storage.files import Folder
from sightread.training.plans import plan_training
from tests.support.commands import assert_same, refusal
from tests.support.in_process import ALONE, trained
from tests.support.pictures import arch, sign, words

SHORT = {"training": {"crop": 128, "general_photos": 2, "student": {"batch": 2, "validations": 1}}}
SMALL_INSTALL = """
import runpy, sys
sys.modules |= dict.fromkeys(["torch", "pyarrow", "onnx", "huggingface_hub", "ray", "fontTools"])
runpy.run_module("sightread", run_name="__main__")
"""


@pytest.fixture(scope="module")
def fast():
    return Spotter.load("fast")


def test_it_reads_with_no_torch_no_download_and_no_telemetry(photos, tmp_path):
    environment = dict.fromkeys(
        ("HOME", "XDG_CACHE_HOME", "HF_HOME", "HF_HUB_CACHE"), str(tmp_path)
    )
    done = subprocess.run(
        [sys.executable, "-c", SMALL_INSTALL, "spot", photos / "a.jpg", "--config", "fast"],
        env=environment,
        capture_output=True,
        text=True,
    )
    assert "FRESH BREAD" in done.stdout, done.stderr
    assert not list(tmp_path.iterdir())


def test_a_small_install_draws_a_folder_and_says_what_to_install_for_more(photos, tmp_path):
    def run(*arguments):
        command = [sys.executable, "-c", SMALL_INSTALL, *arguments]
        return subprocess.run(command, capture_output=True, text=True)

    assert (
        "Garden" in run("spot", photos / "shop [1]", "--config", "fast", "--draw", tmp_path).stdout
    )
    assert (tmp_path / "a.jpg.spotted.jpg").exists()
    assert "does not exist" in run("spot", tmp_path / "absent", "--config", "fast").stderr
    assert "Run `pip install .`" in run("spot", photos / "a.jpg").stderr
    refused = run("annotate", photos, tmp_path / "out", "--config", "fast")
    assert "Run `SIGHTREAD_INSTALL=fast-jobs pip install .`" in refused.stderr


def test_photos_side_by_side_come_in_order_and_as_they_do_alone(fast, monkeypatch):
    photos = [sign("Garden Centre"), b"broken", arch("BAKERY"), sign("EXIT"), sign("24 hours")]
    monkeypatch.setattr(fast, "threads", 2)
    together = list(fast.spot_many(photos))
    assert [words(one) for one in together[:3]] == [["Garden", "Centre"], [], ["BAKERY"]]
    monkeypatch.setattr(fast, "threads", 1)
    assert_same(*([one.model_dump() for one in run] for run in (together, fast.spot_many(photos))))


def test_it_takes_few_photos_ahead_of_its_caller(fast, monkeypatch):
    monkeypatch.setattr(fast, "threads", 2)
    taken = count()
    assert next(fast.spot_many(sign("EXIT") for _ in taken)).text == "EXIT"
    assert next(taken) <= 4


def test_a_bundle_of_it_reads_the_same(fast, tmp_path):
    write_bundle(fast.config, Folder.at(tmp_path))
    assert Spotter.load(tmp_path).spot(sign("EXIT")) == fast.spot(sign("EXIT"))


def test_training_starts_from_the_shipped_student(fast, dataset):
    task = plan_training("student", str(dataset), load_config(overrides=SHORT)).task(ALONE)
    photo = [np.array(sign("FRESH BREAD"))]
    ours = probabilities(task.head([as_batch(photo, ALONE.device)]).detach())
    assert ours.max() > 0.9
    assert np.abs(ours - fast.detect.detector.network.predict(photo)).mean() < 0.005


def test_a_trained_student_is_a_whole_spotter_in_onnx(dataset, tmp_path):
    status = trained("student", dataset, tmp_path, load_config(overrides=SHORT), 2)
    assert status.scores[2] > max(0.8 * status.scores[0], 0.15)
    weights = sorted(path.name for path in tmp_path.glob("*.[os]*"))
    assert weights == ["detector.onnx", "reader.onnx"]
    assert b"site-packages" not in (tmp_path / "reader.onnx").read_bytes()
    assert Spotter.load(tmp_path).spot(sign("FRESH BREAD")).text == "FRESH BREAD"


@pytest.mark.parametrize(
    ("stage", "cause"), [("detector", "learns from a teacher"), ("reader", "cannot be trained")]
)
def test_what_cannot_be_trained_says_what_can(stage, cause, dataset):
    with pytest.raises(SightreadError, match=cause):
        plan_training(stage, str(dataset), load_config("fast"))


def test_a_gpu_or_a_damaged_file_is_one_line(photos, tmp_path):
    arguments = ("spot", photos / "a.jpg", "--config", "fast")
    assert "CPUs alone" in refusal(*arguments, "--device", "cuda")
    (cut := tmp_path / "cut.onnx").write_bytes(b"\x08\x07\x3a\xff\xff")
    assert "not an ONNX file" in refusal(*arguments, "--set", f"detector.weights={cut}", status=1)


def test_each_page_is_read_although_the_caller_turns_them_in_one_image(fast, monkeypatch, tmp_path):
    monkeypatch.setattr(fast, "threads", 2)
    texts = ["EXIT", "BAKERY", "GARDEN", "STATION", "MARKET", "COFFEE"]
    first, *others = map(sign, texts)
    first.save(tmp_path / "fax.tif", save_all=True, append_images=others)
    pages = ImageSequence.Iterator(Image.open(tmp_path / "fax.tif"))
    assert [result.text for result in fast.spot_many(pages)] == texts
