"""Word lists that readings are corrected to: one for all photos, or one for each."""

import posixpath
import re
from collections import defaultdict
from collections.abc import Collection, Iterable
from functools import cached_property
from pathlib import Path, PurePosixPath

from rapidfuzz import process
from rapidfuzz.distance import Levenshtein

from sightread.datasets.entries import LabelEntry
from sightread.datasets.names import match_photos
from sightread.errors import UsageError
from sightread.evaluation.scores import upper
from sightread.storage.file_kinds import is_hidden
from sightread.storage.files import Folder
from sightread.storage.text_files import numbered_lines, read_text

LONGEST_ENTRY = 200  # characters; CTW1500's entries are whole lines
NO_ENTRY = re.compile(r'sep=.?|```\w*|""')
QUOTED = re.compile(r'"((?:[^"]|"")*)"')
COLUMNS = re.compile(r'^(?!\s*"[^"]*"$).*([,;]|\S +[\d.]+$)')  # the second may be a word's count
STRAIGHT = str.maketrans("\u2018\u2019\u201c\u201d", "''\"\"")


class Lexicon:
    """A word list that ignores case. Of two words that are equally near, the earlier wins."""

    def __init__(self, words: Iterable[str]) -> None:
        self.ranks = {word: rank for rank, word in enumerate(dict.fromkeys(map(upper, words)))}

    @staticmethod
    def _halves(text: str, length: int) -> list[tuple[int, str, str]]:
        """Index keys for words of this `length`: one edit leaves either half of a word whole."""
        head = length // 2
        return [(length, text[:head], ""), (length, "", text[head - length :])]

    @cached_property
    def _by_half(self) -> dict[tuple[int, str, str], list[str]]:
        index = defaultdict(list)
        for word in self.ranks:
            for half in self._halves(word, len(word)):
                index[half].append(word)
        return index

    def correct(self, reading: str | None) -> str | None:
        """The nearest word, if it is at most one edit away."""
        if not (reading := upper(reading)) or reading in self.ranks:
            return reading or None
        candidates = [
            word
            for length in range(len(reading) - 1, len(reading) + 2)
            for half in self._halves(reading, length)
            for word in self._by_half.get(half, ())
        ]
        near = process.extract_iter(
            reading, candidates, scorer=Levenshtein.distance, score_cutoff=1
        )
        return min((word for word, *_ in near), key=self.ranks.__getitem__, default=None)


def _cells(path: Path) -> dict[int, str]:
    """The file's entries by line number. A table, or a list on one line, is refused."""
    lines = numbered_lines(read_text(path))
    lines = {number: line for number, line in lines.items() if not NO_ENTRY.fullmatch(line)}
    # One entry may end in a comma. When all do, a spreadsheet has added an empty column.
    if len(lines) > 1 and all(line.endswith((",", ";")) for line in lines.values()):
        lines = {number: line.rstrip(",;") for number, line in lines.items()}
    # A lone entry may be a phrase with a comma or a number in it.
    is_table = all(map(COLUMNS.search, lines.values())) and (
        len(lines) > 1 or any(len(re.findall("[,;]", line)) > 1 for line in lines.values())
    )
    for number, line in lines.items():
        if is_table or "\t" in line.strip() or len(line) > LONGEST_ENTRY or line in ("[", "{"):
            raise UsageError(
                f"{path}, line {number}: expected one word or phrase a line, and no other "
                f"column, in {line[:60]!r}."
            )
    return lines


def read_lexicon(path: Path) -> Lexicon:
    entries = []
    for cell in map(str.strip, _cells(path).values()):
        if quoted := QUOTED.fullmatch(cell):
            cell = quoted[1].replace('""', '"')
        entries.append(" ".join(cell.split()))
        if not cell.isascii():  # a word processor curls quotes, and a sign may have either kind
            entries.insert(-1, entries[-1].translate(STRAIGHT))
    return Lexicon(filter(None, entries))


class Lexicons:
    """Each photo's lexicon: one file for all, or a folder of `voc_NAME.txt` or `NAME.txt`."""

    def __init__(self, path: Path, photos: Collection[str]) -> None:
        self.shared, self.files = None, {}
        if path.suffix.lower() == ".zip":
            raise UsageError(f"Unzip {path}, and name the folder as the lexicon.")
        if not path.is_dir():
            self.shared = read_lexicon(path)
            if not self.shared.ranks:
                raise UsageError(f"{path} holds no words. Write one a line.")
            return
        entries = [
            LabelEntry((re.sub(r"(?<![^/])voc_(?=[^/]*$)", "", name), name), [], str(path / name))
            for name in Folder.open(path).files()
            if name.lower().endswith(".txt") and not is_hidden(PurePosixPath(name))
        ]
        for entry, photo in zip(entries, match_photos(entries, photos), strict=True):
            self.files[photo] = Path(entry.where)
        if lacking := [photo for photo in photos if photo not in self.files]:
            raise UsageError(
                f"{path} has no lexicon for {len(lacking)} of the photos. Add "
                f"voc_{posixpath.basename(lacking[0])}.txt and its like, or name one file for all."
            )

    def __getitem__(self, photo: str) -> Lexicon:
        return self.shared or read_lexicon(self.files[photo])
