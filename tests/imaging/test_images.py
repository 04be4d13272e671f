import struct
import zlib
from io import BytesIO

import numpy as np
import pytest
from PIL import Image

from sightread.errors import PhotoError
from sightread.imaging import loading as images
from sightread.imaging.limits import Limits
from sightread.imaging.loading import load_photo, upright_transform
from tests.support.pictures import STORED, oriented, saved, sign

CLEAN = sign("OPEN")


def looks_clean(pixels):
    return pixels.shape == (128, 320, 3) and np.abs(pixels - np.asarray(CLEAN, float)).mean() < 3


@pytest.mark.parametrize(
    "kind", ["JPEG", "PNG", "WEBP", "TIFF", "BMP", "GIF", "AVIF", "HEIF", "MPO"]
)
def test_common_formats_load(kind):
    assert looks_clean(load_photo(saved(CLEAN, kind)))


@pytest.mark.parametrize(
    "picture",
    [
        CLEAN.convert("L"),
        CLEAN.convert("P"),
        CLEAN.convert("CMYK"),
        Image.fromarray(np.asarray(CLEAN.convert("L"), np.uint16) * 257),
        sign("OPEN", ground=(0, 0, 0, 0), mode="RGBA"),
    ],
    ids=lambda picture: picture.mode,
)
def test_every_colour_mode_loads(picture):
    assert looks_clean(load_photo(saved(picture, "TIFF")))


def test_light_text_on_a_transparent_ground_stays_visible():
    assert looks_clean(
        255 - load_photo(sign("OPEN", ink="white", ground=(255, 255, 255, 0), mode="RGBA"))
    )


@pytest.mark.parametrize("kind", ["JPEG", "PNG", "WEBP", "TIFF", "AVIF", "HEIF"])
@pytest.mark.parametrize("orientation", STORED)
def test_every_orientation_is_applied_once(kind, orientation, monkeypatch):
    monkeypatch.setattr(images, "BAND", 7000)
    assert looks_clean(load_photo(oriented(CLEAN, kind, orientation)))


@pytest.mark.parametrize("kind", ["JPEG", "TIFF"])
@pytest.mark.parametrize("orientation", STORED)
def test_stored_coordinates_turn_with_the_photo(kind, orientation):
    dot = Image.new("L", (40, 24))
    dot.putpixel((5, 3), 255)
    y, x = np.argwhere(dot.transpose(STORED[orientation]))[0] + 0.5
    assert list(upright_transform(oriented(dot, kind, orientation)) @ (x, y, 1)) == [5.5, 3.5, 1]


@pytest.mark.parametrize("kind", ["TIFF", "GIF", "PNG", "WEBP", "AVIF"])
def test_further_pages_and_frames_are_not_dropped_in_silence(kind):
    content = saved(CLEAN, kind, save_all=True, append_images=[sign("SHUT")])
    with pytest.raises(PhotoError, match="several pages" if kind == "TIFF" else "animation"):
        load_photo(content)


def test_a_pil_image_is_read_at_its_present_page():
    pages = Image.open(BytesIO(saved(sign("SHUT"), "TIFF", save_all=True, append_images=[CLEAN])))
    pages.seek(1)
    assert looks_clean(load_photo(pages))


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (b"", "empty"),
        (b"<html>", "not an image"),
        (b"%!PS-Adobe-3.0 EPSF-3.0\n%%BoundingBox: 0 0 10 10\n", "not an image"),
        (saved(CLEAN, "JPEG")[:1200], "cut off"),
        (saved(CLEAN, "PNG")[:400], "cut off"),
        (saved(CLEAN, "WEBP")[:400], "cut off"),
        *(
            (saved(CLEAN, kind)[:-200], "cut off")
            for kind in ("HEIF", "AVIF", "TIFF", "GIF", "BMP")
        ),
    ],
    ids=["empty", "html", "eps", "jpeg", "png", "webp", "heic", "avif", "tiff", "gif", "bmp"],
)
def test_a_bad_file_names_its_cause(content, cause):
    with pytest.raises(PhotoError, match=cause):
        load_photo(content)


@pytest.mark.parametrize("side", [15_000, 100_000])
def test_a_small_file_that_declares_a_huge_image_is_refused_from_its_header(side):
    png = saved(Image.new("L", (1, 1)), "PNG")
    header = b"IHDR" + struct.pack(">II", side, side) + png[24:29]
    with pytest.raises(PhotoError, match="limit of 200 megapixels"):
        load_photo(png[:12] + header + struct.pack(">I", zlib.crc32(header)) + png[33:])


def test_limits_can_be_set():
    with pytest.raises(PhotoError, match=r"limits\.megabytes"):
        load_photo(saved(CLEAN, "BMP"), Limits(megabytes=0.01))
    with pytest.raises(PhotoError, match=r"limits\.megapixels"):
        load_photo(CLEAN, Limits(megapixels=0.01))


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (b"%PDF-1.7\n", "is a PDF, so save its pages"),
        (b"\0\0\0\x18ftypmp42\0\0\0\0mp42isom", "is a video, so save its frames"),
        (b"\0\0\0\x14ftypqt  \0\0\0\0qt  ", "is a video"),
        (b"\x1aE\xdf\xa3\x01\0\0\0", "is a video"),
        (saved(CLEAN, "TIFF", tiffinfo={254: 1, 330: (8,)}), "only a preview"),
    ],
    ids=["pdf", "mp4", "mov", "webm", "dng"],
)
def test_a_file_of_another_kind_is_called_what_it_is(content, message):
    with pytest.raises(PhotoError, match=message):
        load_photo(content)
