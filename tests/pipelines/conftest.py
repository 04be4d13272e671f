import pytest

from tests.support.clusters import local_cluster, submit
from tests.support.services import free_port


def pytest_collection_modifyitems(items):
    """Tests of the shared cluster come last in this folder, so that no other Ray runs beside it."""
    places = [place for place, item in enumerate(items) if item.path.parent.name == "pipelines"]
    ordered = sorted(
        (items[place] for place in places), key=lambda item: "cluster" in item.fixturenames
    )
    for place, item in zip(places, ordered, strict=True):
        items[place] = item


@pytest.fixture(scope="package")
def cluster():
    """Two nodes, each with a core and three declared GPUs, and a job server at `dashboard`."""
    node, port = {"num_cpus": 1, "num_gpus": 3, "object_store_memory": 2**28}, free_port()
    with local_cluster(**node, include_dashboard=True, dashboard_port=port) as nodes:
        nodes.add_node(**node)
        nodes.dashboard = f"http://127.0.0.1:{port}"
        yield nodes


@pytest.fixture(scope="package")
def store(cluster, tiny, dataset, tmp_path_factory):
    """A feature store of `dataset`, and the log of the job that made it."""
    folder = tmp_path_factory.mktemp("store")
    return folder, submit(cluster, "features", dataset, folder, "--config", tiny)
