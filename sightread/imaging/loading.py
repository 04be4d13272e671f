"""The one loader: any photo becomes upright 8-bit RGB pixels, or an error that names the cause."""

import os
import re
import struct
from collections.abc import Iterable
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from io import BytesIO
from itertools import islice
from pathlib import Path

import cv2
import numpy as np
import pillow_heif
from PIL import ExifTags, Image, ImageSequence, UnidentifiedImageError
from PIL.TiffImagePlugin import TiffImageFile

from sightread.core.arrays import Array, Pixels
from sightread.errors import LimitError, PhotoError, first_line
from sightread.imaging.colours import rgb_converter
from sightread.imaging.limits import DEFAULT_LIMITS, Limits
from sightread.storage.files import StoredFile

Photo = str | os.PathLike[str] | StoredFile | bytes | Image.Image | Pixels

# Pillow knows more, but some of those run other programs on the file (EPS starts Ghostscript).
FORMATS = ("JPEG", "PNG", "WEBP", "TIFF", "BMP", "GIF", "AVIF", "HEIF", "JPEG2000", "PPM")
TURNS = {  # by EXIF orientation
    2: Image.Transpose.FLIP_LEFT_RIGHT,
    3: Image.Transpose.ROTATE_180,
    4: Image.Transpose.FLIP_TOP_BOTTOM,
    5: Image.Transpose.TRANSPOSE,
    6: Image.Transpose.ROTATE_270,
    7: Image.Transpose.TRANSVERSE,
    8: Image.Transpose.ROTATE_90,
}
SUBFILE_TYPE, PREVIEW_OR_MASK = 254, 0b101  # a TIFF tag, and its bits
SUB_IMAGES, DNG_VERSION = 330, 50706  # TIFF tags
PDF = re.compile(rb"\s*%PDF-")
VIDEO = re.compile(  # MP4 and QuickTime, which HEIC and AVIF resemble; Matroska; AVI; MPEG
    rb"....ftyp(?!hei|hev|avi[fs]|mif1|msf1|crx)|....moov|\x1aE\xdf\xa3|RIFF....AVI |\0\0\x01\xba",
    re.DOTALL,
)
BAND = 2_000_000  # pixels converted at once

pillow_heif.register_heif_opener()
# Pillow's own guard would refuse photos under the default limit. `Limits` does its job here, and
# the guard stays, at a larger size, for the rest of the process.
if Image.MAX_IMAGE_PIXELS is not None:
    Image.MAX_IMAGE_PIXELS = max(Image.MAX_IMAGE_PIXELS, 1_000_000_000)


def load_photo(photo: Photo, limits: Limits = DEFAULT_LIMITS) -> Pixels:
    """Height × width × 3, as a viewer shows it. Limits are checked before anything is decoded."""
    if isinstance(photo, np.ndarray):
        _check_array(photo, limits)
        if photo.shape[2:] == (3,):
            return np.ascontiguousarray(photo)
        photo = Image.fromarray(photo)
    elif isinstance(photo, str | os.PathLike | StoredFile):
        photo = open_photo(
            read_file(photo if isinstance(photo, StoredFile) else Path(photo), limits), limits
        )
    elif isinstance(photo, bytes):
        photo = open_photo(photo, limits)
    elif not isinstance(photo, Image.Image):
        raise TypeError(
            f"A photo is a path, bytes, a PIL image or an RGB array, not {type(photo).__name__}."
        )
    limits.check_pixels(*photo.size)
    try:
        return _upright_rgb(photo)
    except Exception as error:  # each decoder fails in its own way
        raise _damaged(error) from error


def load_photos(paths: Iterable[Path]) -> list[Pixels]:
    """Load all of these photos on threads. A bad file raises an error that names it."""

    def load(path: Path) -> Pixels:
        try:
            return load_photo(path)
        except PhotoError as error:
            raise PhotoError(f"{path}: {error}.") from error

    with ThreadPoolExecutor() as threads:
        return list(threads.map(load, paths))


def upright_transform(content: bytes) -> Array:
    """The 3 × 3 matrix from a file's stored pixels to the photo as a viewer shows it."""
    image = Image.open(BytesIO(content), formats=FORMATS)
    (width, height), orientation = image.size, exif_orientation(image)
    if image.format == "TIFF" and orientation > 4:  # Pillow gives its size as it is shown
        width, height = height, width
    x = [-1, 0, width] if orientation in (2, 3, 7, 8) else [1, 0, 0]
    y = [0, -1, height] if orientation in (3, 4, 6, 7) else [0, 1, 0]
    return np.array([y, x, [0, 0, 1]] if orientation in (5, 6, 7, 8) else [x, y, [0, 0, 1]], float)


