"""The largest photo that is read."""

from pydantic import Field

from sightread.core.settings import Settings
from sightread.errors import LimitError, PhotoError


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
