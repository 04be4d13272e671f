"""Ray is never started here, so that a mistake in these settings cannot make it call out."""

import os
from pathlib import Path
from unittest.mock import Mock

import pytest
import ray
from ray._private import ray_constants

from sightread.pipelines.session import ray_session
from tests.support import clusters


@pytest.fixture
def seen(monkeypatch, tmp_path):
    """The settings with which Ray would have been started."""
    for name in [name for name in os.environ if name.startswith("RAY_")]:
        monkeypatch.delenv(name)
    monkeypatch.setenv("HOME", str(tmp_path))
    monkeypatch.setattr(ray_constants, "ENABLE_RAY_CLUSTER", True)
    seen = {}

    def init(**options):
        seen.update(os.environ, **options, clustered=ray_constants.ENABLE_RAY_CLUSTER)
        seen["knows_its_cloud"] = (Path.home() / "ray_bootstrap_config.yaml").exists()
        return Mock()

    monkeypatch.setattr(ray, "init", init)
    monkeypatch.setattr(clusters, "Cluster", init)
    return seen


def assert_quiet(seen):
    assert seen["knows_its_cloud"]
    assert not seen["clustered"]
    assert seen["RAY_USAGE_STATS_ENABLED"] == seen["RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER"] == "0"
    assert seen["RAY_USAGE_STATS_REPORT_URL"].startswith("http://127.0.0.1:")
    assert len(seen["RAY_AUTH_TOKEN"]) == 64
    assert "RAY_AUTH_TOKEN" not in os.environ


def test_the_embedded_ray_is_started_quiet_and_leaves_the_users_home_alone(seen, tmp_path):
    with ray_session(None):
        assert Path.home() == tmp_path
    assert_quiet(seen)
    assert seen["runtime_env"]["env_vars"]["HOME"] == str(tmp_path)
    assert not any(tmp_path.iterdir())


def test_the_clusters_of_the_tests_are_as_quiet(seen):
    with clusters.local_cluster(num_cpus=1):
        pass
    assert_quiet(seen)
