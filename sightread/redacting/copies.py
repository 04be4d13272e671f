"""Write a photo again with parts of it blacked out, in its own format and with no metadata."""

from io import BytesIO
from typing import Any

import numpy as np
from PIL import Image, JpegImagePlugin

from sightread.core.arrays import Array
from sightread.imaging.limits import Limits
from sightread.imaging.loading import TURNS, exif_orientation, open_photo

KEPT_MODES = ("1", "L", "RGB", "CMYK", "I", "I;16", "I;16B", "F")
QUALITY = 90  # for lossy formats but JPEG, which keeps its own tables


def covered_copy(content: bytes, mask: Array, limits: Limits) -> tuple[bytes, str]:
    """The file's bytes and its format. `mask` is in the frame of the photo as a viewer shows it.

    The copy is built from the pixels alone, turned upright, and keeps only the colour profile.
    """
    source = open_photo(content, limits)
    source.load()
    image = _pixels_of(source)
    if (orientation := exif_orientation(source)) in TURNS:
        image = image.transpose(TURNS[orientation])
    black = {"RGBA": (0, 0, 0, 255), "LA": (0, 255), "CMYK": (0, 0, 0, 255)}.get(image.mode, 0)
    image.paste(Image.new(image.mode, image.size, black), mask=Image.fromarray(mask > 0))
    image.info = {}
    kind, file = "JPEG" if source.format == "MPO" else str(source.format), BytesIO()
    image.save(file, kind, **_options(source, content))
    return file.getvalue(), kind


def _pixels_of(source: Image.Image) -> Image.Image:
    """Colours under transparent parts go, since the detector never saw what they show."""
    if source.mode.startswith(("I", "F")) or not source.has_transparency_data:
        return source.copy() if source.mode in KEPT_MODES else source.convert("RGB")
    image = source.convert("LA" if source.mode in ("1", "L", "LA") else "RGBA")
    unseen = Image.fromarray(np.asarray(image.getchannel("A")) == 0)
    image.paste(Image.new(image.mode, image.size), mask=unseen)
    return image


def _options(source: Image.Image, content: bytes) -> dict[str, Any]:
    profile = source.info.get("icc_profile")
    options = {"icc_profile": profile} if profile and source.mode != "LAB" else {}
    if isinstance(source, JpegImagePlugin.JpegImageFile):  # so that the rest barely changes
        sampling = JpegImagePlugin.get_sampling(source)
        return options | {"qtables": source.quantization, "subsampling": sampling}
    if source.format == "TIFF":
        return options | {"compression": "tiff_adobe_deflate"}
    if source.format == "WEBP" and b"VP8L" in content[: 64 + len(profile or b"")]:
        return options | {"lossless": True}
    return options | ({"quality": QUALITY} if source.format in ("WEBP", "AVIF", "HEIF") else {})


def mask_file(mask: Array) -> bytes:
    file = BytesIO()
    Image.fromarray(mask).save(file, "PNG")
    return file.getvalue()
