"""Retry transient storage errors, with exponential backoff."""

import errno
import logging
import random
import re
import time
from collections.abc import Callable
from typing import TypeVar

from sightread.errors import OutageError, first_line

log = logging.getLogger(__name__)
Value = TypeVar("Value")

OUTAGE_SECONDS = 300
DISK_TRIES = 4  # a mount soon recovers, and a bad sector never does
DISK_ERRORS = (errno.EIO, errno.EAGAIN, errno.ESTALE, errno.ETIMEDOUT)
# pyarrow's clients of buckets tell their errors apart only in words.
BUCKET_ERRORS = re.compile(
    r"network_connection|curl|could not connect|connection was closed|timeout|timed out|"
    r"slow_?down|throttl|internal_?(failure|error)|unavailable|deadline_exceeded|"
    r"resource_exhausted|(HTTP status |\()(429|5\d\d)\b",
    re.IGNORECASE,
)
QUOTED = re.compile(r"'.*'")  # a key or a bucket's name, which may hold any word


def _is_transient(error: OSError) -> bool:
    return isinstance(error, ConnectionError) or bool(
        BUCKET_ERRORS.search(QUOTED.sub("", str(error)))
    )


def with_retries(action: Callable[[], Value], where: str) -> Value:
    """Call `action` until it succeeds. A lasting outage is an `OutageError`, and no photo's."""
    deadline = time.monotonic() + OUTAGE_SECONDS
    attempt = 0
    while True:
        attempt += 1
        try:
            return action()
        except OSError as error:
            if error.errno:
                if error.errno not in DISK_ERRORS or attempt == DISK_TRIES:
                    raise
            elif not _is_transient(error):
                raise
            elif time.monotonic() > deadline:
                raise OutageError(
                    f"{where} has not answered for {OUTAGE_SECONDS} seconds "
                    f"({first_line(error)}). Run this again when it is back."
                ) from error
            elif attempt == 1:
                log.warning("%s does not answer. Trying again.", where)
        time.sleep(min(0.1 * 2**attempt, 4) * random.uniform(0.5, 1))
