"""One pass over a source: find the changed items, and update their chunks a batch at a time."""

import time
from collections import Counter, defaultdict, deque
from collections.abc import Sequence
from dataclasses import dataclass, replace
from datetime import UTC, datetime
from itertools import islice, takewhile
from typing import Literal, NamedTuple

from signet_mcp.core.intake import Admission, admit, clean, keep, new_id
from signet_mcp.core.runtime import Runtime
from signet_mcp.features.knowledge.knowledge_base import KnowledgeBase
from signet_mcp.features.sources.links import link_notes
from signet_mcp.schema import Record
from signet_mcp.text import unbroken
from signet_store.records import Evidence
from signet_store.sources import Item, SourceRecord, SourceTable
from signet_store.store import Store
from signet_sync.errors import SyncError
from signet_sync.sources.source import Chunk, Document, Listing, Source, SourceUnavailable

# Items or chunks to a transaction: few commits, and none that keeps requests waiting.
BATCH = 200
READING_SECONDS = 0.2
Outcome = Literal["indexed", "removed", "failed"]


class FileResult(Record):
    path: str
    outcome: Outcome
    chunks: int | None = None
    cause: str | None = None


class Change(NamedTuple):
    key: str
    fingerprint: str | None  # None if the item is gone.
    is_new: bool


class Wording(NamedTuple):
    key: str
    content: str
    hints: tuple[str, ...]


OldChunks = dict[Wording, list[Evidence]]


@dataclass(frozen=True)
class ReadItem:
    change: Change
    document: Document
    failure: str | None = None


