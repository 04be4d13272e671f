"""A progress bar on standard error, or a line now and then where that is a log."""

import logging
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager

from rich import progress
from rich.console import Console

log = logging.getLogger(__name__)
SECONDS_BETWEEN_LINES = 10


def duration(seconds: float) -> str:
    for unit, length in (("days", 86400), ("hours", 3600), ("minutes", 60)):
        if seconds >= 2 * length:
            return f"{seconds / length:,.1f} {unit}"
    return f"{seconds:.0f} seconds"


@contextmanager
def progress_bar(
    action: str, total: int | None, done: int = 0, shown: bool = True, logged: bool = True
) -> Iterator[Callable[[int], None]]:
    """Yields a function that counts finished items."""
    console = Console(stderr=True)
    columns = (*progress.Progress.get_default_columns(), progress.MofNCompleteColumn())
    bar = progress.Progress(
        *columns,
        console=console,
        disable=not (shown and console.is_terminal),
        redirect_stdout=False,
        transient=True,
    )
    task, last = bar.add_task(action, total=total, completed=done), time.monotonic()

    def advance(count: int) -> None:
        nonlocal last
        bar.advance(task, count)
        if logged and not console.is_terminal and time.monotonic() - last > SECONDS_BETWEEN_LINES:
            state, last = bar.tasks[0], time.monotonic()
            log.info(
                "%s: %d of %d, %.0f a minute",
                action,
                state.completed,
                total,
                60 * (state.completed - done) / (state.elapsed or 1),
            )

    if bar.disable:
        yield advance
    else:
        with bar:
            yield advance
