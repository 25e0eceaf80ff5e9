"""How often each row has been returned. Counted in memory, so that a read never waits on disk."""

from collections.abc import Iterable
from datetime import UTC, datetime

from signet_store.catalog import Catalog
from signet_store.database import Database, number_list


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
