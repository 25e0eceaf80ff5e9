"""The record of what hooks gave each session."""

from dataclasses import dataclass, fields
from datetime import datetime
from typing import Literal

from signet_store.database import Database

# A reset gives nothing: it opens the epoch that follows a clear or a compaction.
Event = Literal["start", "repeat", "prompt", "reset"]


@dataclass(frozen=True)
class Injection:
    agent: str
    harness: str
    session_key: str
    epoch: int
    event: Event
    project: str | None
    given_at: datetime
    size: int
    content: str


_COLUMNS = ", ".join(field.name for field in fields(Injection))


class Injections:
    def __init__(self, database: Database) -> None:
        self._database = database

    def add(self, injection: Injection) -> None:
        self._database.insert("injections", [vars(injection)])

    def of_session(self, agent: str, harness: str, session_key: str) -> list[Injection]:
        condition = "agent = ? AND harness = ? AND session_key = ? ORDER BY rowid"
        return self._select(condition, agent, harness, session_key)

    def latest(self, agent: str | None, session_key: str | None, limit: int) -> list[Injection]:
        """Those that gave something, newest first. None stands for any."""
        return self._select(
            "size > 0 AND agent = coalesce(?, agent) AND session_key = coalesce(?, session_key) "
            "ORDER BY rowid DESC LIMIT ?",
            *(agent, session_key, limit),
        )

    def prune(self, before: datetime) -> None:
        self._database.execute("DELETE FROM injections WHERE given_at < ?", before)

    def _select(self, condition: str, *parameters: object) -> list[Injection]:
        query = f"SELECT {_COLUMNS} FROM injections WHERE {condition}"
        return [Injection(*row) for row in self._database.rows(query, *parameters)]