class Sweep:
    def __init__(
        self, runtime: Runtime, knowledge: KnowledgeBase, record: SourceRecord, source: Source
    ) -> None:
        self._runtime, self._knowledge = runtime, knowledge
        self._record, self.source = record, source
        self._table = SourceTable(runtime.store.database)
        self.counts: Counter[Outcome] = Counter()
        self.results: list[FileResult] = []
        self.skipped: list[str] = []
        self.problems: list[str] = []
        self.unchanged, self.waiting = 0, deque[Change]()
        self.limited_until: datetime | None = None
        self._is_finished = False
        self._cursor = self._saved_cursor = record.cursor

        items = self._table.items(record.id)
        self._failures = {key: item.failure for key, item in items.items() if item.failure}
        self._known = {key: item.fingerprint for key, item in items.items()}
        self._listed: set[str] = set()
        self.listings = source.walk(self._known, record.cursor)

    @property
    def is_over(self) -> bool:
        return self._is_finished or self.limited_until is not None

    def take(self, listing: Listing) -> None:
        """Queue what has changed. Raises SourceUnavailable, as `advance` does."""
        known = self._known
        if listing.gone is None:
            self._require_same_place(listing.identity, is_emptied=bool(known) and not listing.items)
        if self._record.unavailable and listing.items:
            self._table.update(self._record.id, unavailable=None)
            self._record = replace(self._record, unavailable=None)
        self.skipped += [self.source.address(key) for key in listing.skipped]
        for key, fingerprint in listing.items.items():
            if known.get(key) != fingerprint:
                self.waiting.append(Change(key, fingerprint, is_new=key not in known))
            elif key in self._failures:
                self._report(key, "failed", cause=self._failures[key])
            elif key not in self._listed:
                self.unchanged += 1
        self._listed.update(listing.items)
        for key in listing.unreadable:
            self._report(key, "failed", cause="it cannot be opened, or its name is not UTF-8")
        for problem in listing.problems:
            if (problem := unbroken(clean(self._runtime, problem))) not in self.problems:
                self.problems.append(problem)
        gone = filter(listing.lacks, known) if listing.gone is None else dict.fromkeys(listing.gone)
        self.waiting.extend(Change(key, None, False) for key in gone if key in known)
        self._cursor = self._cursor if listing.cursor is None else listing.cursor
        self._save_cursor()

    def advance(self) -> None:
        upcoming = list(islice(self.waiting, BATCH))
        if changed := list(takewhile(lambda change: change.fingerprint is not None, upcoming)):
            self._index(self._read(changed))
        else:
            self._remove([self.waiting.popleft().key for _ in upcoming])
        self._save_cursor()

    def finish(self) -> None:
        self._table.update(
            self._record.id,
            read_at=datetime.now(UTC),
            unavailable=None,
            limited_until=None,
            incomplete=" ".join(self.problems) or None,
        )
        # A poll lists only what has changed.
        self.unchanged += len(self._known.keys() - self._listed)
        self._known, self._listed, self._is_finished = {}, set(), True

    def _save_cursor(self) -> None:
        """Never ahead of what is stored, so that a kill loses nothing."""
        if not self.waiting and self._cursor != self._saved_cursor:
            self._table.update(self._record.id, cursor=self._cursor)
            self._saved_cursor = self._cursor

    def _read(self, changes: list[Change]) -> list[ReadItem]:
        """As many of them as make one batch."""
        items: list[ReadItem] = []
        chunks, deadline = 0, None
        for change, read in zip(changes, self.source.read([c.key for c in changes]), strict=True):
            self.waiting.popleft()
            # What an unreadable item said before is no longer known to be so.
            is_failure = isinstance(read, SyncError)
            document = read if isinstance(read, Document) else Document([])
            items.append(ReadItem(change, document, str(read) if is_failure else None))
            chunks += len(document.chunks)
            deadline = deadline or time.monotonic() + READING_SECONDS
            if chunks >= BATCH or time.monotonic() > deadline:
                break
        return items

    def _index(self, items: list[ReadItem]) -> None:
        """A chunk whose text is unchanged keeps its id, vector and claims."""
        source = self._record.id
        old = self._old_chunks([item.change.key for item in items if not item.change.is_new])
        chunks = [(item, chunk) for item in items for chunk in item.document.chunks]
        forgotten = self._set_forgotten_aside(items, old)
        # Listed first, so that a kill half way leaves no chunk that a deletion would miss.
        self._table.set_items(source, {item.change.key: Item(fingerprint="") for item in items})
        for start in range(0, len(chunks), BATCH):
            self._keep(chunks[start : start + BATCH], old, forgotten)
        leftover = [row.number for rows in old.values() for row in rows]
        purge_chunks(self._runtime, leftover)
        done = {item.change.key: self._item(item) for item in items}
        self._table.set_items(source, done)
        self._known.update({key: item.fingerprint for key, item in done.items()})
        for item in items:
            if item.failure:
                self._report(item.change.key, "failed", cause=item.failure)
            else:
                self._report(item.change.key, "indexed", chunks=len(item.document.chunks))

    def _item(self, read: ReadItem) -> Item:
        path = read.document.path and clean(self._runtime, read.document.path)
        return Item(read.change.fingerprint or "", read.failure, path)

    def _set_forgotten_aside(self, items: list[ReadItem], old: OldChunks) -> set[str]:
        """The keys that take no new chunk. Their forgotten rows stay listed, to mark them."""
        reworded = {item.change.key for item in items if item.document.is_reworded}
        standing = self._runtime.store.tombstones.standing.by_evidence
        marks = [
            wording
            for wording, rows in old.items()
            if wording.key in reworded and any(row.id in standing for row in rows)
        ]
        for wording in marks:
            del old[wording]
        return {wording.key for wording in marks}

    def _keep(
        self, chunks: list[tuple[ReadItem, Chunk]], old: OldChunks, forgotten: set[str]
    ) -> None:
        store = self._runtime.store
        admissions = admit(self._runtime, [self._draft(item, chunk) for item, chunk in chunks])
        self._runtime.activity.touch()
        self._runtime.activity.yield_to_others()
        with store.transaction():
            new = [
                (item, admission)
                for (item, _), admission in zip(chunks, admissions, strict=True)
                if not _reuse(store, old, item.change.key, admission)
                and item.change.key not in forgotten
            ]
            keep(store, [admission for _, admission in new])
            owners = {each.entry.evidence.number: item.change.key for item, each in new}
            self._table.add_chunks(self._record.id, owners)
        notes = [(i.document.note, each.entry.evidence) for i, each in new if i.document.note]
        link_notes(self._runtime, self._knowledge, self._record.agent, notes)

    def _old_chunks(self, keys: list[str]) -> OldChunks:
        owners = self._table.chunks_of(self._record.id, keys)
        old: OldChunks = defaultdict(list)
        for row in self._runtime.store.evidence.fetch(owners):
            old[_wording(owners[row.number], row)].append(row)
        return old

    def _remove(self, keys: list[str]) -> None:
        purge_chunks(self._runtime, list(self._table.chunks_of(self._record.id, keys)))
        self._table.drop_items(self._record.id, keys)
        for key in keys:
            del self._known[key]
            self._report(key, "removed")

    def _draft(self, item: ReadItem, chunk: Chunk) -> Evidence:
        document, now = item.document, datetime.now(UTC)
        trail = " > ".join(dict.fromkeys(filter(None, [document.title, *chunk.headings])))
        aliases = document.aliases[:10] if chunk is document.chunks[0] else []
        address = document.link or self.source.address(item.change.key)
        return Evidence(
            id=new_id("document"),
            kind="document",
            content=chunk.text,
            origin="other",
            agent=self._record.agent,
            project=self._record.project,
            recorded_at=now,
            occurred_at=min(document.time or now, now),
            speaker=document.author and document.author[:100],
            locator=":".join(filter(None, [address, chunk.span])),
            hints=[hint[:300] for hint in (trail, *aliases)],
            tags=[tag[:100] for tag in document.tags[:50]],
        )

    def _report(
        self, key: str, outcome: Outcome, chunks: int | None = None, cause: str | None = None
    ) -> None:
        self.counts[outcome] += 1
        # People want a line for each file, but not for each of 50,000 commits.
        if cause or self.source.noun == "file":
            path = self.source.address(key)
            self.results.append(FileResult(path=path, outcome=outcome, chunks=chunks, cause=cause))

    def _require_same_place(self, identity: str, is_emptied: bool) -> None:
        if identity == self._record.identity:
            return
        if is_emptied:
            raise SourceUnavailable(
                f"{self._record.location} has been replaced by an empty folder, so what it gave is "
                "kept. Mount it again, or remove the source."
            )
        self._table.update(self._record.id, identity=identity)


def purge_chunks(runtime: Runtime, numbers: Sequence[int]) -> None:
    store = runtime.store
    for start in range(0, len(numbers), BATCH):
        runtime.activity.yield_to_others()
        with store.transaction():
            store.evidence.purge(some := numbers[start : start + BATCH])
            SourceTable(store.database).drop_chunks(some)


def _reuse(store: Store, old: OldChunks, key: str, admission: Admission) -> bool:
    """Whether the chunk needs no new row."""
    new = admission.entry.evidence
    if not (same := old.get(_wording(key, new))):
        return not new.content
    kept = same.pop(0)
    if (kept.locator, kept.tags) != (new.locator, new.tags):
        store.evidence.update([kept.number], locator=new.locator, tags=new.tags)
    return True


def _wording(key: str, evidence: Evidence) -> Wording:
    return Wording(key, evidence.content, tuple(evidence.hints))
