"""Cut the strip that the compact reader sees."""

from sightread.core.arrays import Pixels, Points
from sightread.geometry.ribbons import extent, pad, straighten
from sightread.reading.ctc.settings import USUAL, CropVariant
from sightread.reading.ctc.spec import ReaderSpec


def strip(photo: Pixels, ribbon: Points, spec: ReaderSpec, variant: CropVariant = USUAL) -> Pixels:
    """The ribbon with its margins, unrolled to `strip_height` × one of `strip_widths` × 3."""
    height = extent(ribbon)[1]
    margins = spec.margin_along + variant.along, spec.margin_across + variant.across
    ribbon = pad(ribbon, margins[0] * height, margins[1] * height)
    length, height = extent(ribbon)
    return straighten(
        photo, ribbon, spec.strip_width(variant.stretch * length / height), spec.strip_height
    )
