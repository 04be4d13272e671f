"""Each command starts from no workers under Ray's real autoscaler, and gives its nodes back."""

import io
import subprocess
import threading
from concurrent.futures import ThreadPoolExecutor

import pyarrow as pa
import pytest
import torch
from PIL import Image
from pyarrow import parquet

from tests.support.clusters import autoscaling_cluster
from tests.support.commands import command, sightread
from tests.support.services import serving, wait_until

pytestmark = pytest.mark.ray


class Workers:
    """Counts the worker nodes, and remembers the most that were up at once."""

    def __init__(self, cluster):
        self.cluster, self.most = cluster, 0

    def count(self):
        count = sum(node["Alive"] for node in self.cluster.global_state.node_table()) - 1
        self.most = max(self.most, count)
        return count

    def claimed_cores(self):
        state = self.cluster.global_state
        return state.cluster_resources().get("CPU", 0) - state.available_resources().get("CPU", 0)


@pytest.fixture(scope="module")
def head(tmp_path_factory):
    with autoscaling_cluster(tmp_path_factory.mktemp("autoscaler")) as cluster:
        yield cluster


@pytest.fixture
def workers(head, monkeypatch):
    """None is up when a test begins, and the test fails unless all go when it has ended."""
    monkeypatch.setenv("RAY_ADDRESS", head.address)
    workers, ended = Workers(head), threading.Event()
    assert not workers.count()

    def watch():
        while not ended.wait(0.2):
            workers.count()

    (watcher := threading.Thread(target=watch)).start()
    yield workers
    ended.set()
    watcher.join()
    wait_until(lambda: not workers.count(), 90)


def jpeg():
    Image.new("RGB", (320, 240), "grey").save(content := io.BytesIO(), "JPEG")
    return content.getvalue()


def test_a_small_job_starts_one_node_and_says_which_device_it_chose(
    workers, smallest, dataset, tmp_path
):
    said = sightread("features", dataset, tmp_path, "--config", smallest).stderr
    assert "Waiting for the cluster to start a node with a CPU" in said
    assert "Using CPUs, since no GPU node is up" in said
    assert "convnext ran on CPU" in said
    assert workers.most == 1


def test_a_large_job_grows_without_being_told_a_size(workers, tmp_path):
    parquet.write_table(pa.table({"image": [jpeg()] * 20_000}), source := tmp_path / "in.parquet")
    with subprocess.Popen(command("annotate", source, tmp_path / "out", "--config", "fast")) as job:
        try:
            wait_until(lambda: job.poll() is not None or workers.claimed_cores() > 1.5, 300)
            assert job.poll() is None
        finally:
            job.terminate()


@pytest.mark.skipif(torch.cuda.is_available(), reason="the declared GPU would work")
def test_a_gpu_node_is_started_when_asked_for_and_one_that_does_not_work_fails_the_job(
    workers, smallest, photos, tmp_path
):
    options = ("--config", smallest, "--device", "cuda")
    said = sightread("annotate", photos / "a.jpg", tmp_path, *options, status=1).stderr
    assert "1 × 1 GPU for detecting and reading" in said
    assert "no device 'cuda' (" in said
    assert workers.most == 1
    assert not any(tmp_path.glob("*.parquet"))


def test_training_waits_aloud_for_as_many_nodes_as_it_has_workers(
    workers, smallest, dataset, tmp_path
):
    options = ("--config", smallest, "--steps", 1, "--workers", 2)
    options += ("--set", "training.general_photos=0")
    said = sightread("train", "detector", dataset, tmp_path, *options).stderr
    assert "Waiting for the cluster to grow from 0 GPU and 1 CPU. This needs 2 × 1 CPU" in said
    assert workers.most == 2


def test_a_service_grows_under_load_and_shrinks_after_it(workers):
    settings = "serving={upscale_seconds: 1, downscale_seconds: 2, detector: {batch: 2}}"
    with serving("--config", "fast", "--set", settings) as service, ThreadPoolExecutor(4) as users:
        assert workers.most == 1
        photo, enough = jpeg(), threading.Event()

        def send():
            while not enough.is_set():
                service.post("/v1/spot", files={"image": ("a.jpg", photo)}).raise_for_status()

        sending = [users.submit(send) for _ in range(4)]
        try:
            wait_until(lambda: service.replicas("detector") > 1, 300)
        finally:
            enough.set()
        for user in sending:
            user.result()
        assert workers.most > 1
        wait_until(lambda: workers.count() == 1)
