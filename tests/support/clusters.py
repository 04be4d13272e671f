"""Real Ray clusters on this machine. Every test starts Ray through here or through `ray_session`.

Stock Ray asks cloud metadata addresses where it runs. These clusters have the product's settings.
"""

import os
import subprocess
import sys
import tempfile
from contextlib import contextmanager
from pathlib import Path

import pytest
import ray
from huggingface_hub.constants import HF_HOME
from ray._private import ray_constants
from ray.cluster_utils import Cluster

from sightread.pipelines.session import quiet_environment

BIN = Path(sys.executable).parent


@contextmanager
def quiet_ray():
    """The environment in which nodes and drivers call nothing outside, and share a token."""
    with tempfile.TemporaryDirectory() as home, pytest.MonkeyPatch.context() as patch:
        for name, value in quiet_environment(Path(home)).items():
            patch.setenv(name, value)
        patch.setenv("HF_HOME", HF_HOME)  # the workers get the private home folder too
        patch.setenv("PATH", f"{BIN}{os.pathsep}{os.environ['PATH']}")
        patch.setattr(ray_constants, "ENABLE_RAY_CLUSTER", False)
        yield


@contextmanager
def local_cluster(**head):
    """A head with these `ray.init` options. `add_node` and `remove_node` change its workers."""
    # Jobs go through the head's agent. Its usual port may be held by that of an earlier Ray.
    defaults = {"include_dashboard": False, "dashboard_agent_listen_port": 0}
    with quiet_ray():
        cluster = Cluster(initialize_head=True, head_node_args=defaults | head)
        try:
            yield cluster
        finally:
            ray.shutdown()
            cluster.shutdown()


def submit(cluster, *arguments):
    """Run a sightread command with `ray job submit`, and return its log."""
    job = [BIN / "ray", "job", "submit", "--address", cluster.dashboard, "--", "sightread"]
    done = subprocess.run(
        list(map(str, [*job, *arguments])), capture_output=True, text=True, timeout=600
    )
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout
