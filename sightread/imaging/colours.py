"""Any of Pillow's modes as 8-bit RGB, in which the text stays visible."""

from collections.abc import Callable

import numpy as np
from PIL import Image

GROUNDS = (255, 0, 128)  # behind transparent parts
FAINT = 48  # ink within this many grey levels of the ground is lost
LOST_INK = 0.01


def _ground(image: Image.Image) -> int:
    """The background for transparent parts: white for dark ink, black for light, grey for both."""
    sample = image.resize(
        (min(image.width, 2048), min(image.height, 2048)), Image.Resampling.NEAREST
    )
    grey, alpha = sample.convert("RGBA").convert("LA").split()
    solid = np.max(alpha.getextrema()) / 2
    ink = np.array(grey.histogram(alpha.point(lambda value: 255 * (value >= solid))))
    lost = [ink[abs(np.arange(256) - ground) < FAINT].sum() / ink.sum() for ground in GROUNDS]
    return GROUNDS[np.maximum(lost, LOST_INK).argmin()]


def rgb_converter(image: Image.Image) -> Callable[[Image.Image], Image.Image]:
    """A function that converts parts of `image`, so that a large one is never held twice."""
    if image.mode.startswith(("I", "F")):  # deep grey, which `convert` would clip to white
        values = np.asarray(image)
        gain = 255 / float(values.max(where=np.isfinite(values), initial=0) or 1)

        def scaled(part: Image.Image) -> Image.Image:
            grey = np.nan_to_num(np.asarray(part, np.float32) * gain).clip(0, 255)
            return Image.fromarray(grey.round().astype(np.uint8)).convert("RGB")

        return scaled
    if image.has_transparency_data:
        ground = (_ground(image),) * 3
        return lambda part: Image.alpha_composite(
            Image.new("RGBA", part.size, ground), part.convert("RGBA")
        ).convert("RGB")
    return lambda part: part if part.mode == "RGB" else part.convert("RGB")
