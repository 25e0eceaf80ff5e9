"""The evidence and passage tables, and the catalog that mirrors them."""

import sys
from collections import OrderedDict
from collections.abc import Callable, Iterable, Sequence
from dataclasses import fields
from datetime import datetime
from functools import partial
from operator import attrgetter
from typing import Any, Literal, TypedDict, Unpack

import numpy as np

from signet_store.actions import drop_actions
from signet_store.catalog import Catalog
from signet_store.database import Database, number_list
from signet_store.history import Revisions
from signet_store.records import Entry, Evidence, Passage, State

EVIDENCE_FIELDS = [field.name for field in fields(Evidence)]
PASSAGE_FIELDS = [field.name for field in fields(Passage)]
# A statement with parameters is parsed only once, which pays until there are many to bind.
MOST_NUMBERS_BOUND = 32
# The rows that were read last stay in memory, since any statement costs more than a ranking does.
CACHED_ROWS, LONGEST_CACHED = 2000, 4000

# A row's new state, or that more or less of its text is now withheld.
Transition = State | Literal["withheld", "released"]


class Changes(TypedDict, total=False):
    """All that may change on a row. What was said, by whom and when, may not."""

    tags: list[str]
    importance: float
    pinned: bool
    feedback: float
    locator: str | None  # A document's lines move as it is edited.
    state: State
    superseded_by: str | None
    forgotten_at: datetime | None


