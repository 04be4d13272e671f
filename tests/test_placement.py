import os
from pathlib import Path

import pytest
import ray
from ray._private import ray_constants

from sightread.errors import UsageError
from sightread.pipelines.pools import plan_pool
from sightread.pipelines.session import ray_session

GIB = 2**30


@pytest.mark.parametrize(
    ("nodes", "actor_gib", "batches", "expected"),
    [
        ([{"CPU": 2, "memory": 16 * GIB}], 1.5, 100, (2, "cpu", 1, 0)),
        ([{"CPU": 16, "memory": 8 * GIB}], 1.5, 100, (4, "cpu", 4, 0)),
        ([{"CPU": 8, "memory": 64 * GIB}], 1.5, 1, (1, "cpu", 8, 0)),
        (
            [{"memory": GIB}, {"CPU": 16, "GPU": 2, "memory": 128 * GIB}],
            1.5,
            100,
            (8, "cuda", 2, 0.25),
        ),
        ([{"CPU": 16, "GPU": 2, "memory": 128 * GIB}], 35, 100, (2, "cuda", 8, 1)),
    ],
)
def test_pools_are_sized_from_the_machines_and_leave_a_core_free(
    nodes, actor_gib, batches, expected
):
    pool = plan_pool(nodes, "auto", actor_gib * GIB, batches)
    assert (pool.size, pool.device, pool.threads, pool.gpus) == expected
    assert pool.size * pool.cpus <= nodes[-1]["CPU"] - 1


def test_a_gpu_that_is_not_there_is_refused_at_once():
    with pytest.raises(UsageError, match="needs a GPU"):
        plan_pool([{"CPU": 2}], "cuda", GIB, 10)


def test_the_embedded_ray_is_started_quiet_and_leaves_the_users_home_alone(monkeypatch, tmp_path):
    """Ray is never started here, so that a mistake in these settings cannot make it call out."""
    for name in [name for name in os.environ if name.startswith("RAY_")]:
        monkeypatch.delenv(name)
    monkeypatch.setenv("HOME", str(tmp_path))
    monkeypatch.setattr(ray_constants, "ENABLE_RAY_CLUSTER", True)
    seen = {}

    def init(**options):
        seen.update(os.environ, **options, clustered=ray_constants.ENABLE_RAY_CLUSTER)
        seen["knows_its_cloud"] = (Path.home() / "ray_bootstrap_config.yaml").exists()

    monkeypatch.setattr(ray, "init", init)
    with ray_session(None):
        assert Path.home() == tmp_path
    assert seen["knows_its_cloud"]
    assert not seen["clustered"]
    assert seen["RAY_USAGE_STATS_ENABLED"] == seen["RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER"] == "0"
    assert seen["RAY_USAGE_STATS_REPORT_URL"].startswith("http://127.0.0.1:")
    assert len(seen["RAY_AUTH_TOKEN"]) == 64
    assert seen["runtime_env"]["env_vars"]["HOME"] == str(tmp_path)
    assert not any(tmp_path.iterdir())
    assert "RAY_AUTH_TOKEN" not in os.environ
