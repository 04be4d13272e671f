"""Shell patterns for file names: `*`, `**`, `?`, `[abc]`, `{a,b}` and `{000..099}`."""

import fnmatch
import re

WILDCARD = re.compile(r"(\*\*/?|\*|\?|\[[^\]/]+\]|\{[^}/]*(?:,|\.\.)[^}/]*\})")
NUMBERS = re.compile(r"\{(\d{1,7})\.\.(\d{1,7})\}")
SIMPLE = {"**/": "(?:.*/)?", "**": ".*", "*": "[^/]*", "?": "[^/]"}


def compile_glob(pattern: str) -> re.Pattern[str]:
    pieces = WILDCARD.split(pattern)
    return re.compile(
        "".join(
            _translated(piece) if index % 2 else re.escape(piece)
            for index, piece in enumerate(pieces)
        ),
        re.DOTALL,
    )


def _translated(wildcard: str) -> str:
    if wildcard in SIMPLE:
        return SIMPLE[wildcard]
    if wildcard.startswith("["):
        return fnmatch.translate(wildcard)[: -len(r"\Z")]
    if span := NUMBERS.fullmatch(wildcard):
        numbers = range(int(span[1]), int(span[2]) + 1)
        choices = [str(number).zfill(len(span[1])) for number in numbers]
    else:
        choices = [compile_glob(choice).pattern for choice in wildcard[1:-1].split(",")]
    return f"(?:{'|'.join(choices)})"
