import os
from pathlib import Path

import ray
from ray._private import ray_constants

from sightread.pipelines.session import ray_session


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
