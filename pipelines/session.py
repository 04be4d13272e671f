"""Join a Ray cluster, or start a private one that calls nothing outside this machine."""

import logging
import os
import secrets
import socket
import tempfile
from collections.abc import Iterator, Mapping
from contextlib import ExitStack, contextmanager, redirect_stdout
from pathlib import Path
from urllib.parse import urlsplit

import ray

from sightread.actors.ray_internals import bind_to_loopback, machine_memory
from sightread.errors import SightreadError, UsageError, first_line

OBJECT_STORE_SHARE = 0.1  # of the memory; Ray would take three times that, and the models need it


def quiet_environment(home: Path) -> dict[str, str]:
    """The environment that keeps Ray's daemons on this machine. `home` is their home folder.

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


def _start(**options: object) -> None:
    """Call `ray.init` with its native logs hidden.

    Ray Data's own actors set off a harmless error message in every job. Only Ray's log level can
    hide that, and Ray announces a changed level on standard error.
    """
    level = {"RAY_BACKEND_LOG_LEVEL": os.environ.get("RAY_BACKEND_LOG_LEVEL", "fatal")}
    standard_error = os.dup(2)
    try:
        with _environment(level), Path(os.devnull).open("w") as nowhere:
            os.dup2(nowhere.fileno(), 2)
            ray.init(**options, logging_level=logging.ERROR, log_to_driver=False)
    finally:
        os.dup2(standard_error, 2)
        os.close(standard_error)


def _start_embedded(cleanup: ExitStack) -> None:
    users_home = {"HOME": str(Path.home()), "USERPROFILE": str(Path.home())}
    home = cleanup.enter_context(tempfile.TemporaryDirectory(prefix="sightread-"))
    cleanup.enter_context(_environment(quiet_environment(Path(home))))
    cleanup.callback(ray.shutdown)
    bind_to_loopback()
    _start(
        address="local",
        include_dashboard=False,
        object_store_memory=max(int(OBJECT_STORE_SHARE * machine_memory()), 2**28),
        runtime_env={"env_vars": users_home},  # for the model cache and bucket credentials
    )
    os.environ.update(users_home)


def _join(address: str, cleanup: ExitStack) -> None:
    cleanup.callback(ray.shutdown)
    try:
        if (place := urlsplit(f"//{address}")).port:  # Ray would try for minutes, in silence
            socket.create_connection((place.hostname, place.port), timeout=10).close()
        _start(address=address)
    except (OSError, ValueError, ray.exceptions.RayError) as error:
        raise SightreadError(
            f"Cannot join the Ray cluster at {address} ({first_line(error)}). "
            "Give its head's HOST:PORT, or auto."
        ) from error


@contextmanager
def ray_session(address: str | None) -> Iterator[bool]:
    """Join the cluster at `address` or RAY_ADDRESS, or else start a private Ray for this block.

    Yields whether Ray is private, and so ends with the block.
    """
    address = address or os.environ.get("RAY_ADDRESS") or "local"
    if "://" in address:
        raise UsageError(f"{address} is not a head's HOST:PORT. From afar, use `ray job submit`.")
    with ExitStack() as cleanup:
        if not ray.is_initialized():  # it prints pages about each retry, where results belong
            cleanup.enter_context(_environment({"RAY_IGNORE_UNHANDLED_ERRORS": "1"}))
            cleanup.enter_context(
                redirect_stdout(cleanup.enter_context(Path(os.devnull).open("w")))
            )
        if embedded := address == "local" and not ray.is_initialized():
            _start_embedded(cleanup)
        elif not ray.is_initialized():
            _join(address, cleanup)
        yield embedded
