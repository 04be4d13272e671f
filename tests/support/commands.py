"""Run sightread as a user does, and compare what comes back."""

import json
import subprocess
import sys

import numpy as np
import pytest
from pyarrow import parquet


def command(*arguments):
    return [sys.executable, "-m", "sightread", *map(str, arguments)]


def sightread(*arguments, status=0, **options):
    done = subprocess.run(
        command(*arguments), capture_output=True, text=True, timeout=600, **options
    )
    assert done.returncode == status, done.stderr
    assert "Traceback" not in done.stderr
    return done


def refusal(*arguments, status=2, **options):
    """The one line that a mistake gets."""
    done = sightread(*arguments, status=status, **options)
    (line,) = [line for line in done.stderr.splitlines() if not line.startswith("Passed over")]
    assert not done.stdout
    return line


def printed(done):
    return [json.loads(line) for line in done.stdout.splitlines()]


def stored(folder):
    return sorted(parquet.read_table(folder).to_pylist(), key=lambda row: row["image"])


def assert_same(records, expected):
    """Equal text, polygons within a pixel and scores within 0.01."""
    for record, other in zip(records, expected, strict=True):
        assert {**record, "instances": None} == {**other, "instances": None}
        for one, twin in zip(record["instances"], other["instances"], strict=True):
            np.testing.assert_allclose(one["polygon"], twin["polygon"], atol=1)
            assert {**one, "polygon": 0} == pytest.approx({**twin, "polygon": 0}, abs=0.01)
