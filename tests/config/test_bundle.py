import shutil

import huggingface_hub
import pytest
from typer.testing import CliRunner

from sightread import Spotter
from sightread.cli.main import app
from sightread.config.bundles import write_bundle
from sightread.config.loading import load_config
from sightread.config.models import identity
from sightread.errors import UsageError
from sightread.storage.files import Folder
from tests.support.pictures import sign, words


@pytest.fixture
def no_hub(monkeypatch):
    def unplug():
        monkeypatch.setattr(
            huggingface_hub, "snapshot_download", lambda name, **_: pytest.fail(name)
        )

    return unplug


def test_a_moved_bundle_reads_the_same_without_a_hub(spotter, no_hub, tmp_path):
    assert CliRunner().invoke(app, ["bundle", str(tmp_path / "made")]).exit_code == 0
    no_hub()
    moved = (tmp_path / "made").rename(tmp_path / "moved")
    assert not any(file.is_symlink() for file in moved.rglob("*"))
    photo = sign("OPEN LATE")
    result = Spotter.load(moved, device="cpu").spot(photo)
    assert (result, words(result)) == (spotter.spot(photo), ["OPEN", "LATE"])
    assert identity(load_config(moved)) == identity(spotter.config)  # so a job resumes with it


def test_a_bundle_in_a_bucket_is_fetched_from_there(smallest, bucket, tmp_path, monkeypatch):
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path))
    write_bundle(load_config(smallest), bucket.folder("bundle"))
    fetched = Spotter.load(bucket.uri("bundle"), device="cpu")
    assert fetched.config.detector.encoders["convnext"].model.startswith("s3://")
    assert identity(fetched.config) == identity(load_config(smallest))
    assert fetched.spot(sign("A")).error is None


def test_a_bundle_holds_a_vlm_with_its_processor(smallest, qwen_folder, tmp_path):
    copy = shutil.copytree(qwen_folder, tmp_path / "qwen")
    config = load_config(smallest, {"reader": {"kind": "vlm", "model": str(copy)}})
    write_bundle(config, Folder.at(tmp_path / "bundle"))
    shutil.rmtree(copy)
    assert Spotter.load(tmp_path / "bundle", device="cpu").spot(sign("A")).error is None
    with pytest.raises(UsageError, match="made differently"):
        write_bundle(load_config(smallest), Folder.at(tmp_path / "bundle"))
