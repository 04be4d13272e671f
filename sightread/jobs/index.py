"""The names of a job's photos, kept on disk so that memory does not grow with their number."""

import sqlite3
from collections.abc import Iterable
from enum import Enum, auto


class Met(Enum):
    NEW = auto()
    PLANNED = auto()  # by an earlier run
    TWICE = auto()  # in this search


class Index:
    def __init__(self, planned: Iterable[str]) -> None:
        self.database = sqlite3.connect("")  # a temporary file that goes with the process
        self.database.execute("PRAGMA journal_mode = OFF")
        self.database.execute(
            "CREATE TABLE names (name TEXT PRIMARY KEY, met INT, note TEXT) WITHOUT ROWID"
        )
        self.database.executemany("INSERT INTO names VALUES (?, 0, NULL)", zip(planned))

    def meet(self, name: str, note: str | None = None) -> Met:
        """Record that the search has come to a photo. A planned one keeps the `note`."""
        run = self.database.execute
        if run("INSERT OR IGNORE INTO names VALUES (?, 1, NULL)", (name,)).rowcount:
            return Met.NEW
        if run(
            "UPDATE names SET met = 1, note = ? WHERE name = ? AND NOT met", (note, name)
        ).rowcount:
            return Met.PLANNED
        return Met.TWICE

    def found(self, name: str) -> tuple[bool, str | None]:
        """Whether the search has met a planned photo, and its note."""
        query = self.database.execute("SELECT met, note FROM names WHERE name = ?", (name,))
        return query.fetchone()

    def close(self) -> None:
        self.database.close()
