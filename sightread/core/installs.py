"""What to install when a small install lacks a library."""

from collections.abc import Iterator
from contextlib import contextmanager

from sightread.errors import SightreadError

WITH_JOBS = ("boto3", "botocore", "fastapi", "jinja2", "prometheus_client", "pyarrow", "ray")


@contextmanager
def naming_the_install() -> Iterator[None]:
    """Turns a missing library into a message with the command that installs it."""
    try:
        yield
    except ModuleNotFoundError as error:
        name = (error.name or "").partition(".")[0]
        if name in ("", "sightread"):
            raise
        prefix = "SIGHTREAD_INSTALL=fast-jobs " if name in WITH_JOBS else ""
        other = "" if prefix else ", or use --config fast where that will do"
        raise SightreadError(
            f"This needs {name}, which is not installed. "
            f"Run `{prefix}pip install .` in sightread's clone{other}."
        ) from error
