"""Join a Ray cluster, or start a private one that calls nothing outside this machine."""

import logging
import os
import secrets
import tempfile
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path

import ray
from ray._common.utils import get_system_memory
from ray._private import ray_constants

from sightread.errors import SightreadError, first_line

OBJECT_STORE_SHARE = 0.1  # of the memory; Ray would take three times that, and the models need it


def quiet_environment(home: Path) -> dict[str, str]:
    """For Ray's own daemons, whose home folder is `home`.

    Stock Ray asks cloud metadata addresses where it runs unless it finds a cluster file in its home
    folder. It also reports usage, or that reporting is off, and listens on the machine's address.
    """
    (home / "ray_bootstrap_config.yaml").write_text("{}")
    return {
        "HOME": str(home),
        "USERPROFILE": str(home),
        "RAY_USAGE_STATS_ENABLED": "0",
        "RAY_USAGE_STATS_REPORT_URL": "http://127.0.0.1:9/",
        "RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER": "0",  # on every system, this means loopback only
        "RAY_AUTH_MODE": "token",  # other users of the machine can reach loopback
        "RAY_AUTH_TOKEN": os.environ.get("RAY_AUTH_TOKEN") or secrets.token_hex(32),
    }


@contextmanager
def _environment(changes: Mapping[str, str]) -> Iterator[None]:
    before = {name: os.environ.get(name) for name in changes}
    os.environ.update(changes)
    try:
        yield
    finally:
        for name, value in before.items():
            if value is None:
                os.environ.pop(name, None)
            else:
                os.environ[name] = value


@contextmanager
def _embedded() -> Iterator[None]:
    users_home = {"HOME": str(Path.home()), "USERPROFILE": str(Path.home())}
    ray_constants.ENABLE_RAY_CLUSTER = False  # read from the environment when Ray was imported
    with (
        tempfile.TemporaryDirectory(prefix="sightread-") as home,
        _environment(quiet_environment(Path(home))),
    ):
        try:
            ray.init(
                address="local",
                include_dashboard=False,
                object_store_memory=max(int(OBJECT_STORE_SHARE * get_system_memory()), 2**28),
                runtime_env={"env_vars": users_home},  # for the model cache and bucket credentials
                logging_level=logging.ERROR,
                log_to_driver=False,
            )
            os.environ.update(users_home)
            yield
        finally:
            ray.shutdown()


@contextmanager
def ray_session(address: str | None) -> Iterator[None]:
    """`ray job submit` names its cluster in RAY_ADDRESS."""
    address = address or os.environ.get("RAY_ADDRESS")
    if ray.is_initialized():
        yield
    elif address in (None, "", "local"):
        with _embedded():
            yield
    else:
        try:
            ray.init(address=address, logging_level=logging.ERROR, log_to_driver=False)
        except (ConnectionError, ValueError, ray.exceptions.RayError) as error:
            raise SightreadError(
                f"Cannot join the Ray cluster at {address}: {first_line(error)}"
            ) from error
        try:
            yield
        finally:
            ray.shutdown()