def resized(photo: Pixels, size: tuple[int, int]) -> Pixels:
    shrinking = min(size[0] / photo.shape[1], size[1] / photo.shape[0]) < 0.9
    return cv2.resize(photo, size, interpolation=cv2.INTER_AREA if shrinking else cv2.INTER_LINEAR)


def to_jpeg(photo: Pixels | Image.Image, quality: int = 92) -> bytes:
    file = BytesIO()
    (photo if isinstance(photo, Image.Image) else Image.fromarray(photo)).save(
        file, "JPEG", quality=quality
    )
    return file.getvalue()


def _damaged(error: Exception) -> PhotoError:
    return PhotoError(f"the image is cut off or damaged: {first_line(error)}")


def _check_array(array: Pixels, limits: Limits) -> None:
    if array.dtype != np.uint8 or array.ndim < 2 or array.shape[2:] not in ((), (3,), (4,)):
        raise PhotoError(
            f"an array must be height × width × 3 of uint8, not {array.shape} of {array.dtype}"
        )
    limits.check_pixels(array.shape[1], array.shape[0])


def read_file(file: StoredFile | Path, limits: Limits, size: int = 0) -> bytes:
    """Read a file that is within the limits. Its `size` saves a request, if it is known."""
    try:
        limits.check_file(
            size or (file.size() if isinstance(file, StoredFile) else file.stat().st_size)
        )
        return file.read_bytes()
    except OSError as error:
        cause = os.strerror(error.errno) if error.errno else first_line(error)
        if isinstance(file, StoredFile) and "\\x" in file.path:
            cause = "its name is not UTF-8, so rename it"
        raise PhotoError(f"the file cannot be opened: {cause}") from error


def open_photo(content: bytes, limits: Limits) -> Image.Image:
    """Read and check the header. No pixel is decoded."""
    if not content:
        raise PhotoError("the file is empty")
    if PDF.match(content):
        raise PhotoError("the file is a PDF, so save its pages as images, as with pdftoppm")
    if VIDEO.match(content):
        raise PhotoError("the file is a video, so save its frames as images, as with ffmpeg")
    limits.check_file(len(content))
    try:
        image = Image.open(BytesIO(content), formats=FORMATS)
        limits.check_pixels(*image.size)
        _check_single(image)
    except PhotoError:
        raise
    except UnidentifiedImageError as error:
        raise PhotoError(
            "the file is not an image of a known format, or its header is cut off"
        ) from error
    except Image.DecompressionBombError as error:
        raise LimitError(
            f"the image is far over the limit of {limits.megapixels:g} megapixels"
        ) from error
    except Exception as error:
        raise _damaged(error) from error
    return image


def _check_single(image: Image.Image) -> None:
    """Refuse a file of several pictures. An MPO's or a HEIC's others are previews or depth maps."""
    if isinstance(image, TiffImageFile):
        tags = image.tag_v2
        if SUB_IMAGES in tags and (tags.get(SUBFILE_TYPE, 0) & 1 or DNG_VERSION in tags):
            raise PhotoError(
                "the file shows only a preview, as camera raw files do, so export it as a JPEG"
            )
        kinds = (image.tag_v2.get(SUBFILE_TYPE, 0) for _ in ImageSequence.Iterator(image))
        if any(not kind & PREVIEW_OR_MASK for kind in islice(kinds, 1, None)):
            raise PhotoError("the file has several pages, so save each as a file of its own")
        image.seek(0)
    elif image.format not in ("MPO", "HEIF") and getattr(image, "is_animated", False):
        raise PhotoError("the file is an animation, so save the frames to be read as still images")


def exif_orientation(image: Image.Image) -> int:
    """The EXIF orientation. Damaged EXIF counts as upright, as in a viewer."""
    with suppress(SyntaxError, ValueError, struct.error):
        if (tag := image.getexif().get(ExifTags.Base.Orientation)) in TURNS:
            return int(tag)
    return 1


def _upright_rgb(image: Image.Image) -> Pixels:
    image.load()  # first, since the decoders of TIFF and HEIC turn the pixels themselves
    (width, height), orientation, as_rgb = image.size, exif_orientation(image), rgb_converter(image)
    sideways, from_the_end = orientation > 4, orientation in (3, 4, 6, 7)
    pixels = np.empty((width, height, 3) if sideways else (height, width, 3), np.uint8)
    rows = max(BAND // width, 1)
    for top in range(0, height, rows):
        bottom = min(top + rows, height)
        band = as_rgb(image.crop((0, top, width, bottom)))
        place = slice(height - bottom, height - top) if from_the_end else slice(top, bottom)
        pixels[np.s_[:, place] if sideways else place] = np.asarray(
            band.transpose(TURNS[orientation]) if orientation in TURNS else band
        )
    return pixels
