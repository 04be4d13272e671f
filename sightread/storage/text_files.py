"""Text files that users wrote: labels, word lists and settings."""

import io
import re
from collections.abc import Iterator
from pathlib import Path
from typing import BinaryIO

from sightread.errors import UsageError

UNDECODED = re.compile("[\udc80-\udcff]")  # what stands for bytes that are not UTF-8


def decode_text(content: bytes, name: str) -> str:
    return _checked(content.decode("utf-8-sig", "surrogateescape"), name)


def text_lines(file: BinaryIO, name: str) -> Iterator[str]:
    """Stream the lines of a file that may be larger than memory."""
    with io.TextIOWrapper(file, "utf-8-sig", "surrogateescape") as lines:
        yield from (_checked(line, name) for line in lines)


def _checked(text: str, name: str) -> str:
    if "\0" in text or (not text.isascii() and UNDECODED.search(text)):
        raise UsageError(f"{name} is not UTF-8 text. Save it as UTF-8.")
    return text


def numbered_lines(content: str) -> dict[int, str]:
    """The lines by number, without blank ones and a spreadsheet's rows of separators."""
    numbered = enumerate(re.split(r"\r\n?|\n", content), 1)
    return {number: line.rstrip() for number, line in numbered if line.strip(",; \t\x1a\xa0")}


def read_text(path: Path) -> str:
    try:
        return decode_text(path.read_bytes(), str(path))
    except OSError as error:
        raise UsageError(f"Cannot read {path}: {error.strerror}.") from error
