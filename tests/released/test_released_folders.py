"""Folders that release 0.1.0 wrote still open and resume.

`format-1.tar.gz` was made by that release's code and is never made again. With tiny inputs and
random weights, it holds a bundle, three jobs that stopped after two photos, a feature store, and a
detector's run that stopped after two of four steps. `last-loss.json` is that run's, unstopped.
"""

import json
import tarfile
from pathlib import Path

import pytest

from sightread import Spotter
from sightread.config.loading import load_config
from sightread.config.models import is_default
from sightread.jobs.opening import Consent
from sightread.results.reading import read_results
from sightread.results.store import shortfall
from sightread.storage import manifests
from sightread.storage.files import Folder
from sightread.training.plans import plan_training
from tests.support.archives import dot
from tests.support.commands import stored
from tests.support.in_process import trained
from tests.support.jobs import LocalJob

MADE_IN = "/tmp/format-1"
WIDTHS = list(range(64, 70))


@pytest.fixture
def old(tmp_path):
    """The folders as if they had been made here, with their files' times."""
    with tarfile.open(Path(__file__).with_name("format-1.tar.gz")) as archive:
        archive.extractall(tmp_path, filter="data")
    for file in (*tmp_path.rglob("_sightread.json"), tmp_path / "trained/config.yaml"):
        text = file.read_text().replace(f"{MADE_IN}/encoder", "ORIGIN")  # a name, by now
        file.write_text(
            text.replace(MADE_IN, str(tmp_path)).replace("ORIGIN", f"{MADE_IN}/encoder")
        )
    return tmp_path


@pytest.mark.parametrize("folder", ["bundle", "trained"])
def test_a_bundle_and_a_trained_folder_spot(old, folder):
    assert Spotter.load(old / folder).spot(old / "photos/1.png").width == 65


@pytest.mark.parametrize(
    ("job", "source", "options", "photos"),
    [
        ("job", "photos", {}, 6),
        ("tar-job", "more", {}, 3),
        ("table-job", "t.parquet", {"id": "id", "keep": ("shop",)}, 6),
    ],
)
def test_a_job_is_read_and_resumed_without_redoing_a_photo(old, job, source, options, photos):
    before = stored(old / job)
    assert len(list(read_results(old / job))) == 2
    assert shortfall(Folder.at(old / job)).startswith("2 ")
    annotate = LocalJob(load_config(old / "bundle"), old / job)
    assert list(annotate(old / source, **options).values()) == WIDTHS[:photos]
    assert all(row in stored(old / job) for row in before)
    assert len(annotate.seen) == photos - 2
    annotate(old / source, **options)
    assert (annotate.seen, shortfall(Folder.at(old / job))) == ([], None)


def test_a_job_redoes_a_photo_that_was_replaced_since(old):
    (old / "photos/0.png").write_bytes(dot(9))
    annotate = LocalJob(load_config(old / "bundle"), old / "job")
    assert list(annotate(old / "photos").values()) == [9, *WIDTHS[1:]]


def test_a_job_goes_on_with_a_moved_source_and_other_weights(old, smallest):
    annotate = LocalJob(load_config(smallest), old / "job")
    annotate((old / "photos").rename(old / "moved"), consent=Consent(True, "from now on"))
    first, second = manifests.read_manifest(Folder.at(old / "job"))["models"]
    for row in stored(old / "job"):
        assert row["made_by"] == (second if row["image"] in annotate.seen else first)
    assert len(annotate.seen) == 4


def test_a_run_resumes_from_its_checkpoint_and_feature_store_to_the_same_loss(old):
    config, out = load_config(old / "train.yaml", {"training.loaders": 0}), old / "trained"
    plan = plan_training("detector", str(old / "store"), config, 4)
    assert manifests.check(Folder.at(out), "trained", plan.identity, is_default)
    status = trained("detector", old / "store", out, config, 4)
    assert status.loss == pytest.approx(json.loads((old / "last-loss.json").read_text()), rel=1e-3)
