"""The plans that the commands make for a cluster. No Ray is started."""

import logging

import pytest
import ray
from hypothesis import given
from hypothesis import strategies as st
from ray._private.accelerators.apple_gpu import AppleGPUAcceleratorManager as Apple
from ray._private.accelerators.nvidia_gpu import NvidiaGPUAcceleratorManager as Nvidia

from sightread.config.loading import load_config
from sightread.errors import UsageError
from sightread.pipelines import capacity
from sightread.pipelines.capacity import FEEDER, Cluster, Pool
from sightread.pipelines.deployments import plan_deployments
from sightread.pipelines.placement import READING, encoders_of
from sightread.pipelines.pools import Workload, annotation_pools, feature_pools

GIB = 2**30
HEAD, FOUR_GPUS = {"memory": GIB}, {"CPU": 16, "GPU": 4, "memory": 256 * GIB}
CPUS, ONE_GPU = {"CPU": 16, "memory": 64 * GIB}, {"CPU": 12, "GPU": 1, "memory": 48 * GIB}
DEFAULT, MEVL = load_config("default"), load_config("mevl-stp")
CHEAP = "clip+siglip+eva-clip+dinov2+convnext"


def work(photos=400, gib=1.5):
    return Workload(photos, -(-photos // 4), gib * GIB)


def fixed(*nodes, device="auto"):
    return Cluster(nodes).on(device)


def growing(*nodes, device="auto"):
    return Cluster([HEAD, *nodes], grows=True).on(device)


def claims(pools):
    return {pool.name: (pool.size, pool.gpus) for pool in pools}


@pytest.fixture
def said(caplog, monkeypatch):
    monkeypatch.setattr(capacity.log, "handlers", [caplog.handler])
    with caplog.at_level(logging.INFO, "sightread"):
        yield caplog


@pytest.fixture
def surveyed(monkeypatch):
    """The cluster that a head alone makes, from its entry in `ray.nodes()`."""

    def survey(resources, labels=None):
        resources = resources | {"node:__internal_head__": 1}
        head = {"Alive": True, "Resources": resources, "Labels": labels or {}}
        monkeypatch.setattr(ray, "nodes", lambda: [head])
        return Cluster.survey()

    return survey


@pytest.mark.parametrize(
    ("nodes", "job", "expected"),
    [
        ([{"CPU": 1, "memory": 16 * GIB}], work(), (1, 1, 0)),
        ([{"CPU": 2, "memory": 16 * GIB}], work(), (1, 2, 0)),
        ([{"CPU": 16, "memory": 8 * GIB}], work(), (4, 4, 0)),
        ([{"CPU": 8, "memory": 64 * GIB}], work(4), (1, 8, 0)),
        ([HEAD, FOUR_GPUS], work(), (16, 1, 0.25)),
        ([{"CPU": 2, "GPU": 1, "memory": 64 * GIB}], work(), (2, 1, 0.5)),
        ([FOUR_GPUS], work(gib=35), (4, 4, 1)),
        ([CPUS], work(10**8), (8, 2, 0)),
    ],
)
def test_pools_are_sized_from_the_machines_and_fit_them(nodes, job, expected):
    (pool,) = annotation_pools(DEFAULT, cluster := fixed(*nodes), job)
    with cluster.running([pool, FEEDER]):
        assert (pool.largest, pool.threads, pool.gpus) == expected


@pytest.mark.parametrize(
    ("name", "actors"),
    [("H100 80GB HBM3", 14), ("H200", 14), ("B200", 14), ("A100-SXM4-40GB", 4), ("L40S", 4)],
)
def test_a_gpu_is_known_by_the_name_that_ray_gives_it(name, actors):
    kind = Nvidia._gpu_name_to_accelerator_type(f"NVIDIA {name}")
    node = CPUS | {"GPU": 1, f"accelerator_type:{kind}": 1}
    assert annotation_pools(DEFAULT, fixed(node), work())[0].size == actors


@pytest.mark.parametrize("chip", ["Apple M1", "Apple M4 Max"])
def test_the_gpu_of_apple_silicon_is_not_taken_for_cuda(surveyed, chip):
    mac = surveyed(CPUS | {"GPU": 1, f"accelerator_type:{Apple._parse_apple_chip(chip)}": 1})
    assert mac.on("auto").device == "cpu"
    assert claims(annotation_pools(DEFAULT, mac.on("mps"), work())) == {READING: (1, 0)}
    with pytest.raises(UsageError, match="needs a GPU"):
        mac.on("cuda")


def test_a_cluster_may_grow_if_a_launcher_made_it_or_its_head_takes_no_work(surveyed):
    assert not surveyed(CPUS).grows
    assert surveyed(HEAD).grows
    assert surveyed(CPUS, {ray._raylet.RAY_NODE_GROUP_KEY: "head"}).grows


def test_auto_takes_gpus_only_if_one_is_up_and_says_what_it_chose(said):
    assert growing(CPUS).device == "cpu"
    assert "Using CPUs, since no GPU node is up" in said.text
    assert growing(CPUS, ONE_GPU).device == "cuda"
    assert "Using GPUs" in said.text


@pytest.mark.parametrize(
    ("node", "photos", "sizes"),
    [
        (CPUS, 8, (2, 2)),
        (CPUS, 5000, (8, 8)),
        (CPUS, 10**6, (8, 1000)),
        (ONE_GPU, 5000, (4, 4)),
        (ONE_GPU, 10**6, (4, 100)),
    ],
)
def test_only_a_large_job_may_grow(node, photos, sizes):
    (pool,) = annotation_pools(DEFAULT, growing(node), work(photos))
    assert (pool.size, pool.largest) == sizes


def test_a_small_job_beside_a_large_one_claims_no_fleet_of_its_own():
    (pool,) = annotation_pools(DEFAULT, growing(*[CPUS] * 16), work(500))
    assert pool.largest * pool.cpus <= CPUS["CPU"]
    pools = annotation_pools(MEVL, growing(*[FOUR_GPUS] * 8), work(500, 35))
    assert sum(pool.largest * pool.gpus for pool in pools) == 4


def test_more_workers_than_the_nodes_suit_are_waited_for_aloud(said):
    cluster = growing({"CPU": 2, "memory": 64 * GIB})
    (pool,) = annotation_pools(load_config("fast"), cluster, work(10**6), workers=4)
    assert (pool.size, pool.largest) == (4, 4)
    with cluster.running([pool, FEEDER]):
        assert "grow from 0 GPU and 2 CPU. This needs 4 × 0.95 CPU" in said.text


def test_a_plan_that_a_fixed_cluster_cannot_hold_is_refused_with_what_it_needs():
    with pytest.raises(UsageError, match="needs a GPU"):
        fixed(CPUS, device="cuda")
    pools = [Pool("sam", 3, 0, gpus=0.6)]  # 1.8 in all, but no GPU holds two
    with (
        pytest.raises(UsageError, match=r"3 × 0\.6 GPU for sam.*at most 2 GPU"),
        fixed({"GPU": 2}).running(pools),
    ):
        pass


@pytest.mark.parametrize(
    ("gpus", "placement", "expected"),
    [
        (1, {}, {"clip+siglip+eva-clip+dinov2+sam+convnext": (1, 1)}),
        (2, {}, {CHEAP: (1, 1), "sam": (1, 1)}),
        (4, {}, {CHEAP: (1, 1), "sam": (3, 1)}),
        (6, {}, dict.fromkeys(MEVL.detector.pretrained, (1, 1))),
        (8, {}, dict.fromkeys(MEVL.detector.pretrained, (1, 1)) | {"sam": (3, 1)}),
        (4, {"sam": {"workers": 6, "gpus": 0.5}}, {CHEAP: (1, 1), "sam": (6, 0.5)}),
        (1, {"sam": {"gpus": 0.75}}, {CHEAP: (1, 0.25), "sam": (1, 0.75)}),
        (1, {"sam": {"workers": 3}}, {CHEAP: (1, 0.25), "sam": (3, 0.25)}),
    ],
)
def test_encoders_get_gpus_by_their_cost(gpus, placement, expected):
    config = load_config("mevl-stp", {"placement": placement})
    cluster = fixed({"CPU": 8, "GPU": gpus})
    pools = feature_pools(config, cluster, work(), list(config.detector.encoders))
    with cluster.running([*pools, FEEDER]):
        assert claims(pools) == expected


@given(st.integers(1, 40))
def test_a_job_uses_every_gpu_and_runs_each_encoder_once(gpus):
    *encoding, reading = annotation_pools(MEVL, fixed(*[ONE_GPU] * gpus), work(gib=35))
    assert sum(pool.size for pool in (*encoding, reading)) == gpus
    assert {pool.gpus for pool in (*encoding, reading)} == {1}
    held = [
        name for pool in encoding for name in encoders_of(pool, encoding, MEVL.detector.encoders)
    ]
    assert sorted(held) == (sorted(MEVL.detector.encoders) if gpus > 1 else [])


def test_a_range_of_gpus_is_planned_from_the_first_node():
    (pool,) = annotation_pools(DEFAULT, growing(ONE_GPU), work(10**4), gpus=(2, 30))
    assert (pool.size, pool.most, pool.gpus, pool.threads) == (8, 120, 0.25, 3)
    pools = annotation_pools(MEVL, growing(ONE_GPU), work(10**4, 35), gpus=(4, 30))
    assert sum(pool.size * pool.gpus for pool in pools) == 4
    assert {pool.name: pool.largest for pool in pools} == {CHEAP: 4, "sam": 13, READING: 13}
    with pytest.raises(UsageError, match="more than --gpus allows"):
        annotation_pools(DEFAULT, growing(ONE_GPU), work(), workers=12, gpus=(1, 2))


def limits(config, cluster):
    return {each.pool.name: each.most for each in plan_deployments(config, cluster)}


@pytest.mark.parametrize("node", [CPUS, ONE_GPU, FOUR_GPUS])
def test_the_limits_of_a_service_do_not_depend_on_the_nodes_that_are_up(node):
    for cluster in (growing(node), growing(*[node] * 9), fixed(node, node)):
        assert limits(DEFAULT, cluster) == {"detector": 16, "reader": 16}
        assert set(limits(MEVL, cluster).values()) == {16}
    assert limits(DEFAULT, fixed({"CPU": 2})) == {"detector": 1, "reader": 1}


@pytest.mark.parametrize("gpus", [1, 2, 4, 8])
def test_no_gpu_holds_two_replicas_of_a_vlm_and_the_service_fits(gpus):
    cluster = fixed({"CPU": 16, "GPU": gpus})
    *_, reader = deployments = plan_deployments(MEVL, cluster)
    with cluster.running([each.pool for each in deployments]):
        assert (reader.pool.gpus, reader.most) == (0.75, gpus)
