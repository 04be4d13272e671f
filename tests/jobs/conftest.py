import pytest

from sightread.config.loading import load_config
from sightread.jobs import planner, table_plans
from tests.support.archives import dot
from tests.support.jobs import LocalJob, write


@pytest.fixture(autouse=True)
def small_shards(monkeypatch):
    for module in (planner, table_plans):
        monkeypatch.setattr(module, "SHARD_PHOTOS", 4)


@pytest.fixture
def annotate(smallest, tmp_path):
    return LocalJob(load_config(smallest), tmp_path / "out")


@pytest.fixture
def tree(tmp_path):
    names = ["a.png", "b.PNG", "2023/c.png", "2024/d.png", "2024/may/e.png", "shop [1]/f.png"]
    files = {name: dot(10 + index) for index, name in enumerate(names)}
    return write(tmp_path / "tree", files | {"a.txt": b"", ".DS_Store": b""})
