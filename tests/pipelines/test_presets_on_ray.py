"""The other shipped detectors give the Python call's records in a job and in the service."""

import pytest
from PIL import ImageDraw, ImageFont

from sightread import Spotter
from tests.support.commands import assert_same, sightread, stored
from tests.support.pictures import SCRIPT_FONTS, sign
from tests.support.services import serving

pytestmark = pytest.mark.ray


@pytest.fixture(scope="module")
def photo(script_fonts, tmp_path_factory):
    picture, path = sign("BAKERY", (320, 256)), tmp_path_factory.mktemp("two-scripts") / "a.jpg"
    font = ImageFont.truetype(script_fonts / SCRIPT_FONTS["Arabic"], 40)
    ImageDraw.Draw(picture).text((160, 50), "مستشفى", "black", font, "mm")
    picture.save(path)
    return path


def expected(preset, photo):
    result = next(Spotter.load(preset).spot_named([(photo.name, photo)]))
    assert "BAKERY" in result.text
    return [result.model_dump(mode="json")]


@pytest.mark.parametrize("preset", ["fast", "savil-det-frozen"])
def test_annotate(preset, photo, tmp_path):
    sightread("annotate", photo.parent, tmp_path, "--config", preset)
    assert_same(stored(tmp_path), expected(preset, photo))


def test_serve_names_scripts(photo):
    with serving("--config", "savil-det-frozen") as service:
        reply = service.post("/v1/spot", files={"image": (photo.name, photo.read_bytes())}).json()
    assert [word["script"] for word in reply["instances"]] == ["Arabic", "Latin"]
    assert_same([reply], expected("savil-det-frozen", photo))
