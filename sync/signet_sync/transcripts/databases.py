"""Reads a harness's SQLite store: never writes, and sees only the tables that hold transcripts."""

import sqlite3
from collections.abc import Iterable, Iterator
from contextlib import closing, contextmanager
from pathlib import Path
from typing import Any, ClassVar

from signet_sync.transcripts.records import BadRecord, Record
from signet_sync.transcripts.turns import Batch, Cursor, Item

PAGE_ROWS = 500
_HEADER = b"SQLite format 3\0"


def is_database(path: Path) -> bool:
    with path.open("rb") as file:
        return file.read(len(_HEADER)) == _HEADER


class Database:
    def __init__(self, connection: sqlite3.Connection) -> None:
        self._connection = connection

    def rows(self, query: str, *parameters: object) -> list[Record]:
        """Fetch everything at once: an open query would stop the harness trimming its log."""
        return [dict(row) for row in self._connection.execute(query, parameters)]

    def row(self, query: str, *parameters: object) -> Record:
        return next(iter(self.rows(query, *parameters)), {})

    def value(self, query: str, *parameters: object) -> Any:
        return next(iter(self.row(query, *parameters).values()), None)


@contextmanager
def open_database(path: Path, tables: Iterable[str]) -> Iterator[Database]:
    readable = {*tables, "sqlite_master"}

    def authorise(action: int, table: str | None, *_: str | None) -> int:
        # These stores also hold the harness's credentials.
        allowed = action in (sqlite3.SQLITE_SELECT, sqlite3.SQLITE_FUNCTION) or (
            action == sqlite3.SQLITE_READ and table in readable
        )
        return sqlite3.SQLITE_OK if allowed else sqlite3.SQLITE_DENY

    with closing(sqlite3.connect(f"{path.absolute().as_uri()}?mode=ro", uri=True)) as connection:
        connection.row_factory = sqlite3.Row
        connection.text_factory = lambda raw: raw.decode(errors="replace")
        connection.set_authorizer(authorise)
        yield Database(connection)


class DatabaseReader:
    tables: ClassVar[tuple[str, ...]]

    def recognises(self, path: Path) -> bool:
        with open_database(path, ()) as database:
            found = database.rows("SELECT name FROM sqlite_master WHERE type = 'table'")
        return {row["name"] for row in found}.issuperset(self.tables)

    def read(self, path: Path, harness: str, cursor: Cursor) -> Iterator[Batch]:
        with open_database(path, self.tables) as database:
            yield from self.batches(database, harness, cursor)

    def batches(self, database: Database, harness: str, cursor: Cursor) -> Iterator[Batch]:
        raise NotImplementedError


def collect(batch: Batch, name: str, items: Iterable[Item]) -> None:
    """Add one row's turns to a batch, or the reason why that row cannot be read."""
    try:
        batch.items += list(items)
    except BadRecord as error:
        batch.problems.append(f"{name} was skipped: {error}")
