"""When each changeable field of a row was set. It is also the feed of what has changed."""

from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from datetime import UTC, datetime, timedelta

from signet_store.database import Database, number_list

Stamps = dict[tuple[int, str], datetime]


class Revisions:
    def __init__(self, database: Database) -> None:
        self._database = database
        [(position, latest)] = database.rows("SELECT max(position), max(revised_at) FROM revisions")
        self.position: int = position or 0
        self._latest: datetime = latest or datetime.min.replace(tzinfo=UTC)
        self._dated: datetime | None = None

    def stamp(self, numbers: Sequence[int], fields: Iterable[str]) -> None:
        """Later than every change seen so far, whatever this machine's clock says."""
        at = self._dated or max(datetime.now(UTC), self._latest + timedelta(microseconds=1))
        self._latest = max(self._latest, at)
        rows = [
            {"evidence": number, "field": field, "revised_at": at}
            for field in fields
            for number in numbers
        ]
        numbered = [{"position": n, **row} for n, row in enumerate(rows, self.position + 1)]
        self.position += len(rows)
        self._database.insert("revisions", numbered)

    @contextmanager
    def dated(self, at: datetime) -> Iterator[None]:
        """For a change that was made elsewhere, at that time. Hold the store's lock."""
        self._dated = at
        try:
            yield
        finally:
            self._dated = None

    def after(self, position: int, limit: int) -> list[tuple[int, int]]:
        """The position and evidence number of later revisions."""
        return self._database.rows(
            "SELECT position, evidence FROM revisions WHERE position > ? ORDER BY 1 LIMIT ?",
            position,
            limit,
        )

    def of_rows(self, numbers: Iterable[int]) -> Stamps:
        return self._latest_where(f"evidence IN {number_list(numbers)}")

    def of_field(self, field: str) -> Stamps:
        return self._latest_where("field = ?", field)

    def _latest_where(self, condition: str, *parameters: object) -> Stamps:
        rows = self._database.rows(
            f"SELECT evidence, field, max(revised_at) FROM revisions WHERE {condition} "
            "GROUP BY ALL ORDER BY ALL",
            *parameters,
        )
        return {(number, field): at for number, field, at in rows}
