"""Replies to recent writes, committed with them, so that a retry is answered but not applied."""

import json
from datetime import timedelta
from typing import Any

from signet_store.database import Database

# Far longer than any call's deadline.
KEPT_FOR = timedelta(hours=1)


class Receipts:
    def __init__(self, database: Database) -> None:
        self._database = database

    def issue(self, request_id: str, reply: dict[str, Any]) -> None:
        self._database.execute(
            "INSERT INTO receipts VALUES (?, now(), ?)", request_id, json.dumps(reply)
        )

    def find(self, request_id: str) -> dict[str, Any] | None:
        reply = self._database.value("SELECT reply FROM receipts WHERE request = ?", request_id)
        return None if reply is None else dict(json.loads(reply))

    def prune(self) -> None:
        self._database.execute("DELETE FROM receipts WHERE issued_at < now() - ?", KEPT_FOR)
