import struct
import zlib
from io import BytesIO

import numpy as np
import pytest
from pictures import sign
from PIL import Image

from sightread.errors import PhotoError
from sightread.images import Limits, load_photo

CLEAN = sign("OPEN")


def saved(picture, kind, **options):
    file = BytesIO()
    picture.save(file, kind, **options)
    return file.getvalue()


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


def test_exif_orientation_is_applied():
    exif = Image.Exif()
    exif[0x0112] = 6
    assert looks_clean(load_photo(saved(CLEAN.rotate(90, expand=True), "JPEG", exif=exif)))


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (b"", "empty"),
        (b"<html>", "not an image"),
        (b"%!PS-Adobe-3.0 EPSF-3.0\n%%BoundingBox: 0 0 10 10\n", "not an image"),
        (saved(CLEAN, "JPEG")[:1200], "cut off"),
        (saved(CLEAN, "PNG")[:400], "cut off"),
        (saved(CLEAN, "WEBP")[:400], "cut off"),
    ],
    ids=["empty", "html", "eps", "jpeg", "png", "webp"],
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
