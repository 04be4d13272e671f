"""Jobs on real Ray, while the driver, the bucket, a node or a worker fails."""

import json
import os
import subprocess
import time
from pathlib import Path

import psutil
import pyarrow as pa
import pytest
from pyarrow import parquet

from sightread.actors.fault_isolation import CRASHED
from sightread.errors import SightreadError
from sightread.results.store import read_parts
from sightread.storage.locks import only_writer
from tests.support.archives import dot, tar_of
from tests.support.clusters import local_cluster
from tests.support.commands import command, sightread, stored
from tests.support.services import wait_until

pytestmark = pytest.mark.ray


@pytest.fixture
def controls(tmp_path, monkeypatch):
    """A folder that tests/mishaps reads and writes. Photos are slow while `slow` is in it."""
    (folder := tmp_path / "controls").mkdir()
    (folder / "slow").touch()
    monkeypatch.setenv("MISHAPS", str(folder))
    monkeypatch.setenv(
        "PYTHONPATH", str(Path(__file__).parents[1] / "support/mishaps"), prepend=os.pathsep
    )
    return folder


@pytest.fixture
def start():
    drivers = []

    def started(*arguments):
        drivers.append(psutil.Popen(command(*arguments), stderr=subprocess.PIPE, text=True))
        return drivers[-1]

    yield started
    for driver in drivers:
        if driver.poll() is None:
            driver.kill()


def wait_for(driver, condition):
    wait_until(lambda: driver.poll() is not None or condition(), 300)
    assert driver.poll() is None, driver.stderr.read()


def ending(driver):
    said = driver.communicate(timeout=400)[1]
    assert driver.returncode == 0, said
    return said


def test_a_job_in_a_bucket_outlasts_a_kill_and_an_outage(bucket, smallest, controls, start):
    source, out = bucket.folder("in"), bucket.folder("out")
    widths = {f"{number:03}.png": 10 + number for number in range(150)}
    for name, width in widths.items():
        (source / name).write_bytes(dot(width))
    (source / "z.tar").write_bytes(tar_of({"1.png": dot(1), "2.png": dot(2)}))
    arguments = ("annotate", bucket.uri("in"), bucket.uri("out"), "--config", smallest)

    def saved():
        return [row for part in read_parts(out) for row in part.to_pylist()]

    driver = start(*arguments)
    wait_for(driver, saved)
    with pytest.raises(SightreadError, match="Another job"), only_writer(out):
        pass
    children = driver.children(recursive=True)
    driver.kill()
    driver.wait()
    finished = saved()
    for seen in controls.glob("width-*"):
        seen.unlink()

    driver = start(*arguments)
    wait_for(driver, lambda: len(saved()) > len(finished))
    assert len(saved()) < len(widths)
    bucket.switch_off()
    (controls / "slow").unlink()
    time.sleep(10)
    bucket.switch_on()

    assert "152 photos are in" in ending(driver)
    assert not any((controls / f"width-{row['width']}").exists() for row in finished)
    assert not any(name.startswith("_work") for name in out.walk())
    expected = widths | {"z.tar/1": 1, "z.tar/2": 2}
    assert [(row["image"], row["width"]) for row in saved()] == list(expected.items())
    alive = psutil.wait_procs(children, timeout=0)[1]
    working = [child for child in alive if child.status() != psutil.STATUS_ZOMBIE]
    assert all("Agent" in child.name() for child in working)  # they end a minute later


@pytest.fixture
def spot_cluster(controls):
    with local_cluster(num_cpus=0) as cluster:
        yield cluster


def test_a_pool_grows_loses_a_node_takes_another_and_survives_a_deadly_photo(
    spot_cluster, smallest, controls, start, tmp_path
):
    widths = [*(10 + number % 50 for number in range(1200)), 666, 7]
    shops = pa.array([f"shop {width}" for width in widths]).dictionary_encode()
    table = pa.table({"id": range(len(widths)), "image": map(dot, widths), "shop": shops})
    parquet.write_table(table, tmp_path / "in.parquet", row_group_size=500)
    arguments = ("annotate", tmp_path / "in.parquet", out := tmp_path / "out", "--id-column", "id")
    options = ("--config", smallest, "--address", spot_cluster.address, "--batch-size", 4)

    def at_work(node):
        return (controls / f"raylet-{node.all_processes['raylet'][0].process.pid}").exists()

    first, second = (spot_cluster.add_node(num_cpus=1, num_gpus=1) for _ in range(2))
    driver = start(*arguments, *options, "--gpus", "1:2", "--keep", "shop")
    wait_for(driver, lambda: at_work(first) and at_work(second) and any(out.glob("part-*")))
    spot_cluster.remove_node(first, allow_graceful=False)
    third = spot_cluster.add_node(num_cpus=1, num_gpus=1)
    wait_for(driver, lambda: at_work(third))
    (controls / "slow").unlink()

    assert "1 to 2 × 1 GPU" in ending(driver)
    rows = sorted(stored(out), key=lambda row: row["id"])
    assert [row["error"] or row["width"] for row in rows] == [*widths[:-2], CRASHED, 7]
    assert [row["shop"] for row in rows] == shops.to_pylist()
    assert json.loads((out / "_progress.json").read_text())["gpu_hours"] > 0


def test_a_trial_does_so_many_photos_and_projects_a_million(smallest, tmp_path):
    (tmp_path / "in.tar").write_bytes(tar_of({f"{number}.png": dot(9) for number in range(50)}))
    done = sightread(
        "annotate", tmp_path / "in.tar", tmp_path / "out", "--config", smallest, "--limit", 10
    )
    assert len(stored(tmp_path / "out")) == 10
    assert "A million photos like these need about" in done.stderr
    assert json.loads((tmp_path / "out/_progress.json").read_text())["state"] == "stopped"
    assert not done.stdout
