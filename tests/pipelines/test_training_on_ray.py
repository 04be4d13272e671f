"""`train` on a real Ray cluster of two nodes, and its result in a job and in the service."""

import subprocess
import time

import numpy as np
import psutil
import pytest
import ray.train
import torch
import yaml
from peft import PeftModel
from safetensors.torch import load_file

from sightread.config.loading import PRESETS, load_config
from sightread.detection.scales import overview_of
from sightread.imaging.loading import load_photo
from sightread.reading.vlm.reader import load_vlm
from sightread.stages.detect import DetectStage
from sightread.storage.files import Folder
from sightread.training.status import PROGRESS, SAVED, Status
from tests.support.clusters import BIN, submit
from tests.support.commands import assert_same, command, printed, refusal, sightread, stored
from tests.support.in_process import losses, trained
from tests.support.services import Service, free_port, wait_until

pytestmark = pytest.mark.ray

CPU = torch.device("cpu")
LOSS_TOLERANCE = 1e-3  # relative, at every step, in float32


def training(task, data, out, config, steps, *more):
    return (
        "train",
        task,
        data,
        out,
        "--config",
        config,
        "--steps",
        steps,
        "--workers",
        2,
        "--device",
        "cpu",
        *more,
    )


def losses_of_one_worker(task, data, config, steps, out):
    trained(task, data, out, load_config(config, {"training.reader.zero_stage": 0}), steps)
    return pytest.approx(losses(out), rel=LOSS_TOLERANCE)


def kill_a_worker_after_a_checkpoint(cluster, arguments):
    """Runs a training command, during which one of its two workers dies."""
    driver = subprocess.Popen(
        command(*arguments, "--address", cluster.address), stderr=subprocess.PIPE, text=True
    )
    while not any(arguments[3].glob("_ray/*snapshot.json")):
        assert driver.poll() is None, driver.stderr.read()
        time.sleep(0.1)
    workers = [
        child
        for child in psutil.Process().children(recursive=True)
        if "RayTrainWorker" in " ".join(child.cmdline())
    ]
    workers[-1].kill()
    assert len(workers) == 2
    status = Status.read(Folder.at(arguments[3]), PROGRESS)
    assert 0 < status.step < status.steps
    assert driver.wait(600) == 0, driver.stderr.read()
    assert len(list((arguments[3] / "tensorboard").iterdir())) == 2  # it did start again


@pytest.fixture(scope="module")
def detector(cluster, tiny, store, tmp_path_factory):
    folder = tmp_path_factory.mktemp("detector")
    submit(
        cluster, *training("detector", store[0], folder, tiny, 40, "--set", "detector.min_area=4")
    )
    return folder


@pytest.fixture(scope="module")
def reader(cluster, detector, dataset, tmp_path_factory):
    folder = tmp_path_factory.mktemp("reader")
    submit(cluster, *training("reader", dataset, folder, detector, 6))
    return folder


def test_two_workers_train_the_detector_as_one_does(detector, store, tiny, tmp_path):
    each = losses(detector)
    assert each == losses_of_one_worker("detector", store[0], tiny, 40, tmp_path)
    assert each[40] < 0.95 * each[1]


def test_a_killed_worker_resumes_to_the_same_loss(cluster, detector, store, tiny, tmp_path):
    arguments = training("detector", store[0], tmp_path, tiny, 40, "--set", "detector.min_area=4")
    kill_a_worker_after_a_checkpoint(cluster, arguments)
    assert losses(tmp_path) == pytest.approx(losses(detector), rel=1e-6)
    (kept,) = tmp_path.glob("_ray/checkpoint_*/")
    assert Status.read(Folder.at(kept), SAVED).step == 40
    assert ray.train.Result.from_path(tmp_path / "_ray").metrics["loss"] == losses(tmp_path)[40]
    assert "steps was 40" in refusal(*arguments, "--steps", 50)


def test_zero_2_trains_a_standard_adapter_as_one_plain_worker_does(
    reader, detector, dataset, qwen_folder, tmp_path
):
    assert losses(reader) == losses_of_one_worker("reader", dataset, detector, 6, tmp_path)
    adapted = PeftModel.from_pretrained(load_vlm(str(qwen_folder), CPU)[0], reader / "adapter")
    assert all(weight.any() for name, weight in adapted.named_parameters() if "lora_B" in name)


