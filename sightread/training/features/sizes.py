"""How much disk a feature store needs."""

from sightread.config.schema import Config
from sightread.encoders.loading import outline_encoder
from sightread.training.features.store import Store

VIEW_BYTES_PER_PIXEL = 0.4  # a JPEG of quality 95, and its compressed targets


def bytes_needed(store: Store, encoder: str | None, config: Config) -> int:
    """For the shards of one encoder, or of the views, that are still missing."""
    detector = config.detector
    first_held_out = store.training_count * store.views
    rows = [row for shard in store.missing(encoder) for row in store.rows_of(shard)]
    held_out = sum(row >= first_held_out for row in rows)
    pixels = (len(rows) - held_out) * (detector.size or config.training.crop) ** 2 + held_out * (
        detector.size**2 if detector.size else detector.megapixels * 1e6
    )
    if encoder is None or not rows:
        return round(pixels * VIEW_BYTES_PER_PIXEL)
    spec = detector.encoders[encoder]
    levels = outline_encoder(spec).levels
    cells = [
        len(rows) * (spec.size // level.stride) ** 2 if spec.size else pixels / level.stride**2
        for level in levels
    ]
    return round(
        sum(2 * level.channels * count for level, count in zip(levels, cells, strict=True))
    )
