"""Which rows take back which, by their numbers."""

from collections.abc import Sequence
from typing import NamedTuple

from signet_store.database import Database


class ReversalRow(NamedTuple):
    newer: int
    older: int | None
    share: float = 0.0


class ReversalTable:
    def __init__(self, database: Database) -> None:
        self._database = database

    def all(self) -> list[ReversalRow]:
        rows = self._database.rows("SELECT newer, older, share FROM reversals")
        return [ReversalRow(*row) for row in rows]

    def add(self, rows: Sequence[ReversalRow]) -> None:
        if rows:
            self._database.insert("reversals", [row._asdict() for row in rows])
