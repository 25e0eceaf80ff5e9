"""The log that the knowledge graph is a projection of, and the evidence that it cites."""

import json
from collections.abc import Collection, Sequence
from datetime import datetime
from typing import NamedTuple

from signet_store.database import Database


class LogRow(NamedTuple):
    id: str
    logged_at: datetime
    agent: str
    body: str  # JSON.


class CitedText(NamedTuple):
    """What the catalog does not hold of a cited row."""

    number: int
    recorded_at: float
    content: str
    structured: str | None


class KnowledgeLog:
    def __init__(self, database: Database) -> None:
        self._database = database

    def append(self, rows: Sequence[LogRow]) -> None:
        with self._database.transaction():
            last = self._database.value("SELECT max(position) FROM knowledge_log") or 0
            numbered = [{"position": n, **row._asdict()} for n, row in enumerate(rows, last + 1)]
            self._database.insert("knowledge_log", numbered)

    def rewrite(self, row: LogRow) -> None:
        self._database.execute("UPDATE knowledge_log SET body = ? WHERE id = ?", row.body, row.id)

    def salt(self) -> str:
        """The store's own."""
        return str(self._database.value("SELECT value FROM meta WHERE key = 'salt'"))

    def all(self) -> list[LogRow]:
        rows = self._database.rows("SELECT id, logged_at, agent, body FROM knowledge_log")
        return [LogRow(*row) for row in rows]

    def ids_after(self, position: int, limit: int) -> list[tuple[int, str]]:
        """Positions count from 1, in the order in which entries reached this store."""
        return self._database.rows(
            "SELECT position, id FROM knowledge_log WHERE position > ? ORDER BY 1 LIMIT ?",
            position,
            limit,
        )

    def decisions(self, *verdicts: str) -> list[str]:
        """The ids of the entries in which a person gave one of these verdicts."""
        rows = self._database.rows(
            "SELECT id FROM knowledge_log WHERE list_contains(?, body ->> 'operation') "
            "ORDER BY position",
            list(verdicts),
        )
        return [entry_id for (entry_id,) in rows]

    def cited(self, evidence_ids: Collection[str]) -> dict[str, CitedText]:
        if not evidence_ids:
            return {}
        rows = self._database.rows(
            "SELECT id, number, epoch_us(recorded_at) / 1e6, content, structured FROM evidence "
            """WHERE id IN (SELECT unnest(from_json(?, '["VARCHAR"]')))""",
            json.dumps(list(evidence_ids)),
        )
        return {row[0]: CitedText(*row[1:]) for row in rows}
