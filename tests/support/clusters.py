"""Real Ray clusters on this machine. Every test starts Ray through here or through `ray_session`.

Stock Ray asks cloud metadata addresses where it runs. These clusters have the product's settings.
"""

import json
import os
import subprocess
import sys
import tempfile
from contextlib import contextmanager, suppress
from pathlib import Path

import psutil
import pytest
import ray
from huggingface_hub.constants import HF_HOME
from ray._private import ray_constants
from ray.autoscaler._private.fake_multi_node import node_provider
from ray.cluster_utils import Cluster

from sightread.pipelines.session import quiet_environment
from tests.support.services import free_port

BIN, ROOT = Path(sys.executable).parent, str(Path(__file__).parents[2])
SECONDS_IDLE = 6  # after which the autoscaler lets a node go


@contextmanager
def quiet_ray():
    """The environment in which nodes and drivers call nothing outside, and share a token."""
    with tempfile.TemporaryDirectory() as home, pytest.MonkeyPatch.context() as patch:
        for name, value in quiet_environment(Path(home)).items():
            patch.setenv(name, value)
        patch.setenv("HF_HOME", HF_HOME)  # the workers get the private home folder too
        patch.setenv("PATH", f"{BIN}{os.pathsep}{os.environ['PATH']}")
        patch.setenv("PYTHONPATH", os.pathsep.join(filter(None, [os.getenv("PYTHONPATH"), ROOT])))
        patch.setattr(ray_constants, "ENABLE_RAY_CLUSTER", False)
        yield patch


@contextmanager
def local_cluster(**head):
    """A head with these `ray.init` options. `add_node` and `remove_node` change its workers.

    An actor that was given one of the declared GPUs runs its models on the CPU.
    """
    # Jobs go through the head's agent. Its usual port may be held by that of an earlier Ray.
    defaults = {"include_dashboard": False, "dashboard_agent_listen_port": 0}
    with quiet_ray() as patch:
        hook = "tests.support.declared_gpus.stand_in"
        patch.setenv(ray_constants.WORKER_PROCESS_SETUP_HOOK_ENV_VAR, hook)
        cluster = Cluster(initialize_head=True, head_node_args=defaults | head)
        try:
            yield cluster
        finally:
            ray.shutdown()
            cluster.shutdown()


def _autoscaling_config(address):
    """Node types as in cluster.yaml, for the provider that starts nodes as local processes."""

    def node_type(most, **resources):
        resources |= {"object_store_memory": 2**27}
        return {"resources": resources, "node_config": {}, "min_workers": 0, "max_workers": most}

    lists = ["initialization", "setup", "head_setup", "worker_setup"]
    lists += ["head_start_ray", "worker_start_ray"]
    return {f"{name}_commands": [] for name in lists} | {
        "cluster_name": "tests",
        "max_workers": 4,
        "idle_timeout_minutes": SECONDS_IDLE / 60,
        "provider": {
            "type": "external",
            "module": f"{node_provider.__name__}.FakeMultiNodeProvider",
            "gcs_address": address,
            "head_node_id": node_provider.FAKE_HEAD_NODE_ID,
            "launch_multiple": True,
            "use_node_id_as_ip": True,
            "disable_node_updaters": True,
            "disable_launch_config_check": True,
        },
        "head_node_type": node_provider.FAKE_HEAD_NODE_TYPE,
        "available_node_types": {
            node_provider.FAKE_HEAD_NODE_TYPE: node_type(0, CPU=0),
            "cpu": node_type(3, CPU=1),
            "gpu": node_type(1, CPU=1, GPU=1),
        },
        "auth": {},
        "file_mounts": {},
        "cluster_synced_files": [],
    }


@contextmanager
def autoscaling_cluster(folder):
    """A head with no CPUs, whose real autoscaler starts up to three CPU nodes and one GPU node.

    Each has one core. Ray's `AutoscalingCluster` would end every Ray on the machine.
    """
    port, head = free_port(), node_provider.FAKE_HEAD_NODE_ID
    (config := folder / "cluster.json").write_text(
        json.dumps(_autoscaling_config(f"127.0.0.1:{port}"))
    )
    environment = {
        "RAY_FAKE_CLUSTER": "1",
        "AUTOSCALER_UPDATE_INTERVAL_S": "1",
        "RAY_CLOUD_INSTANCE_ID": head,
        "RAY_OVERRIDE_NODE_ID_FOR_TESTING": head,
    }
    with quiet_ray():
        with pytest.MonkeyPatch.context() as patch:
            for name, value in environment.items():
                patch.setenv(name, value)
            cluster = Cluster(
                initialize_head=True,
                head_node_args={
                    "num_cpus": 0,
                    "gcs_server_port": port,
                    "include_dashboard": False,
                    "dashboard_agent_listen_port": 0,
                    "autoscaling_config": str(config),
                    "_system_config": {"enable_autoscaler_v2": True},
                },
            )
        (autoscaler,) = cluster.head_node.all_processes["monitor"]
        try:
            yield cluster
        finally:
            (parent := psutil.Process(autoscaler.process.pid)).suspend()
            for process in [*parent.children(recursive=True), parent]:  # the nodes that it started
                with suppress(psutil.NoSuchProcess):
                    process.kill()
            cluster.shutdown()


def submit(cluster, *arguments):
    """Run a sightread command with `ray job submit`, and return its log."""
    job = [BIN / "ray", "job", "submit", "--address", cluster.dashboard, "--", "sightread"]
    done = subprocess.run(
        list(map(str, [*job, *arguments])), capture_output=True, text=True, timeout=600
    )
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout
