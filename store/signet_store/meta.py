"""Bookkeeping: single values, receipts of recent writes, and what the remote already holds."""

import json
from collections.abc import Collection
from datetime import UTC, datetime, timedelta
from typing import Any

from signet_store.database import Database, number_list


class Meta:
    """Keys are constants. Each is read from the store once, since some are read by every search."""

    def __init__(self, database: Database) -> None:
        self._database = database
        self._known: dict[str, str | None] = {}

    def get(self, key: str) -> str | None:
        with self._database.lock:
            if key not in self._known:
                self._known[key] = self._database.value("SELECT value FROM meta WHERE key = ?", key)
            return self._known[key]

    def set(self, key: str, value: str) -> None:
        with self._database.lock:
            self._database.execute("INSERT OR REPLACE INTO meta VALUES (?, ?)", key, value)
            self._known[key] = value
            self._database.on_rollback(self._known.clear)

    @property
    def generation(self) -> str:
        """Names this store's contents. An index built from another generation is discarded."""
        return str(self.get("generation"))


# Far longer than any call's deadline.
KEPT_FOR = timedelta(hours=1)


class Receipts:
    def __init__(self, database: Database) -> None:
        self._database = database

    def issue(self, request_id: str, reply: dict[str, Any]) -> None:
        row = {"request": request_id, "issued_at": datetime.now(UTC), "reply": json.dumps(reply)}
        self._database.insert("receipts", [row])

    def find(self, request_id: str) -> dict[str, Any] | None:
        reply = self._database.value("SELECT reply FROM receipts WHERE request = ?", request_id)
        return None if reply is None else dict(json.loads(reply))

    def prune(self) -> None:
        self._database.execute("DELETE FROM receipts WHERE issued_at < now() - ?", KEPT_FOR)


class PushedRecords:
    def __init__(self, database: Database) -> None:
        self._database = database

    def among(self, digests: Collection[int]) -> set[int]:
        rows = self._database.rows(
            f"SELECT digest FROM travelled WHERE digest IN {number_list(digests)}"
        )
        return {digest for (digest,) in rows}

    def add(self, digests: Collection[int]) -> None:
        self._database.execute(
            """INSERT OR IGNORE INTO travelled SELECT unnest(from_json(?, '["BIGINT"]'))""",
            str(sorted(set(digests))),
        )

    def clear(self) -> None:
        self._database.execute("DELETE FROM travelled")
