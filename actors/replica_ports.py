"""Keep a Serve replica's own port off the machine's other interfaces."""

import ray
from ray._common.network_utils import build_address
from ray._common.tls_utils import add_port_to_grpc_server
from ray.serve._private import replica


def listen_on_node_address() -> None:
    """Bind the replica's gRPC port to its node's address, which is loopback in an embedded Ray.

    Serve binds `[::]` once the replica's constructor has returned, and has no setting for it.
    """
    address = build_address(ray.util.get_node_ip_address(), 0)
    replica.add_port_to_grpc_server = lambda server, _: add_port_to_grpc_server(server, address)
