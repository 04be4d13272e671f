"""Every preset and every training task, on stand-ins for GPUs with and without bfloat16."""

import json

import numpy as np
import pytest
import torch

from sightread import Spotter
from sightread.config.loading import load_config, preset_names
from sightread.detection.networks.heads import load_head
from sightread.models.tensors import weights_file
from sightread.reading.base import Region
from sightread.training.plans import TASKS, plan_training
from sightread.training.process_group import ProcessGroup
from tests.support.fake_cuda import fake_cuda
from tests.support.pictures import box, sign

pytestmark = pytest.mark.skipif(torch.cuda.is_available(), reason="this machine has a real GPU")


@pytest.fixture(scope="module")
def shrunk(tiny, qwen_folder, convnext_folder):
    """Loads a preset with small inputs, and with tiny models in place of the large ones."""
    encoders = json.loads(tiny.read_text())["detector"]["encoders"]
    vlm = {"model": str(qwen_folder), "adapter": None, "canvas": 64}

    def load(preset):
        config, changes = load_config(preset), {"detector.max_zoom": 1, "training.crop": 64}
        if config.vlm:
            changes[config.vlm.key] = vlm | {"canvas": 128 if config.vlm.crop == "tight" else 64}
        if config.detector.size:
            changes["detector.size"] = 128
        if config.detector.network == "pyramid":
            changes["detector.widths"] = [32]
            changes["detector.encoders"] = {
                name: own | {"kind": config.detector.encoders[name].kind}
                for name, own in encoders.items()
                if name in config.detector.encoders
            }
        few = {"training.validate_on": 1, "training.reader.zero_stage": 0}
        loaded = load_config(preset, changes | few)
        return loaded.replace(script_readers={})  # they are ONNX models, which run on the CPU

    return load


@pytest.mark.parametrize("preset", [name for name in preset_names() if name != "fast"])
def test_a_preset_detects_and_reads_on_a_gpu(preset, shrunk, tmp_path):
    config, photo = shrunk(preset), np.array(sign("EXIT", (96, 64), height=24))
    if not config.detector.weights:
        (weights := tmp_path / "head.safetensors").write_bytes(
            weights_file(load_head(config.detector), config.detector)
        )
        config = config.replace(detector=config.detector.replace(weights=str(weights)))
    with fake_cuda(bfloat16=False):
        spotter = Spotter.load(config, device="cuda")
        network, reader = spotter.detect.detector.network, spotter.read.reader
        assert next(network.head.parameters()).is_cuda
        kernels = network.predict([np.array(sign("EXIT", config.detector.input_size(96, 64)))])
        (reading,) = reader.read([Region(photo, box(16, 16, 80, 48))])
    assert np.isfinite(kernels).all()
    assert 0 <= reading.confidence <= 1


PRESETS = {"joint": "mevl-stp", "second-look": "accurate", "inlets": "accurate"}


@pytest.mark.parametrize(
    ("name", "reader", "gpu"),
    [(*task, "T4") for task in TASKS] + [("joint", None, "A100"), ("student", None, "A100")],
)
def test_a_task_computes_its_loss_on_a_gpu(name, reader, gpu, shrunk, dataset):
    config = shrunk("mevl-stp" if reader == "vlm" else PRESETS.get(name, "default"))
    phases = config.training.joint.replace(phases=[{"until": 1, "weight": 1}])
    config = config.replace(training=config.training.replace(joint=phases))
    plan = plan_training(name, str(dataset), config)
    with fake_cuda(bfloat16=gpu == "A100") as device:
        task = plan.task(ProcessGroup(device))
        loss = task.loss([task.sample(0), task.sample(1)])
        assert loss.is_cuda
        assert loss.isfinite()