class EvidenceTable:
    def __init__(self, database: Database, catalog: Catalog, revisions: Revisions) -> None:
        self._database = database
        self._revisions = revisions
        self._catalog = catalog
        # Interned, since Python matches any other keyword by comparing it with every name.
        self._columns = [sys.intern(name) for name, *_ in database.rows("DESCRIBE evidence")]
        self._uncommitted: list[Entry] = []
        self._cached: OrderedDict[int, tuple[Any, ...]] = OrderedDict()
        self.on_added: list[Callable[[Sequence[Entry]], None]] = []
        # Told once an update has been committed.
        self.on_changed: list[Callable[[Sequence[int]], None]] = []
        # Told inside the transaction, so that what derives from a row changes with it or not at
        # all. The tables show the change by then; the catalog does once it commits.
        self.on_transition: list[Callable[[Sequence[int], Transition], None]] = []

    def add(self, entries: Sequence[Entry]) -> None:
        """Number and insert entries. The catalog shows them once the transaction commits."""
        with self._database.transaction():
            self._number(entries)
            passages = [passage for entry in entries for passage in entry.passages]
            self._insert("evidence", EVIDENCE_FIELDS, [entry.evidence for entry in entries])
            self._insert("passages", PASSAGE_FIELDS, passages)
            self._uncommitted += entries
            self._database.on_rollback(self._uncommitted.clear)
            self._database.on_rollback(self._cached.clear)
            self._database.on_commit(self._announce)

    def update(self, numbers: Sequence[int], **changes: Unpack[Changes]) -> None:
        assignments = ", ".join(f"{name} = ?" for name in changes)
        with self._database.transaction():
            self._database.execute(
                f"UPDATE evidence SET {assignments} WHERE number IN {number_list(numbers)}",
                *changes.values(),
            )
            for number in numbers:
                self._cached.pop(number, None)
            self._database.on_rollback(self._cached.clear)
            self._database.on_commit(lambda: self._catalog.update(numbers, changes))
            for listener in self.on_changed:
                self._database.on_commit(partial(listener, numbers))
            # A purge is this store's own housekeeping, and a state follows from the other fields.
            if changes.get("state") != "purged":
                self._revisions.stamp(numbers, changes.keys() - {"state", "locator"})
            if "state" in changes:
                self._tell(numbers, changes["state"])

    def note_change(self, numbers: Sequence[int], field: str) -> None:
        """Stamp and announce a change to something that is kept beside the rows."""
        self._revisions.stamp(numbers, [field])
        for listener in self.on_changed:
            self._database.on_commit(partial(listener, numbers))

    def withhold(self, number: int, passages: Sequence[Passage]) -> None:
        """Give a row's passages new reasons to be withheld, or none."""
        with self._database.transaction():
            pairs = zip(self.passages_of(number), passages, strict=True)
            changed = [(old, new) for old, new in pairs if old.withheld_for != new.withheld_for]
            if not changed:
                return
            for old, new in changed:
                self._database.execute(
                    "UPDATE passages SET withheld_for = ? WHERE number = ?",
                    new.withheld_for,
                    old.number,
                )
            self._database.on_commit(lambda: self._catalog.withhold(number, passages))
            more = any(new.withheld_for for _, new in changed)
            self._revisions.stamp([number], ["withheld"])
            self._tell([number], "withheld" if more else "released")

    def purge(self, numbers: Sequence[int]) -> None:
        """Blank the rows for good. Their bytes may linger in the file until it is rewritten."""
        with self._database.transaction():
            blank_rows(self._database, numbers)
            self._database.on_commit(lambda: self._catalog.blank(numbers))
            self.update(numbers, state="purged", tags=[], pinned=False)

    def find(self, evidence_id: str) -> Evidence | None:
        return next(iter(self._select("id = ?", evidence_id)), None)

    def numbers_of(self, ids: Sequence[str]) -> dict[str, int]:
        """Ids that name no evidence are left out."""
        slots = ", ".join("?" * len(ids)) or "NULL"
        query = f"SELECT id, number FROM evidence WHERE id IN ({slots})"
        return dict(self._database.rows(query, *ids))

    def find_all(self, evidence_ids: Iterable[str]) -> dict[str, Evidence]:
        """Those of the ids that exist."""
        ids, found = list(evidence_ids), dict[str, Evidence]()
        for start in range(0, len(ids), 500):
            some = ids[start : start + 500]
            rows = self._select(f"id IN ({', '.join('?' * len(some))})", *some)
            found |= {row.id: row for row in rows}
        return found

    def fetch(self, numbers: Iterable[int]) -> list[Evidence]:
        """The rows with these numbers, in the order asked for."""
        wanted = [int(number) for number in numbers]
        with self._database.lock:
            found = {number: self._cached[number] for number in wanted if number in self._cached}
            found |= self._read([number for number in wanted if number not in found])
            rows = [self._evidence(found[number]) for number in wanted]
            if len(rows) <= MOST_NUMBERS_BOUND:  # More is a scan, which would push out the rest.
                self._cache(rows, found)
        return rows

    def preload(self) -> None:
        """Cache what searches are likeliest to find: the newest memories, then the newest rows."""
        with self._database.lock:
            catalog = self._catalog
            lengths = catalog.passages["stop"][catalog.rows["passages_end"] - 1]
            fitting = catalog.where("state", "active") & (lengths <= LONGEST_CACHED)
            is_memory = catalog.where("kind", "memory")
            likeliest_last = [np.flatnonzero(fitting & each) for each in (~is_memory, is_memory)]
            found = self._read(np.concatenate(likeliest_last)[-CACHED_ROWS:].tolist())
            self._cache(map(self._evidence, found.values()), found)

    def forgotten_before(self, moment: datetime, limit: int) -> list[Evidence]:
        return self._select("state = 'forgotten' AND forgotten_at < ? LIMIT ?", moment, limit)

    def passage_texts(self, numbers: Sequence[int]) -> list[str]:
        passages = self._catalog.passages
        rows = passages["evidence"][numbers]
        selected = self._database.rows(
            "SELECT number, content, hints FROM evidence "
            f"WHERE number IN {number_list(set(rows.tolist()))}"
        )
        texts = {number: "\n".join([content, *hints]) for number, content, hints in selected}
        spans = zip(rows, passages["start"][numbers], passages["stop"][numbers], strict=True)
        return [texts[row][start:stop] for row, start, stop in spans]

    def passages_of(self, number: int) -> list[Passage]:
        rows = self._database.rows(
            f"SELECT {', '.join(PASSAGE_FIELDS)} FROM passages WHERE evidence = ? ORDER BY number",
            number,
        )
        return [Passage(**dict(zip(PASSAGE_FIELDS, row, strict=True))) for row in rows]

    def _tell(self, numbers: Sequence[int], transition: Transition) -> None:
        for listener in self.on_transition:
            listener(numbers, transition)

    def _select(self, condition: str, *parameters: object) -> list[Evidence]:
        return [self._evidence(values) for values in self._values(condition, *parameters)]

    def _values(self, condition: str, *parameters: object) -> list[tuple[Any, ...]]:
        # DuckDB plans a star a fifth more quickly than the same columns by name.
        return self._database.rows(f"SELECT * FROM evidence WHERE {condition}", *parameters)

    def _read(self, numbers: list[int]) -> dict[int, tuple[Any, ...]]:
        if not numbers:
            return {}
        if len(numbers) <= MOST_NUMBERS_BOUND:
            rows = self._values(f"number IN ({', '.join('?' * len(numbers))})", *numbers)
        else:
            rows = self._values(f"number IN {number_list(numbers)}")
        return {values[0]: values for values in rows}

    def _evidence(self, values: tuple[Any, ...]) -> Evidence:
        """A caller may change it without changing the cache."""
        row = Evidence(**dict(zip(self._columns, values, strict=True)))
        row.tags, row.hints = row.tags.copy(), row.hints.copy()
        return row

    def _cache(self, rows: Iterable[Evidence], values: dict[int, tuple[Any, ...]]) -> None:
        for row in rows:
            if row.number in self._cached:
                self._cached.move_to_end(row.number)
            elif len(row.indexed_text) + len(row.structured or "") <= LONGEST_CACHED:
                self._cached[row.number] = values[row.number]
        while len(self._cached) > CACHED_ROWS:
            self._cached.popitem(last=False)

    def _insert(self, table: str, names: list[str], records: Sequence[object]) -> None:
        self._database.insert_values(table, names, list(map(attrgetter(*names), records)))

    def _number(self, entries: Sequence[Entry]) -> None:
        row = len(self._catalog.rows) + len(self._uncommitted)
        next_passage = len(self._catalog.passages) + sum(len(e.passages) for e in self._uncommitted)
        for number, entry in enumerate(entries, start=row):
            entry.evidence.number = number
            for passage in entry.passages:
                passage.number, passage.evidence = next_passage, number
                next_passage += 1

    def _announce(self) -> None:
        entries = self._uncommitted.copy()
        self._uncommitted.clear()
        if entries:
            self._catalog.append(entries)
            for listener in self.on_added:
                listener(entries)


def blank_rows(database: Database, numbers: Sequence[int]) -> None:
    listed = number_list(numbers)
    database.execute(
        "UPDATE evidence SET content = '', content_hash = 0, hints = [], tags = [], "
        f"structured = NULL, state = 'purged' WHERE number IN {listed}"
    )
    database.execute(f"UPDATE passages SET start = 0, stop = 0 WHERE evidence IN {listed}")
    drop_vectors(database, numbers)
    # Erasure also reaches backups that are older than the table.
    if database.value("SELECT count(*) FROM duckdb_tables() WHERE table_name = 'actions'"):
        drop_actions(database, numbers)


def drop_vectors(database: Database, numbers: Sequence[int]) -> None:
    database.execute(
        "DELETE FROM embeddings WHERE passage IN "
        f"(SELECT number FROM passages WHERE evidence IN {number_list(numbers)})"
    )
