import os
import shutil
from pathlib import Path

import pytest
from hypothesis import settings

from sightread import Spotter
from sightread.storage.files import Folder
from sightread.synth.materials import Materials
from sightread.synth.writing import write_scenes
from tests.support.buckets import running_bucket
from tests.support.pictures import SCRIPT_FONTS, sign
from tests.support.smallest import smallest_spotter
from tests.support.tiny import tiny_config, tiny_convnext, tiny_qwen

# Two files run at once, so neither may starve the other's Ray workers.
os.environ.setdefault("RAY_worker_niceness", "0")

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=60, database=None)
settings.load_profile("seeded")

MARKS_BY_FIXTURE = {"data": "data", "script_fonts": "fonts"}


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(items):
    """A file stays in one process. Tests that start Ray share one: two Rays disturb each other."""
    for item in items:
        for fixture in MARKS_BY_FIXTURE.keys() & item.fixturenames:
            item.add_marker(MARKS_BY_FIXTURE[fixture])
        group = "ray" if item.get_closest_marker("ray") else item.path.stem
        item.add_marker(pytest.mark.xdist_group(group))


@pytest.fixture(scope="session")
def spotter():
    return Spotter.load(device="cpu")


@pytest.fixture(scope="session")
def materials():
    return Materials.load()


@pytest.fixture(scope="session")
def data():
    """The folder that holds icdar2015/. See docs/development.md."""
    if "SIGHTREAD_DATA" not in os.environ:
        pytest.skip("SIGHTREAD_DATA is not set")
    return Path(os.environ["SIGHTREAD_DATA"])


@pytest.fixture(scope="session")
def script_fonts(tmp_path_factory):
    """A folder with a font for each script. See docs/development.md."""
    if "SIGHTREAD_FONTS" not in os.environ:
        pytest.skip("SIGHTREAD_FONTS is not set")
    folder = tmp_path_factory.mktemp("fonts")
    for name in set(SCRIPT_FONTS.values()):
        shutil.copy(next(Path(os.environ["SIGHTREAD_FONTS"]).rglob(name)), folder)
    return folder


@pytest.fixture(scope="session")
def photos(tmp_path_factory):
    """Three good photos, three bad ones, and files that are no photos."""
    folder = tmp_path_factory.mktemp("photos")
    (folder / "shop [1]").mkdir()
    sign("FRESH BREAD").save(folder / "a.jpg")
    sign("Garden Centre").save(folder / "shop [1]" / "a.jpg")
    sign("EXIT").save(folder / "看板.PNG", "PNG")
    (folder / "empty.jpg").write_bytes(b"")
    (folder / "cut.jpg").write_bytes((folder / "a.jpg").read_bytes()[:1500])
    (folder / "page.jpg").write_text("<html>Not found</html>")
    (folder / "a.txt").write_text("0,0,1,0,1,1,0,1,label")
    shutil.copy(folder / "a.jpg", folder / "._a.jpg")
    return folder


@pytest.fixture(scope="session")
def convnext_folder(tmp_path_factory):
    return tiny_convnext(tmp_path_factory.mktemp("convnext"))


@pytest.fixture(scope="session")
def qwen_folder(tmp_path_factory):
    return tiny_qwen(tmp_path_factory.mktemp("qwen"))


@pytest.fixture(scope="session")
def tiny(tmp_path_factory, convnext_folder, qwen_folder):
    return tiny_config(tmp_path_factory.mktemp("tiny"), convnext_folder, qwen_folder)


@pytest.fixture(scope="session")
def smallest(tmp_path_factory):
    return smallest_spotter(tmp_path_factory.mktemp("smallest"))


@pytest.fixture(scope="session")
def bucket():
    with running_bucket() as running:
        yield running


@pytest.fixture(scope="session")
def dataset(tmp_path_factory, materials):
    folder = tmp_path_factory.mktemp("dataset")
    list(write_scenes(Folder.at(folder), 12, (320, 256), materials, seed=0))
    return folder
