"""Messages between agents. Acknowledging one drops its text."""

from collections.abc import Sequence
from dataclasses import dataclass, fields
from datetime import datetime

from signet_store.database import Database


@dataclass(frozen=True, kw_only=True)
class Delivery:
    """One recipient's copy of a message."""

    id: str
    content: str
    sent_at: datetime
    from_agent: str
    from_harness: str
    from_project: str
    to_agent: str
    to_harness: str | None
    to_project: str | None


class MessageTable:
    def __init__(self, database: Database) -> None:
        self._database = database
        self._load()

    def add(self, deliveries: Sequence[Delivery]) -> None:
        self._database.insert("messages", [vars(delivery) for delivery in deliveries])
        self._changed()

    def close(self, deliveries: Sequence[Delivery], now: datetime) -> None:
        for delivery in deliveries:
            self._database.execute(
                "UPDATE messages SET content = '', acknowledged_at = ? WHERE id = ? "
                "AND to_agent = ? AND to_harness IS NOT DISTINCT FROM ? "
                "AND to_project IS NOT DISTINCT FROM ?",
                *(now, delivery.id, delivery.to_agent, delivery.to_harness, delivery.to_project),
            )
        self._changed()

    def copies_of(self, message_id: str) -> list[Delivery]:
        """Acknowledged ones too."""
        return self._select("id = ?", message_id)

    def correspondents(self) -> list[tuple[str, str | None]]:
        """Each agent and harness that has sent or been sent a message."""
        return self._database.rows(
            "SELECT from_agent, from_harness FROM messages "
            "UNION SELECT to_agent, to_harness FROM messages"
        )

    def _changed(self) -> None:
        self._database.on_rollback(self._load)
        self._load()

    def _load(self) -> None:
        # Every prompt asks what is waiting, so the answer is kept in memory.
        self.waiting = self._select("acknowledged_at IS NULL")

    def _select(self, condition: str, *parameters: object) -> list[Delivery]:
        names = [field.name for field in fields(Delivery)]
        rows = self._database.rows(
            f"SELECT {', '.join(names)} FROM messages WHERE {condition} ORDER BY sent_at",
            *parameters,
        )
        return [Delivery(**dict(zip(names, row, strict=True))) for row in rows]
