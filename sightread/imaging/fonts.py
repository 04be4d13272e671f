"""A font of this machine for each script, to write readings on pictures."""

import logging
from contextlib import suppress
from functools import cache

from PIL import ImageFont

log = logging.getLogger(__name__)
# File names on Linux, macOS and Windows. The first is the one to install.
EUROPEAN = ("DejaVuSans.ttf", "NotoSans-Regular.ttf", "Arial.ttf", "arial.ttf")
HAN = ("NotoSansCJK-Regular.ttc", "wqy-microhei.ttc", "Arial Unicode.ttf")
FONTS = {
    "Arabic": ("NotoSansArabic-Regular.ttf", *EUROPEAN[:1], *EUROPEAN[2:]),
    "Hebrew": ("NotoSansHebrew-Regular.ttf", *EUROPEAN[:1], *EUROPEAN[2:]),
    "Bangla": ("NotoSansBengali-Regular.ttf", "KohinoorBangla.ttc", "Nirmala.ttf"),
    "Hindi": ("NotoSansDevanagari-Regular.ttf", "Arial Unicode.ttf", "Nirmala.ttf"),
    "Thai": ("NotoSansThai-Regular.ttf", "Arial Unicode.ttf", "tahoma.ttf"),
    "Chinese": (*HAN, "msyh.ttc"),
    "Japanese": (*HAN, "msgothic.ttc"),
    "Korean": (*HAN, "malgun.ttf"),
}
Font = ImageFont.FreeTypeFont | ImageFont.ImageFont


@cache
def _installed(names: tuple[str, ...]) -> ImageFont.FreeTypeFont | None:
    for name in names:
        with suppress(OSError):
            return ImageFont.truetype(name)
    return None


@cache
def _say_missing(name: str) -> None:
    log.warning("Some letters cannot be drawn on this machine. Install the font %s.", name)


@cache
def _sized(names: tuple[str, ...], size: int) -> Font:
    font = _installed(names)
    return font.font_variant(size=size) if font else ImageFont.load_default(size)


def font_for(text: str, script: str | None, size: int) -> Font:
    """A font with the script's letters. Without one, it says once which to install."""
    names = EUROPEAN if text.isascii() else FONTS.get(script or "", EUROPEAN)
    if not (text.isascii() or _installed(names)):
        _say_missing(names[0])
    return _sized(names, size)
