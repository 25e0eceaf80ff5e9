"""What happened to each piece of evidence, by whom and why. Never purged."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime

from signet_store.database import Database


@dataclass(frozen=True)
class Event:
    evidence: str
    happened_at: datetime
    event: str
    actor: str
    reason: str | None = None
    detail: str | None = None


class History:
    def __init__(self, database: Database) -> None:
        self._database = database

    def record(self, events: Sequence[Event]) -> None:
        self._database.insert("history", [vars(event) for event in events])

    def of(self, evidence_ids: Sequence[str]) -> list[Event]:
        rows = self._database.rows(
            "SELECT evidence, happened_at, event, actor, reason, detail FROM history "
            "WHERE list_contains(?, evidence) ORDER BY rowid",
            list(evidence_ids),
        )
        return [Event(*row) for row in rows]

    def after(self, position: int, limit: int) -> list[tuple[int, Event]]:
        """Events with their positions, which count from 1. No row is ever deleted."""
        rows = self._database.rows(
            "SELECT rowid + 1, evidence, happened_at, event, actor, reason, detail FROM history "
            "WHERE rowid >= ? ORDER BY rowid LIMIT ?",
            position,
            limit,
        )
        return [(row[0], Event(*row[1:])) for row in rows]
