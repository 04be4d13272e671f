"""Text files that users wrote: labels, word lists and settings."""

import io
import re
from collections.abc import Iterator
from pathlib import Path
from typing import BinaryIO

from sightread.errors import UsageError


def _not_text(name: str) -> UsageError:
    return UsageError(f"{name} is not UTF-8 text. Save it as UTF-8.")


def decode_text(content: bytes, name: str) -> str:
    try:
        text = content.decode("utf-8-sig")
    except UnicodeDecodeError:
        text = "\0"
    if "\0" in text:
        raise _not_text(name)
    return text


def text_lines(file: BinaryIO, name: str) -> Iterator[str]:
    """Of a file that may be larger than memory."""
    try:
        with io.TextIOWrapper(file, "utf-8-sig") as lines:
            for line in lines:
                if "\0" in line:
                    raise _not_text(name)
                yield line
    except UnicodeDecodeError as error:
        raise _not_text(name) from error


def numbered_lines(content: str) -> dict[int, str]:
    """Without blank ones, which a spreadsheet saves as a row of separators."""
    numbered = enumerate(re.split(r"\r\n?|\n", content), 1)
    return {number: line.rstrip() for number, line in numbered if line.strip(",; \t\x1a\xa0")}


def read_text(path: Path) -> str:
    try:
        return decode_text(path.read_bytes(), str(path))
    except OSError as error:
        raise UsageError(f"Cannot read {path}: {error.strerror}.") from error
