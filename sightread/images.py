"""The one loader: any photo becomes upright 8-bit RGB pixels, or an error that names the cause."""

import os
from collections.abc import Iterable
from concurrent.futures import ThreadPoolExecutor
from io import BytesIO
from pathlib import Path

import cv2
import numpy as np
import pillow_heif
from PIL import ExifTags, Image, ImageOps, ImageStat, UnidentifiedImageError
from pydantic import Field

from sightread.arrays import Array, Pixels
from sightread.errors import LimitError, PhotoError, first_line
from sightread.settings import Settings
from sightread.sources import StoredFile

Photo = str | os.PathLike[str] | StoredFile | bytes | Image.Image | Pixels

# Pillow knows more, but some of those run other programs on the file (EPS starts Ghostscript).
FORMATS = ("JPEG", "PNG", "WEBP", "TIFF", "BMP", "GIF", "AVIF", "HEIF", "JPEG2000", "PPM")

pillow_heif.register_heif_opener()
# Pillow's own guard would refuse photos under the default limit. `Limits` does its job here, and
# the guard stays, at a larger size, for the rest of the process.
if Image.MAX_IMAGE_PIXELS is not None:
    Image.MAX_IMAGE_PIXELS = max(Image.MAX_IMAGE_PIXELS, 1_000_000_000)


class Limits(Settings):
    megapixels: float = Field(200, gt=0, le=1000)
    megabytes: float = Field(100, gt=0)

    def check_file(self, size: int) -> None:
        if size > self.megabytes * 1e6:
            raise LimitError(
                f"the file has {size / 1e6:.1f} MB, "
                f"over the limit of {self.megabytes:g} (limits.megabytes)"
            )

    def check_pixels(self, width: int, height: int) -> None:
        if not width * height:
            raise PhotoError("the image has no pixels")
        if width * height > self.megapixels * 1e6:
            raise LimitError(
                f"the image has {width} × {height} pixels, over the limit of "
                f"{self.megapixels:g} megapixels (limits.megapixels)"
            )


DEFAULT_LIMITS = Limits()


def load_photo(photo: Photo, limits: Limits = DEFAULT_LIMITS) -> Pixels:
    """Height × width × 3, as a viewer shows it. Limits are checked before anything is decoded."""
    if isinstance(photo, np.ndarray):
        photo = _from_array(photo)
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
        return np.asarray(_as_rgb(ImageOps.exif_transpose(photo)))
    except Exception as error:  # each decoder fails in its own way
        raise _damaged(error) from error


def load_photos(paths: Iterable[Path]) -> list[Pixels]:
    """All at once, for material that must be whole: a bad file is an error that names it."""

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
    (width, height), orientation = image.size, image.getexif().get(ExifTags.Base.Orientation)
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


def _from_array(array: Pixels) -> Image.Image:
    if array.dtype != np.uint8 or array.ndim < 2 or array.shape[2:] not in ((), (3,), (4,)):
        raise PhotoError(
            f"an array must be height × width × 3 of uint8, not {array.shape} of {array.dtype}"
        )
    return Image.fromarray(array)


def read_file(file: StoredFile | Path, limits: Limits) -> bytes:
    try:
        limits.check_file(file.size() if isinstance(file, StoredFile) else file.stat().st_size)
        return file.read_bytes()
    except OSError as error:
        cause = os.strerror(error.errno) if error.errno else first_line(error)
        if isinstance(file, StoredFile) and "\\x" in file.path:
            cause = "its name is not UTF-8, so rename it"
        raise PhotoError(f"the file cannot be opened: {cause}") from error


def open_photo(content: bytes, limits: Limits) -> Image.Image:
    """Reads and checks the header. No pixel is decoded."""
    if not content:
        raise PhotoError("the file is empty")
    limits.check_file(len(content))
    try:
        image = Image.open(BytesIO(content), formats=FORMATS)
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
    limits.check_pixels(*image.size)
    return image


def _as_rgb(image: Image.Image) -> Image.Image:
    if image.mode.startswith(("I", "F")):  # deep grey, which `convert` would clip to white
        values = np.nan_to_num(np.asarray(image, np.float32)).clip(0)
        image = Image.fromarray((values * (255 / (values.max() or 1))).round().astype(np.uint8))
    if image.has_transparency_data:
        image = image.convert("RGBA")
        alpha = image.getchannel("A")
        light = alpha.getbbox() and ImageStat.Stat(image.convert("L"), alpha).mean[0] > 160
        image = Image.alpha_composite(
            Image.new("RGBA", image.size, "black" if light else "white"), image
        )
    return image if image.mode == "RGB" else image.convert("RGB")
