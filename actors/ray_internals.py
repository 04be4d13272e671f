"""Every use of Ray's private API. A test fails when Ray moves one of them."""

from collections.abc import Iterator
from contextlib import contextmanager

import ray
from ray._common.network_utils import build_address
from ray._common.utils import get_system_memory
from ray._private import ray_constants


def machine_memory() -> int:
    """Bytes of memory, within the limit of any container."""
    return int(get_system_memory())


def bind_to_loopback() -> None:
    """Ray reads this setting from the environment only once, when it is imported."""
    ray_constants.ENABLE_RAY_CLUSTER = False


@contextmanager
def without_spare_nodes() -> Iterator[None]:
    """Keep Ray Data's requests to the autoscaler within the largest size of each pool.

    Whenever actors fill half of their nodes, it asks for room for one more, even in a pool that
    cannot grow. That would hold an idle node for the whole job, and exceed `--gpus`.
    """
    from ray.data._internal.cluster_autoscaler import rate_based_cluster_autoscaler as autoscaler

    original = autoscaler.select_over_utilized_shapes
    autoscaler.select_over_utilized_shapes = lambda *_: []
    try:
        yield
    finally:
        autoscaler.select_over_utilized_shapes = original


def listen_on_node_address() -> None:
    """Bind the replica's gRPC port to its node's address, which is loopback in an embedded Ray.

    Serve binds `[::]` once the replica's constructor has returned, and has no setting for it.
    """
    from ray._common.tls_utils import add_port_to_grpc_server
    from ray.serve._private import replica

    address = build_address(ray.util.get_node_ip_address(), 0)
    replica.add_port_to_grpc_server = lambda server, _: add_port_to_grpc_server(server, address)
