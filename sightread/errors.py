"""Errors whose message is meant for the user: one line that names the cause and the mend."""


class SightreadError(Exception):
    """The work cannot be done."""


class UsageError(SightreadError):
    """The call itself is wrong: a missing path, an unknown preset, a misspelt setting."""


class OutageError(SightreadError):
    """The storage as a whole is out of reach."""


class PhotoError(SightreadError):
    """One photo cannot be read. It becomes an error record and stops nothing."""


class LimitError(PhotoError):
    """The photo is over a limit."""


def first_line(error: BaseException) -> str:
    return next(iter(str(error).strip().splitlines()), type(error).__name__)
