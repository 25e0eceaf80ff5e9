"""The evidence and passage tables, and the catalog that mirrors them."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import fields
from datetime import datetime
from typing import TypedDict, Unpack

from signet_store.catalog import Catalog
from signet_store.database import Database, number_list
from signet_store.records import Entry, Evidence, Passage, State

EVIDENCE_FIELDS = [field.name for field in fields(Evidence)]
PASSAGE_FIELDS = [field.name for field in fields(Passage)]


class Changes(TypedDict, total=False):
    """All that may change on a row. What was said, by whom and when, may not."""

    tags: list[str]
    importance: float
    pinned: bool
    feedback: float
    state: State
    superseded_by: str | None
    forgotten_at: datetime | None


class EvidenceTable:
    def __init__(self, database: Database, catalog: Catalog) -> None:
        self._database = database
        self._catalog = catalog
        self._uncommitted: list[Entry] = []
        self.on_added: list[Callable[[Sequence[Entry]], None]] = []

    def add(self, entries: Sequence[Entry]) -> None:
        """Number and insert entries. The catalog shows them once the transaction commits."""
        with self._database.transaction():
            self._number(entries)
            passages = [passage for entry in entries for passage in entry.passages]
            self._insert("evidence", EVIDENCE_FIELDS, [entry.evidence for entry in entries])
            self._insert("passages", PASSAGE_FIELDS, passages)
            self._uncommitted += entries
            self._database.on_rollback(self._uncommitted.clear)
            self._database.on_commit(self._announce)

    def update(self, numbers: Sequence[int], **changes: Unpack[Changes]) -> None:
        assignments = ", ".join(f"{name} = ?" for name in changes)
        with self._database.transaction():
            self._database.execute(
                f"UPDATE evidence SET {assignments} WHERE number IN {number_list(numbers)}",
                *changes.values(),
            )
            self._database.on_commit(lambda: self._catalog.update(numbers, changes))

    def find(self, evidence_id: str) -> Evidence | None:
        return next(iter(self._select("id = ?", evidence_id)), None)

    def fetch(self, numbers: Iterable[int]) -> list[Evidence]:
        """The rows with these numbers, in the order asked for."""
        wanted = [int(number) for number in numbers]
        if not wanted:
            return []
        found = {row.number: row for row in self._select(f"number IN {number_list(wanted)}")}
        return [found[number] for number in wanted]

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

    def _select(self, condition: str, *parameters: object) -> list[Evidence]:
        rows = self._database.rows(
            f"SELECT {', '.join(EVIDENCE_FIELDS)} FROM evidence WHERE {condition}", *parameters
        )
        return [Evidence(**dict(zip(EVIDENCE_FIELDS, row, strict=True))) for row in rows]

    def _insert(self, table: str, names: list[str], records: Sequence[object]) -> None:
        self._database.insert(table, [{n: getattr(record, n) for n in names} for record in records])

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
