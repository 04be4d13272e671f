"""Printing text that came from photos and file names."""

import logging
import sys


def printable(text: str) -> str:
    """Control characters are spelt out, so that nothing can steer the terminal."""
    return "".join(c if c.isprintable() else c.encode("unicode_escape").decode() for c in text)


class StandardError(logging.Handler):
    """Logs printable text to `sys.stderr`, looked up anew since a progress bar replaces it."""

    def emit(self, record: logging.LogRecord) -> None:
        print(printable(record.getMessage()), file=sys.stderr, flush=True)
