import pytest

from sightread import Spotter


@pytest.fixture(scope="session")
def fast():
    return Spotter.load("fast")
