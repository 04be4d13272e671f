"""The labels that predictions are scored against, and what they can be scored for."""

from collections.abc import Iterator
from functools import cached_property
from pathlib import PurePath

from sightread.datasets.names import split_of
from sightread.datasets.scenes import Label
from sightread.datasets.truth import find_photos, read_truth
from sightread.storage.files import StoredFile

SPACED_SHARE = 0.2  # even word-level datasets have a few labels with a space in them


class Truth:
    def __init__(self, source: str, photos: str | None = None, need_text: bool = True) -> None:
        self.source, self.photos = source, photos
        self.labels = read_truth(source, photos, need_text)

    @cached_property
    def files(self) -> dict[str, StoredFile]:
        return find_photos(self.source, self.photos)

    @property
    def split(self) -> str | None:
        """The dataset split that the last two parts of the source name, if the keys cannot."""
        if any("/" in photo for photo in self.labels):
            return None
        return split_of("/".join(PurePath(self.source).parts[-2:]))

    def _legible(self) -> Iterator[Label]:
        return (one for labels in self.labels.values() for one in labels if one.text is not None)

    @property
    def lacks_text(self) -> bool:
        """Whether these are outlines alone. Photos with no text in them lack nothing."""
        return {bool(label.text) for label in self._legible()} == {False}

    @property
    def has_scripts(self) -> bool:
        return any(label.script for label in self._legible())

    @property
    def has_lines(self) -> bool:
        spaced = [" " in label.text for label in self._legible() if label.text]
        return sum(spaced) > SPACED_SHARE * len(spaced)
