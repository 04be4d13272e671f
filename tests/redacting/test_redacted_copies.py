import re
from io import BytesIO

import numpy as np
import pytest
from PIL import Image, PngImagePlugin

from sightread import Spotter
from sightread.actors.spotting import Spotting
from sightread.config.loading import load_config
from sightread.errors import UsageError
from sightread.imaging.limits import DEFAULT_LIMITS
from sightread.imaging.loading import load_photo
from sightread.records import Instance, Result
from sightread.redacting.copies import covered_copy
from sightread.redacting.covering import Cover, for_redacting
from sightread.redacting.scales import UnmergedDetector
from sightread.redacting.writer import Redactor
from sightread.storage.files import Folder
from tests.support.pictures import box, oriented, saved, sign

CLEAN = sign("OPEN")
LEFT_HALF = np.zeros((128, 320), np.uint8)
LEFT_HALF[:, :160] = 255


def assert_left_half_is_covered(content):
    copy, kind = covered_copy(content, LEFT_HALF, DEFAULT_LIMITS)
    pixels, before = load_photo(copy).astype(float), load_photo(content)
    assert Image.open(BytesIO(copy)).format == kind
    assert pixels[:, :140].max() < 8
    assert np.abs(pixels - before)[:, 180:].mean() < 2
    return copy, kind


@pytest.mark.parametrize(
    "kind", ["JPEG", "PNG", "WEBP", "TIFF", "BMP", "GIF", "AVIF", "HEIF", "JPEG2000", "PPM"]
)
def test_a_copy_has_its_photos_format(kind):
    assert assert_left_half_is_covered(saved(CLEAN, kind))[1] == kind


@pytest.mark.parametrize("mode", ["1", "L", "LA", "RGBA", "CMYK", "I;16", "F"])
def test_a_copy_has_its_photos_colour_mode(mode):
    picture = CLEAN.convert("L").convert(mode) if mode in ("I;16", "F") else CLEAN.convert(mode)
    copy, _ = assert_left_half_is_covered(saved(picture, "TIFF"))
    assert Image.open(BytesIO(copy)).mode == mode


@pytest.mark.parametrize("kind", ["JPEG", "TIFF", "HEIF"])
@pytest.mark.parametrize("orientation", range(1, 9))
def test_the_cover_lies_on_the_text_however_the_photo_is_stored(kind, orientation):
    assert_left_half_is_covered(oriented(CLEAN, kind, orientation))


@pytest.mark.parametrize("kind", ["JPEG", "MPO", "PNG", "WEBP", "TIFF", "GIF", "AVIF", "HEIF"])
def test_no_metadata_or_second_picture_reaches_a_copy(kind):
    exif, notes = Image.Exif(), PngImagePlugin.PngInfo()
    exif[270] = "SECRET"
    notes.add_text("Title", "SECRET")
    options = {"exif": exif.tobytes(), "xmp": b"<x>SECRET</x>", "comment": b"SECRET"}
    options |= {"save_all": True, "append_images": [CLEAN]} if kind == "MPO" else {}
    content = saved(CLEAN, kind, pnginfo=notes, **options)
    assert b"SECRET" in content
    copy, _ = covered_copy(content + b"SECRET", LEFT_HALF, DEFAULT_LIMITS)
    assert b"SECRET" not in copy
    assert getattr(Image.open(BytesIO(copy)), "n_frames", 1) == 1


def test_text_under_transparent_pixels_does_not_reach_a_copy():
    hidden = CLEAN.copy()
    hidden.putalpha(0)
    hidden.putpixel((0, 0), (0, 0, 0, 255))
    copy, _ = covered_copy(saved(hidden, "PNG"), 0 * LEFT_HALF, DEFAULT_LIMITS)
    assert not np.asarray(Image.open(BytesIO(copy)))[..., :3].any()


def line_of(*words):
    instances = [
        Instance(
            polygon=box(60 * at, 10, 60 * at + 50, 30).tolist(),
            text=text,
            confidence=confidence,
            detection_score=1,
            line=0,
        )
        for at, (text, confidence) in enumerate(words)
    ]
    return Result(image="a.png", width=320, height=128, instances=instances)


WORDS = line_of(("Call", 1), ("555", 1), ("0199", 1), (None, None), ("now", 0.4))


@pytest.mark.parametrize(
    ("pattern", "unread", "covered"),
    [
        (r"^Call$", False, ["Call"]),
        (r"\d{3} \d{4}", False, ["555", "0199"]),
        (r"\d{7}", False, ["555", "0199"]),
        (r"^Call$", True, ["Call", None, "now"]),
    ],
)
def test_a_pattern_covers_its_matches_and_what_was_not_surely_read(pattern, unread, covered):
    assert [word.text for word in Cover([re.compile(pattern)], unread).chosen(WORDS)] == covered


def test_a_redacted_photo_has_no_text_left_and_its_record_keeps_none(tmp_path):
    content = saved(sign("FRESH BREAD"), "JPEG")
    spotter = Spotter.load(for_redacting(load_config("fast"), reads=True))
    result = next(spotter.spot_named([("shop/a.jpg", content)]))
    stored = Redactor(Folder.at(tmp_path), Cover(), DEFAULT_LIMITS)(content, result)
    assert "BREAD" in result.text
    assert (len(stored.instances), stored.text) == (len(result.instances), "")
    ink = load_photo(content).max(2) < 128
    copy = load_photo(tmp_path / "shop/a.jpg")
    assert copy[ink].max() < 8
    assert np.mean(copy.max(2) < 8) < 0.6


def test_text_of_any_size_is_covered():
    photo = Image.new("RGB", (1600, 1200), "white")
    photo.paste(CLEAN.resize((1600, 640)), (0, 0))
    photo.paste(CLEAN.resize((160, 64)), (700, 1000))
    config = for_redacting(load_config("fast"), reads=False)
    result = Spotting(config, None, "cpu", 1, False, UnmergedDetector).spotter.spot(photo)
    mask = Cover().mask(result.instances, photo.size)
    assert mask[np.asarray(photo.convert("L")) < 128].all()
    assert not mask[700:900].any()


@pytest.mark.parametrize(
    ("image", "options", "name"),
    [
        ("../IMG_1", {}, "__/IMG_1"),
        ("0.tar/17", {}, "0.tar/17.png"),
        ("17", {"named_by_id": True}, "17.png"),
        ("a.jpg", {"masks": True}, "a.jpg.png"),
    ],
)
def test_a_copy_has_its_photos_name_inside_the_folder(tmp_path, image, options, name):
    redactor = Redactor(Folder.at(tmp_path), Cover(), DEFAULT_LIMITS, **options)
    redactor(saved(CLEAN, "PNG"), WORDS.model_copy(update={"image": image}))
    assert Folder.at(tmp_path).files() == [name]
    assert load_photo(tmp_path / name)[20, 20, 0] == (255 if "masks" in options else 0)


@pytest.mark.parametrize("out", ["", "in", "full", "in/a.png"])
def test_no_folder_is_used_in_which_a_file_could_be_overwritten(tmp_path, out):
    for name in ("in", "full"):
        (tmp_path / name).mkdir()
        (tmp_path / name / "a.png").touch()
    redactor = Redactor(Folder.at(tmp_path / out), Cover(), DEFAULT_LIMITS)
    with pytest.raises(UsageError, match="Name a"):
        redactor.check_place(Folder.at(tmp_path / "in"))
