"""Sources, what was last seen of each of their items, and the chunks that each item gave."""

import json
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, fields
from datetime import datetime
from typing import NamedTuple

from signet_store.database import Database, number_list

# One JSON parameter, which is bound far more quickly than a list.
_KEYS = """(SELECT unnest(from_json(?, '["VARCHAR"]')))"""


@dataclass(frozen=True)
class SourceRecord:
    id: str
    location: str
    agent: str
    project: str | None
    identity: str | None = None
    read_at: datetime | None = None
    unavailable: str | None = None
    secret: str | None = None
    api_url: str | None = None
    cursor: str = ""
    limited_until: datetime | None = None
    incomplete: str | None = None


_COLUMNS = [field.name for field in fields(SourceRecord)]


@dataclass(frozen=True)
class Item:
    fingerprint: str
    failure: str | None = None
    path: str | None = None


class Counts(NamedTuple):
    items: int
    failed: int
    chunks: int


class SourceTable:
    def __init__(self, database: Database) -> None:
        self._database = database

    def all(self) -> list[SourceRecord]:
        rows = self._database.rows(f"SELECT {', '.join(_COLUMNS)} FROM sources ORDER BY location")
        return [SourceRecord(*row) for row in rows]

    def find(self, source: str) -> SourceRecord | None:
        return next((record for record in self.all() if record.id == source), None)

    def save(self, source: SourceRecord) -> None:
        with self._database.transaction():
            self._database.execute("DELETE FROM removed_sources WHERE id = ?", source.id)
            self._database.execute(
                f"INSERT OR REPLACE INTO sources VALUES ({', '.join('?' * len(_COLUMNS))})",
                *vars(source).values(),
            )

    def update(self, source: str, **values: str | datetime | None) -> None:
        """Set fields of its record."""
        assignments = ", ".join(f"{name} = ?" for name in values)
        self._database.execute(
            f"UPDATE sources SET {assignments} WHERE id = ?", *values.values(), source
        )

    def remove(self, source: SourceRecord) -> None:
        """Its chunks stay listed until they are purged."""
        with self._database.transaction():
            self._database.execute(
                "INSERT OR REPLACE INTO removed_sources VALUES (?, ?, ?)",
                *(source.id, source.agent, self.counts(source.id).chunks),
            )
            self._database.execute("DELETE FROM source_items WHERE source = ?", source.id)
            self._database.execute("DELETE FROM sources WHERE id = ?", source.id)

    def removed(self, agent: str) -> dict[str, int]:
        """How many chunks each of the agent's removed sources had."""
        query = "SELECT id, chunks FROM removed_sources WHERE agent = ?"
        return dict(self._database.rows(query, agent))

    def being_removed(self) -> list[str]:
        query = "SELECT id FROM removed_sources WHERE id IN (SELECT source FROM source_chunks)"
        return [source for (source,) in self._database.rows(query)]

    def counts(self, source: str) -> Counts:
        [row] = self._database.rows(
            "SELECT count(*), count(failure), (SELECT count(*) FROM source_chunks "
            "WHERE source = $1) FROM source_items WHERE source = $1",
            source,
        )
        return Counts(*row)

    def items(self, source: str) -> dict[str, Item]:
        rows = self._database.rows(
            "SELECT key, fingerprint, failure FROM source_items WHERE source = ?", source
        )
        return {key: Item(fingerprint, failure) for key, fingerprint, failure in rows}

    def set_items(self, source: str, items: Mapping[str, Item]) -> None:
        rows = [{"source": source, "key": key, **vars(item)} for key, item in items.items()]
        with self._database.transaction():
            self.drop_items(source, list(items))
            self._database.insert("source_items", rows)

    def drop_items(self, source: str, keys: Sequence[str]) -> None:
        self._database.execute(
            f"DELETE FROM source_items WHERE source = ? AND key IN {_KEYS}",
            source,
            json.dumps(keys),
        )

    def chunks(self, source: str, limit: int | None = None) -> list[int]:
        """The evidence numbers of a source's chunks."""
        query = "SELECT evidence FROM source_chunks WHERE source = ? LIMIT ?"
        return [number for (number,) in self._database.rows(query, source, limit)]

    def chunks_of(self, source: str, keys: Sequence[str]) -> dict[int, str]:
        """The evidence number of each chunk of these items, with its item's key."""
        query = f"SELECT evidence, key FROM source_chunks WHERE source = ? AND key IN {_KEYS}"
        return dict(sorted(self._database.rows(query, source, json.dumps(keys)))) if keys else {}

    def chunks_about(self, paths: Sequence[str]) -> list[int]:
        """The evidence numbers of the chunks whose items are about one of these files."""
        query = (
            "SELECT evidence FROM source_chunks JOIN source_items USING (source, key) "
            f"WHERE path IN {_KEYS}"
        )
        return [number for (number,) in self._database.rows(query, json.dumps(paths))]

    def adopt_chunks(self, source: SourceRecord, address: str) -> None:
        """Take over the chunks that an import brought from its address, lest they double."""
        with self._database.transaction():
            self._database.execute(
                "INSERT INTO source_chunks SELECT $1, "
                "ltrim(regexp_replace(locator[length($2) + 1:], ':[^:]*$', ''), '/'), number "
                "FROM evidence WHERE kind = 'document' AND state != 'purged' AND agent = $3 "
                "AND project IS NOT DISTINCT FROM $4 "
                "AND (starts_with(locator, $2 || '/') OR starts_with(locator, $2 || ':') "
                "OR (starts_with($2, 'https:') AND starts_with(lower(locator), $2 || '/'))) "
                "AND number NOT IN (SELECT evidence FROM source_chunks)",
                *(source.id, address, source.agent, source.project),
            )
            self._database.execute(
                "INSERT INTO source_items (source, key, fingerprint) "
                "SELECT DISTINCT source, key, '' FROM source_chunks WHERE source = ?",
                source.id,
            )

    def add_chunks(self, source: str, keys: Mapping[int, str]) -> None:
        rows = [{"source": source, "key": key, "evidence": number} for number, key in keys.items()]
        self._database.insert("source_chunks", rows)

    def drop_chunks(self, numbers: Sequence[int]) -> None:
        self._database.execute(
            f"DELETE FROM source_chunks WHERE evidence IN {number_list(numbers)}"
        )
