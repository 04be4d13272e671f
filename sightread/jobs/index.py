"""Which photos a job knows, kept on disk so that memory does not grow with their number."""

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
        self.database.execute("CREATE TABLE names (name TEXT PRIMARY KEY, met INT) WITHOUT ROWID")
        self.database.executemany("INSERT INTO names VALUES (?, 0)", zip(planned))

    def meet(self, name: str) -> Met:
        run = self.database.execute
        if run("INSERT OR IGNORE INTO names VALUES (?, 1)", (name,)).rowcount:
            return Met.NEW
        if run("UPDATE names SET met = 1 WHERE name = ? AND NOT met", (name,)).rowcount:
            return Met.PLANNED
        return Met.TWICE

    def close(self) -> None:
        self.database.close()
