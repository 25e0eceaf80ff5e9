"""Sources, what was last seen of each of their items, and the chunks that each item gave."""

from collections.abc import Sequence
from dataclasses import dataclass

from signet_store.database import Database, number_list


@dataclass(frozen=True)
class SourceRecord:
    id: str
    location: str
    agent: str
    project: str | None
    identity: str | None = None


@dataclass(frozen=True)
class Item:
    fingerprint: str
    failure: str | None = None


class SourceTable:
    def __init__(self, database: Database) -> None:
        self._database = database

    def all(self) -> list[SourceRecord]:
        rows = self._database.rows(
            "SELECT id, location, agent, project, identity FROM sources ORDER BY location"
        )
        return [SourceRecord(*row) for row in rows]

    def save(self, source: SourceRecord) -> None:
        self._database.execute(
            "INSERT OR REPLACE INTO sources VALUES (?, ?, ?, ?, ?)", *vars(source).values()
        )

    def remove(self, source: str) -> None:
        for table, column in (
            ("source_chunks", "source"),
            ("source_items", "source"),
            ("sources", "id"),
        ):
            self._database.execute(f"DELETE FROM {table} WHERE {column} = ?", source)

    def items(self, source: str) -> dict[str, Item]:
        rows = self._database.rows(
            "SELECT key, fingerprint, failure FROM source_items WHERE source = ?", source
        )
        return {key: Item(fingerprint, failure) for key, fingerprint, failure in rows}

    def set_item(self, source: str, key: str, item: Item | None) -> None:
        with self._database.transaction():
            self._database.execute(
                "DELETE FROM source_items WHERE source = ? AND key = ?", source, key
            )
            if item:
                self._database.insert(
                    "source_items", [{"source": source, "key": key, **vars(item)}]
                )

    def chunks(self, source: str, key: str | None = None) -> list[int]:
        """The evidence numbers of one item's chunks, or of the whole source's."""
        rows = self._database.rows(
            "SELECT evidence FROM source_chunks WHERE source = $1 AND ($2 IS NULL OR key = $2)",
            source,
            key,
        )
        return [number for (number,) in rows]

    def adopt_chunks(self, source: SourceRecord) -> None:
        """Take over the chunks that an import brought from its location, lest they double."""
        with self._database.transaction():
            self._database.execute(
                "INSERT INTO source_chunks SELECT $1, "
                "ltrim(regexp_replace(locator[length($2) + 1:], ':[^:]*$', ''), '/'), number "
                "FROM evidence WHERE kind = 'document' AND state != 'purged' AND agent = $3 "
                "AND project IS NOT DISTINCT FROM $4 "
                "AND (starts_with(locator, $2 || '/') OR starts_with(locator, $2 || ':')) "
                "AND number NOT IN (SELECT evidence FROM source_chunks)",
                *(source.id, source.location, source.agent, source.project),
            )
            self._database.execute(
                "INSERT INTO source_items SELECT DISTINCT source, key, '', NULL "
                "FROM source_chunks WHERE source = ?",
                source.id,
            )

    def add_chunks(self, source: str, key: str, numbers: Sequence[int]) -> None:
        rows = [{"source": source, "key": key, "evidence": number} for number in numbers]
        self._database.insert("source_chunks", rows)

    def drop_chunks(self, numbers: Sequence[int]) -> None:
        self._database.execute(
            f"DELETE FROM source_chunks WHERE evidence IN {number_list(numbers)}"
        )
