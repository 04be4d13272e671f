"""Text files that users wrote: labels, word lists and settings."""

import re
from pathlib import Path

from sightread.errors import UsageError


def decode_text(content: bytes, name: str) -> str:
    try:
        text = content.decode("utf-8-sig")
    except UnicodeDecodeError:
        text = "\0"
    if "\0" in text:
        raise UsageError(f"{name} is not UTF-8 text. Save it as UTF-8.")
    return text


def numbered_lines(content: str) -> dict[int, str]:
    """Without blank ones, which a spreadsheet saves as a row of separators."""
    numbered = enumerate(re.split(r"\r\n?|\n", content), 1)
    return {number: line.rstrip() for number, line in numbered if line.strip(",; \t\x1a\xa0")}


def read_text(path: Path) -> str:
    try:
        return decode_text(path.read_bytes(), str(path))
    except OSError as error:
        raise UsageError(f"Cannot read {path}: {error.strerror}.") from error
