"""Which real photos the shipped weights never train on."""

import zlib

from sightread.datasets.folders import photo_key
from sightread.datasets.labelled import LabelledPhoto


def is_held_out(photo: LabelledPhoto) -> bool:
    return zlib.crc32(photo_key(photo.name).encode()) % 10 == 0
