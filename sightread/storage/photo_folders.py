"""The photos among a folder's files."""

from collections import Counter

from sightread.errors import UsageError
from sightread.storage.file_kinds import announce_others, other_kind
from sightread.storage.files import Folder


def photos_in(folder: Folder, quietly: bool = False) -> list[str]:
    """Sorted names relative to the folder. Unless `quietly`, the other files are counted aloud."""
    kinds = {name: other_kind(name) for name in folder.files()}
    if not quietly:
        announce_others(folder.uri, Counter(filter(None, kinds.values())))
    if not (photos := [name for name, kind in kinds.items() if not kind]):
        raise UsageError(f"{folder.uri} holds no photos. Check the path.")
    return photos
