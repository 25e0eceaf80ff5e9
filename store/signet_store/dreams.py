"""How far each dreamer has read, what its passes did, and what they cost."""

from collections.abc import Iterable, Sequence
from datetime import date, datetime, timedelta
from typing import NamedTuple

from signet_store.database import Database, number_list

PASSES_KEPT = timedelta(days=30)


class Piece(NamedTuple):
    """A span of one row's text."""

    evidence: int
    start: int = 0
    stop: int | None = None  # None is the end.
    attempts: int = 0
    failed_at: float = 0.0


class Progress:
    """One dreamer's place in the evidence."""

    def __init__(self, database: Database, dreamer: str) -> None:
        self._database, self._dreamer = database, dreamer

    def cursors(self) -> dict[bool, int]:
        query = "SELECT imported, evidence FROM dream_cursors WHERE dreamer = ?"
        return {False: 0, True: 0} | dict(self._database.rows(query, self._dreamer))

    def move_cursor(self, imported: bool, evidence: int) -> None:
        statement = "INSERT OR REPLACE INTO dream_cursors VALUES (?, ?, ?)"
        self._database.execute(statement, self._dreamer, imported, evidence)

    def pieces(self) -> list[Piece]:
        rows = self._database.rows(
            f"SELECT {', '.join(Piece._fields)} FROM dream_pieces WHERE dreamer = ? "
            "ORDER BY attempts, evidence, start",
            self._dreamer,
        )
        return [Piece(*row) for row in rows]

    def replace_pieces(self, old: Sequence[Piece], new: Sequence[Piece]) -> None:
        if old:
            self._database.execute(
                "DELETE FROM dream_pieces WHERE dreamer = ? "
                "AND list_contains(?, evidence || ':' || start)",
                self._dreamer,
                [f"{piece.evidence}:{piece.start}" for piece in old],
            )
        rows = [{"dreamer": self._dreamer, **piece._asdict()} for piece in new]
        self._database.insert("dream_pieces", rows)

    def forgive(self) -> None:
        """Give every excluded piece its attempts back."""
        statement = "UPDATE dream_pieces SET attempts = 0, failed_at = 0 WHERE dreamer = ?"
        self._database.execute(statement, self._dreamer)

    def reviewed(self) -> set[str]:
        query = "SELECT digest FROM dream_reviews WHERE dreamer = ?"
        return {digest for (digest,) in self._database.rows(query, self._dreamer)}

    def mark_reviewed(self, digests: Iterable[str]) -> None:
        rows = [{"dreamer": self._dreamer, "digest": digest} for digest in digests]
        self._database.insert("dream_reviews", rows)


class Dreams:
    def __init__(self, database: Database) -> None:
        self._database = database

    def read_again(self, numbers: Sequence[int]) -> None:
        """Queue rows for every dreamer whose cursor has passed them."""
        listed = number_list(numbers)
        self._database.execute(f"DELETE FROM dream_pieces WHERE evidence IN {listed}")
        self._database.execute(
            "INSERT INTO dream_pieces SELECT c.dreamer, e.number, 0, NULL, 0, 0 "
            "FROM dream_cursors c JOIN evidence e ON e.imported = c.imported "
            f"WHERE e.number < c.evidence AND e.number IN {listed}"
        )

    def save_pass(self, pass_id: str, started_at: datetime, record: str) -> None:
        statement = "INSERT OR REPLACE INTO dream_passes VALUES (?, ?, ?)"
        self._database.execute(statement, pass_id, started_at, record)

    def drop_old_passes(self, now: datetime) -> None:
        self._database.execute("DELETE FROM dream_passes WHERE started_at < ?", now - PASSES_KEPT)

    def latest_passes(self, limit: int) -> list[str]:
        query = "SELECT record FROM dream_passes ORDER BY started_at DESC LIMIT ?"
        return [record for (record,) in self._database.rows(query, limit)]

    def spent(self, day: date) -> int:
        return self._database.value("SELECT tokens FROM dream_spend WHERE day = ?", day) or 0

    def spend(self, day: date, tokens: int) -> None:
        self._database.execute(
            "INSERT INTO dream_spend VALUES (?, ?) "
            "ON CONFLICT DO UPDATE SET tokens = tokens + excluded.tokens",
            day,
            tokens,
        )
