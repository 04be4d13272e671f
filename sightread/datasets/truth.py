"""Labels to score against, and the photos that they belong to."""

from pathlib import Path

from sightread.datasets.folders import photo_key, read_labels
from sightread.datasets.scenes import Label
from sightread.errors import UsageError
from sightread.images import upright_transform
from sightread.sources import Folder, StoredFile


def find_photos(source: str | Path, photos: str | Path | None = None) -> dict[str, StoredFile]:
    """By `photo_key`: the photos in the folder `photos`, or else beside the labels."""
    path = Path(source)
    beside = path.parent if path.is_file() or path.name == "labels" else source
    folder = Folder.open(photos or beside)
    try:
        return {photo_key(name): folder / name for name in folder.photos(quietly=True)}
    except UsageError:
        if photos:
            raise
        return {}


def read_truth(
    source: str | Path, photos: str | Path | None = None, need_text: bool = True
) -> dict[str, list[Label]]:
    """By `photo_key`, in pixels of the photo as a viewer shows it if the photo can be found."""
    truth = read_labels(source, need_text)
    for key, file in find_photos(source, photos).items():
        if key in truth:
            turn = upright_transform(file.read_bytes())
            truth[key] = [label.transformed(turn) for label in truth[key]]
    return truth
