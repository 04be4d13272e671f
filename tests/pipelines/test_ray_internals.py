"""Each of these fails when Ray moves a private name that sightread uses."""

import inspect
import re
from pathlib import Path

import psutil
from ray._private import ray_constants, services
from ray.data._internal.cluster_autoscaler import (
    RateBasedClusterAutoscaler,
    create_cluster_autoscaler,
)
from ray.serve._private import replica

from sightread.actors import ray_internals

ROOT = Path(__file__).parents[2]


def test_the_memory_of_the_machine_is_known():
    assert 0 < ray_internals.machine_memory() <= psutil.virtual_memory().total


def test_ray_takes_its_address_from_the_setting_that_is_changed(monkeypatch):
    monkeypatch.setattr(ray_constants, "ENABLE_RAY_CLUSTER", True)
    ray_internals.bind_to_loopback()
    assert ray_constants.ENABLE_RAY_CLUSTER is False
    assert "ray_constants.ENABLE_RAY_CLUSTER" in inspect.getsource(services.get_node_ip_address)


def test_ray_data_asks_for_a_spare_node_through_the_function_that_is_replaced():
    scale = RateBasedClusterAutoscaler.try_trigger_scaling
    assert (
        create_cluster_autoscaler.__globals__["DEFAULT_CLUSTER_AUTOSCALER_VERSION"] == "RATE_BASED"
    )
    assert "select_over_utilized_shapes" in scale.__code__.co_names

    def spares():
        return scale.__globals__["select_over_utilized_shapes"](
            [{"GPU": 1}], {"a": {"CPU": 1}}, None
        )

    with ray_internals.without_spare_nodes():
        assert not spares()
    assert spares()


def test_serve_binds_a_replicas_port_through_the_function_that_is_replaced():
    assert "add_port_to_grpc_server(" in inspect.getsource(replica)
    assert callable(replica.add_port_to_grpc_server)


def test_no_other_file_uses_a_private_module_of_ray():
    private = re.compile(r"\bray(\.\w+)*\._[a-z]")
    files = [file for name in ("pipelines", "actors") for file in (ROOT / name).glob("*.py")]
    found = [file.name for file in files if private.search(file.read_text())]
    assert found == ["ray_internals.py"]
