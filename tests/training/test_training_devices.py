"""What training does for GPUs: loading in processes, and the limits of Apple's."""

from itertools import islice

import pytest
import torch

from sightread.config.loading import load_config
from sightread.detection.networks.pyramid.network import _resized
from sightread.errors import UsageError
from sightread.pipelines.capacity import Cluster, _resources
from sightread.pipelines.train import _workers
from sightread.training.loading import load_steps
from sightread.training.plans import plan_training
from sightread.training.status import Status
from tests.support.in_process import ALONE


@pytest.fixture(scope="module")
def plan(dataset, smallest):
    settings = {"training.crop": 64, "training.detector.batch": 3}
    return plan_training("detector", str(dataset), load_config(smallest, settings))


def test_a_loading_process_gives_the_samples_that_the_worker_would_draw(plan):
    source = plan.task(ALONE).source
    steps = islice(load_steps(source, plan.schedule, ALONE, loaders=1, first=2), 2)
    loaded = [view.jpeg for step in steps for group in step for view in group]
    assert loaded == [source[number].jpeg for number in range(6, 12)]


def test_on_apple_silicon_a_worker_claims_no_gpu_and_so_needs_no_nccl(plan):
    mac = Cluster([_resources({"Resources": {"CPU": 8, "GPU": 1, "accelerator_type:M2": 1}})])
    for device in ("auto", "mps"):
        pool = _workers(mac.on(device), plan, Status(), None)
        assert (pool.size, pool.gpus) == (1, 0)
    with pytest.raises(UsageError, match="one worker"):
        _workers(mac.on("mps"), plan, Status(), 2)


def test_the_pyramid_pools_without_the_uneven_pooling_that_mps_lacks(monkeypatch):
    features = torch.rand(2, 3, 37, 27)
    wanted = torch.nn.functional.adaptive_avg_pool2d(features, 8)
    monkeypatch.delattr(torch.nn.functional, "adaptive_avg_pool2d")
    torch.testing.assert_close(_resized(features, 8), wanted)
