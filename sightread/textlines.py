"""The lines of a text file that may be larger than memory."""

import io
from collections.abc import Iterator
from typing import BinaryIO

from sightread.errors import UsageError


def text_lines(file: BinaryIO, name: str) -> Iterator[str]:
    refusal = UsageError(f"{name} is not UTF-8 text. Save it as UTF-8.")
    try:
        with io.TextIOWrapper(file, "utf-8-sig") as lines:
            for line in lines:
                if "\0" in line:
                    raise refusal
                yield line
    except UnicodeDecodeError as error:
        raise refusal from error
