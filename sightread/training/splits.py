"""Which photos of a dataset are held out of training."""

import zlib
from collections.abc import Sequence

from sightread.config.schema import Config
from sightread.datasets.labelled import (
    LabelledPhoto,
    check_dataset,
    open_dataset,
    split,
    word_count,
)
from sightread.datasets.names import photo_key
from sightread.errors import UsageError


def is_held_out(photo: LabelledPhoto, modulus: int = 10) -> bool:
    """By default, whether it is in the tenth that the shipped weights never train on."""
    return zlib.crc32(photo_key(photo.name).encode()) % modulus == 0


def _check_words(photos: Sequence[LabelledPhoto], name: str) -> None:
    if not word_count(photos):
        raise UsageError(
            f"The {len(photos)} {name} photos hold no legible text. "
            "Add photos, or change training.held_out."
        )


def checked_split(
    photos: Sequence[LabelledPhoto], config: Config
) -> tuple[list[LabelledPhoto], list[LabelledPhoto]]:
    """The photos to train on, and the held-out ones to score."""
    check_dataset(photos)
    if modulus := config.training.held_out_modulus:
        training = [photo for photo in photos if not is_held_out(photo, modulus)]
        held_out = [photo for photo in photos if is_held_out(photo, modulus)]
    elif not config.training.held_out:  # some of the training photos show how the run goes
        training, held_out = list(photos), split(photos, 0.1)[1]
    else:
        training, held_out = split(photos, config.training.held_out)
    held_out = held_out[: config.training.validate_on]
    _check_words(training, "training")
    _check_words(held_out, "held-out")
    return training, held_out


def checked_training_photos(location: str, config: Config) -> list[LabelledPhoto]:
    """The photos of a further dataset. Only `held_out_modulus` holds any of them out."""
    photos, modulus = open_dataset(location, config.limits), config.training.held_out_modulus
    check_dataset(photos)
    training = [photo for photo in photos if not (modulus and is_held_out(photo, modulus))]
    _check_words(training, location)
    return training