def test_zero_3_matches_too_and_survives_a_killed_worker(cluster, detector, dataset, tmp_path):
    arguments = training(
        "reader", dataset, tmp_path / "two", detector, 12, "--set", "training.reader.zero_stage=3"
    )
    kill_a_worker_after_a_checkpoint(cluster, arguments)
    assert losses(tmp_path / "two") == losses_of_one_worker(
        "reader", dataset, detector, 12, tmp_path / "one"
    )
    two, one = (
        load_file(tmp_path / name / "adapter/adapter_model.safetensors") for name in ("two", "one")
    )
    torch.testing.assert_close(two, one, atol=1e-3, rtol=0)


def test_two_workers_train_the_compact_reader_as_one_does(cluster, dataset, tmp_path):
    config = tmp_path / "short.yaml"
    short = "compact_reader: {batch: 5, validations: 1}"
    config.write_text(f"training: {{precision: float32, general_photos: 1, {short}}}")
    submit(cluster, *training("reader", dataset, tmp_path / "two", config, 3))
    assert losses(tmp_path / "two") == losses_of_one_worker(
        "reader", dataset, config, 3, tmp_path / "one"
    )


@pytest.fixture(scope="module")
def joint(cluster, reader, dataset, tmp_path_factory):
    folder = tmp_path_factory.mktemp("joint")
    phases = "training.joint.phases=[{until: 0.3, weight: 0}, {until: 1, weight: 0.4, every: 2}]"
    submit(cluster, *training("joint", dataset, folder, reader, 4, "--set", phases))
    return folder


@pytest.fixture(scope="module")
def lenient(joint, photos, tmp_path_factory):
    """The trained folder with thresholds at which so short a run finds something."""
    path = tmp_path_factory.mktemp("lenient") / "lenient.yaml"
    detector = DetectStage.load(load_config(joint), "cpu").detector
    kernels = detector.network.predict(
        [overview_of(load_photo(photos / "a.jpg"), detector.settings)]
    )
    thresholds = {
        "kernel_threshold": float(np.quantile(kernels[0, -1], 0.8)),
        "seed_threshold": 1e-9,
        "min_area": 100,
    }
    path.write_text(
        yaml.safe_dump({"extends": str(joint), "min_confidence": 0, "detector": thresholds})
    )
    return path


@pytest.fixture(scope="module")
def spotted(lenient, photos):
    records = printed(sightread("spot", photos, "--json", "--config", lenient, status=1))
    assert any(record["instances"] for record in records)
    return records


def test_joint_training_moves_both_stages(joint, reader):
    for name in ("detector.safetensors", "adapter/adapter_model.safetensors"):
        assert (joint / name).read_bytes() != (reader / name).read_bytes()


def test_the_result_annotates_with_an_actor_for_each_encoder_pool(
    cluster, lenient, spotted, photos, tmp_path
):
    assert "GPU for sam" in submit(cluster, "annotate", photos, tmp_path, "--config", lenient)
    assert_same(stored(tmp_path), spotted)


def test_serve_deploy_serves_it_with_a_deployment_for_each_encoder_pool(
    cluster, lenient, spotted, photos, tmp_path
):
    described, port = yaml.safe_load((PRESETS / "deploy/serve.yaml").read_text()), free_port()
    described |= {"proxy_location": "HeadOnly", "http_options": {"host": "127.0.0.1", "port": port}}
    described["applications"][0]["args"]["config"] = str(lenient)
    (tmp_path / "serve.yaml").write_text(yaml.safe_dump(described))
    subprocess.run(
        [BIN / "serve", "deploy", tmp_path / "serve.yaml", "-a", cluster.dashboard], check=True
    )
    try:
        with Service(base_url=f"http://127.0.0.1:{port}", timeout=120, trust_env=False) as service:
            wait_until(service.is_ready, 400)
            assert service.replicas("sam") == service.replicas("reader") == 1
            names = [record["image"] for record in spotted]
            replies = [
                service.post("/v1/spot", files={"image": (name, (photos / name).read_bytes())})
                for name in names
            ]
        assert_same([reply.json() for reply in replies], spotted)
    finally:
        subprocess.run([BIN / "serve", "shutdown", "-y", "-a", cluster.dashboard], check=True)
