import logging

import pytest

from sightread.config.loading import load_config
from sightread.errors import UsageError
from sightread.pipelines import capacity
from sightread.pipelines.capacity import FEEDER, Cluster, Pool
from sightread.pipelines.pools import encoder_pools, scaled_to, whole_pool

GIB = 2**30
HEAD, FOUR_GPUS = {"memory": GIB}, {"CPU": 16, "GPU": 4, "memory": 256 * GIB}


@pytest.mark.parametrize(
    ("nodes", "actor_gib", "batches", "expected"),
    [
        ([{"CPU": 1, "memory": 16 * GIB}], 1.5, 100, (1, 1, 0)),
        ([{"CPU": 2, "memory": 16 * GIB}], 1.5, 100, (1, 2, 0)),
        ([{"CPU": 16, "memory": 8 * GIB}], 1.5, 100, (4, 4, 0)),
        ([{"CPU": 8, "memory": 64 * GIB}], 1.5, 1, (1, 8, 0)),
        ([HEAD, FOUR_GPUS], 1.5, 100, (16, 1, 0.25)),
        ([{"CPU": 2, "GPU": 1, "memory": 64 * GIB}], 1.5, 100, (2, 1, 0.5)),
        ([FOUR_GPUS], 35, 100, (4, 4, 1)),
    ],
)
def test_pools_are_sized_from_the_machines_and_fit_them(nodes, actor_gib, batches, expected):
    pool = whole_pool("work", Cluster(nodes), "auto", actor_gib * GIB, batches, None)
    with Cluster(nodes).running([pool, FEEDER]):
        assert (pool.size, pool.threads, pool.gpus) == expected


@pytest.mark.parametrize(
    ("gpus", "placement", "sam", "others"),
    [
        (6, {}, (1, 1), (1, 1)),
        (8, {}, (3, 1), (1, 1)),
        (2, {}, (1, 0.333), (1, 0.333)),
        (4, {"sam": {"workers": 3, "gpus": 1}}, (3, 1), (1, 0.2)),
        (1, {"sam": {"gpus": 0.5}}, (1, 0.5), (1, 0.1)),
    ],
)
def test_each_encoder_gets_its_own_gpu_or_a_share_and_sam_gets_the_spare_ones(
    gpus, placement, sam, others
):
    cluster = Cluster([{"CPU": 8, "GPU": gpus}])
    pools = encoder_pools(load_config("mevl-stp", {"placement": placement}), cluster)
    claims = {pool.name: (pool.size, pool.gpus) for pool in pools}
    with cluster.running([*pools, FEEDER]):
        assert claims.pop("sam") == sam
        assert list(claims.values()) == [others] * 5


def test_a_plan_that_can_never_fit_is_refused_with_what_it_needs():
    with pytest.raises(UsageError, match="needs a GPU"):
        Cluster([{"CPU": 2}]).uses_gpus("cuda")
    pools = [Pool("sam", 3, 0, gpus=0.6)]  # 1.8 in all, but no GPU holds two
    with (
        pytest.raises(UsageError, match=r"3 × 0\.6 GPU for sam.*at most 2 GPU"),
        Cluster([{"GPU": 2}]).running(pools),
    ):
        pass


def test_an_autoscaling_cluster_is_waited_for_aloud(caplog, monkeypatch):
    monkeypatch.setattr(capacity.log, "handlers", [caplog.handler])
    cluster = Cluster([HEAD], largest=[HEAD, FOUR_GPUS, FOUR_GPUS])
    pools = encoder_pools(load_config("mevl-stp"), cluster)
    with caplog.at_level(logging.INFO, "sightread"), cluster.running([*pools, FEEDER]):
        assert "Waiting for the cluster to grow from 0 GPU" in caplog.text
        assert "1 × 1 GPU for sam" in caplog.text
    with (
        pytest.raises(UsageError, match="at most 8 GPU"),
        cluster.running([Pool("training", 9, 1, 1)]),
    ):
        pass


def test_a_range_of_gpus_is_planned_from_a_head_that_has_none():
    def whole(cluster):
        return [whole_pool("work", cluster, "auto", 1.5 * GIB, 10**6, None)]

    def apart(cluster):
        return encoder_pools(load_config("mevl-stp"), cluster, reading=True)

    cluster = Cluster([HEAD], largest=[HEAD, *[FOUR_GPUS] * 8])
    (pool,) = scaled_to((2, 30), whole, cluster)
    assert (pool.size, pool.most, pool.gpus, pool.threads) == (8, 120, 0.25, 1)
    pools = scaled_to((2, 30), apart, cluster)
    assert sum(pool.size * pool.gpus for pool in pools) <= 2
    assert sum(pool.most * pool.gpus for pool in pools) == 30
    assert max(pools, key=lambda pool: pool.most).name == "sam"
    with pytest.raises(UsageError, match="--gpus needs GPUs"):
        scaled_to((1, 2), whole, Cluster([{"CPU": 8}]))
