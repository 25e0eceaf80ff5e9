"""What forgetting looks up: a memory's earlier versions, and the sessions that are under way."""

from collections.abc import Collection
from datetime import datetime

from signet_store.database import Database


def superseded_by(database: Database, evidence_ids: Collection[str]) -> list[str]:
    """The ids of the rows that one of these replaced."""
    rows = database.rows(
        "SELECT id FROM evidence WHERE list_contains(?, superseded_by) ORDER BY number",
        list(evidence_ids),
    )
    return [evidence_id for (evidence_id,) in rows]


def forgotten_rows(database: Database) -> list[tuple[int, datetime]]:
    """Each one's number and when it was forgotten, but for versions that went with a later one."""
    rows = database.rows(
        "SELECT number, forgotten_at, id, superseded_by FROM evidence "
        "WHERE state = 'forgotten' AND forgotten_at IS NOT NULL ORDER BY number DESC"
    )
    when = {evidence_id: at for _, at, evidence_id, _ in rows}
    return [(number, at) for number, at, _, successor in rows if when.get(successor) != at]


def turns_from(database: Database, session_key: str, first: int, limit: int) -> list[int]:
    rows = database.rows(
        "SELECT number FROM evidence WHERE number >= ? AND kind = 'turn' AND session_key = ? "
        "ORDER BY number LIMIT ?",
        *(first, session_key, limit),
    )
    return [number for (number,) in rows]


class SessionTasks:
    def __init__(self, database: Database) -> None:
        self._database = database

    def all(self) -> dict[str, str]:
        return dict(self._database.rows("SELECT id, task FROM session_tasks"))

    def save(self, task_id: str, task: str) -> None:
        with self._database.transaction():
            self.remove(task_id)
            self._database.execute("INSERT INTO session_tasks VALUES (?, ?)", task_id, task)

    def remove(self, task_id: str) -> None:
        self._database.execute("DELETE FROM session_tasks WHERE id = ?", task_id)
