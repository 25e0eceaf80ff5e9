"""What happened to each row: its events, the time of each change, and how often it was read."""

from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta

from signet_store.catalog import Catalog
from signet_store.database import Database, number_list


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

    def acts_of(self, actor: str, events: Sequence[str]) -> list[tuple[Event, int, int]]:
        """One for each call: its first event, that row's number, and how many rows it changed."""
        rows = self._database.rows(
            "SELECT first, happened_at, event, reason, number, changed FROM ("
            "SELECT arg_min(evidence, rowid) AS first, happened_at, event, max(reason) AS reason, "
            "count(*) AS changed FROM history WHERE actor = ? AND list_contains(?, event) "
            "GROUP BY happened_at, event) JOIN evidence ON id = first",
            actor,
            list(events),
        )
        return [(Event(id, at, event, actor, why), row, n) for id, at, event, why, row, n in rows]

    def after(self, position: int, limit: int) -> list[tuple[int, Event]]:
        """Events with their positions, which count from 1. No row is ever deleted."""
        rows = self._database.rows(
            "SELECT rowid + 1, evidence, happened_at, event, actor, reason, detail FROM history "
            "WHERE rowid >= ? ORDER BY rowid LIMIT ?",
            position,
            limit,
        )
        return [(row[0], Event(*row[1:])) for row in rows]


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

    def last(self) -> int:
        """The latest position that is stored. After a rollback, `position` is past it."""
        return int(self._database.value("SELECT coalesce(max(position), 0) FROM revisions"))

    def after(self, position: int, limit: int) -> list[tuple[int, int]]:
        """The position and evidence number of later revisions."""
        return self._database.rows(
            "SELECT position, evidence FROM revisions WHERE position > ? ORDER BY 1 LIMIT ?",
            position,
            limit,
        )

    def of_rows(self, numbers: Iterable[int]) -> Stamps:
        return self._latest_where(f"evidence IN {number_list(numbers)}")

    def of_field(self, field: str, after: int = 0) -> Stamps:
        return self._latest_where("field = ? AND position > ?", field, after)

    def _latest_where(self, condition: str, *parameters: object) -> Stamps:
        rows = self._database.rows(
            f"SELECT evidence, field, max(revised_at) FROM revisions WHERE {condition} "
            "GROUP BY ALL ORDER BY ALL",
            *parameters,
        )
        return {(number, field): at for number, field, at in rows}


class Accesses:
    def __init__(self, database: Database, catalog: Catalog) -> None:
        self._database = database
        self._rows = catalog.rows
        self._unsaved: set[int] = set()

    def count(self, numbers: Iterable[int], at: datetime) -> None:
        with self._database.lock:
            for number in numbers:
                self._rows["access_count"][number] += 1
                self._rows["accessed_at"][number] = at.timestamp()
                self._unsaved.add(number)

    def save(self) -> None:
        if not self._unsaved:
            return
        with self._database.transaction():
            self._database.execute(
                f"DELETE FROM accesses WHERE evidence IN {number_list(self._unsaved)}"
            )
            self._database.insert("accesses", [self._record(number) for number in self._unsaved])
            self._database.on_commit(self._unsaved.clear)

    def _record(self, number: int) -> dict[str, object]:
        return {
            "evidence": number,
            "count": int(self._rows["access_count"][number]),
            "last_at": datetime.fromtimestamp(self._rows["accessed_at"][number], UTC),
        }
