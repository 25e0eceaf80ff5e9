"""One pass over a source: find the changed items, and update their chunks and wiki links."""

import re
from collections import defaultdict, deque
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from datetime import UTC, datetime
from pathlib import PurePosixPath
from typing import Literal

from signet_mcp.core.intake import Admission, admit, keep, new_id
from signet_mcp.core.runtime import Runtime
from signet_mcp.features.knowledge.citations import Author
from signet_mcp.features.knowledge.gate import apply_batch
from signet_mcp.features.knowledge.knowledge_base import KnowledgeBase
from signet_mcp.features.knowledge.operations import Refusal, parse_operations
from signet_mcp.schema import Record
from signet_store.records import Evidence
from signet_store.sources import Item, SourceRecord, SourceTable
from signet_store.store import Store
from signet_sync.errors import SyncError
from signet_sync.sources.source import Chunk, Document, Listing, Source, SourceUnavailable

# Chunks to a transaction, so that a long document never keeps requests waiting.
SLICE = 200


def replace_chunks(
    runtime: Runtime,
    knowledge: KnowledgeBase,
    source: SourceRecord,
    key: str,
    address: str,
    document: Document,
) -> None:
    """A chunk whose text is unchanged keeps its id, vector and claims."""
    store, table = runtime.store, SourceTable(runtime.store.database)
    old: defaultdict[object, list[Evidence]] = defaultdict(list)
    for row in store.evidence.fetch(table.chunks(source.id, key)):
        old[_wording(row)].append(row)
    for start in range(0, len(document.chunks), SLICE):
        chunks = document.chunks[start : start + SLICE]
        admissions = admit(runtime, [_draft(source, address, document, each) for each in chunks])
        runtime.activity.touch()
        with store.transaction():
            new = [each for each in admissions if not _reuse(store, old, each)]
            keep(store, new)
            table.add_chunks(source.id, key, [each.entry.evidence.number for each in new])
        link_notes(runtime, knowledge, address, [each.entry.evidence for each in new])
    purge_chunks(store, [row.number for rows in old.values() for row in rows])


def purge_chunks(store: Store, numbers: Sequence[int]) -> None:
    if numbers:
        with store.transaction():
            store.evidence.purge(numbers)
            SourceTable(store.database).drop_chunks(numbers)


def _reuse(store: Store, old: dict[object, list[Evidence]], admission: Admission) -> bool:
    """Whether the chunk needs no new row."""
    new = admission.entry.evidence
    if not (same := old.get(_wording(new))):
        return not new.content
    kept = same.pop(0)
    if (kept.locator, kept.tags) != (new.locator, new.tags):
        store.evidence.update([kept.number], locator=new.locator, tags=new.tags)
    return True


def _wording(evidence: Evidence) -> object:
    return evidence.content, tuple(evidence.hints)


def _draft(source: SourceRecord, address: str, document: Document, chunk: Chunk) -> Evidence:
    now = datetime.now(UTC)
    trail = " > ".join(dict.fromkeys(filter(None, [document.title, *chunk.headings])))
    aliases = document.aliases[:10] if chunk is document.chunks[0] else []
    return Evidence(
        id=new_id("document"),
        kind="document",
        content=chunk.text,
        origin="other",
        agent=source.agent,
        project=source.project,
        recorded_at=now,
        occurred_at=min(document.time or now, now),
        locator=f"{address}:{chunk.span}",
        hints=[hint[:300] for hint in (trail, *aliases)],
        tags=[tag[:100] for tag in document.tags[:50]],
    )


_CODE = re.compile(r"```.*?(?:```|\Z)|`[^`\n]*`", re.DOTALL)
# [[note]], [[note#heading]] and [[note|shown text]]; with a "!" it embeds an attachment.
_LINK = re.compile(r"(?<!!)\[\[([^\[\]|#^\n]{1,200})(?:[#^|][^\[\]\n]{0,200})?\]\]")
# Characters quoted on each side, since a bare link is too short for the gate to accept.
CONTEXT = 80


def link_notes(
    runtime: Runtime, knowledge: KnowledgeBase, address: str, chunks: Sequence[Evidence]
) -> None:
    note = PurePosixPath(address).stem
    for chunk in chunks:
        for target, quote in dict(_links_in(chunk.content)).items():
            operation = {
                "operation": "create_link",
                "payload": {"entity": note, "to": target, "type": "links_to"},
                "evidence": [{"source_ref": chunk.id, "quote": quote}],
            }
            # A link in withheld or forgotten text is rightly refused, and stops no other.
            with suppress(Refusal):
                apply_batch(
                    knowledge, Author(chunk.agent, "wiki links"), parse_operations([operation])
                )


def _links_in(text: str) -> Iterator[tuple[str, str]]:
    prose = _CODE.sub(lambda code: " " * len(code[0]), text)
    for link in _LINK.finditer(prose):
        target = link[1].strip("\\ ").rpartition("/")[2].removesuffix(".md")
        yield target, text[max(link.start() - CONTEXT, 0) : link.end() + CONTEXT].strip()


class FileResult(Record):
    path: str
    outcome: Literal["indexed", "removed", "failed"]
    chunks: int | None = None
    cause: str | None = None


class Sweep:
    def __init__(
        self, runtime: Runtime, knowledge: KnowledgeBase, record: SourceRecord, source: Source
    ) -> None:
        """Raises SourceUnavailable."""
        self._knowledge = knowledge
        self._runtime, self._record, self._source = runtime, record, source
        self._table = SourceTable(runtime.store.database)
        self._listing = source.listing()
        known = self._table.items(record.id)
        self._require_same_place(bool(known))
        current = {k: v for k, v in known.items() if v.fingerprint == self._listing.items.get(k)}
        self.unchanged = sum(item.failure is None for item in current.values())
        self.results = [
            *(self._failed(key, item.failure) for key, item in current.items() if item.failure),
            *(
                self._failed(key, "it cannot be opened, or its name is not UTF-8")
                for key in self._listing.unreadable
            ),
        ]
        changed = [key for key in self._listing.items if key not in current]
        self.waiting = deque([*changed, *(key for key in known if _is_gone(key, self._listing))])

    def advance(self) -> None:
        key = self.waiting.popleft()
        if key in self._listing.items:
            self.results.append(self._index(key))
            return
        with self._runtime.store.transaction():
            purge_chunks(self._runtime.store, self._table.chunks(self._record.id, key))
            self._table.set_item(self._record.id, key, None)
        self.results.append(FileResult(path=self._source.address(key), outcome="removed"))

    def _index(self, key: str) -> FileResult:
        address, fingerprint = self._source.address(key), self._listing.items[key]
        try:
            document, failure = self._source.read(key), None
        except SyncError as error:
            # What it said before is no longer known to be so.
            document, failure = Document([]), str(error)
        # Listed first, so that a kill half way leaves no chunk that a deletion would miss.
        self._table.set_item(self._record.id, key, Item(fingerprint=""))
        replace_chunks(self._runtime, self._knowledge, self._record, key, address, document)
        self._table.set_item(self._record.id, key, Item(fingerprint, failure))
        if failure:
            return self._failed(key, failure)
        return FileResult(path=address, outcome="indexed", chunks=len(document.chunks))

    def _failed(self, key: str, cause: str) -> FileResult:
        return FileResult(path=self._source.address(key), outcome="failed", cause=cause)

    def _require_same_place(self, had_items: bool) -> None:
        if self._listing.identity == self._record.identity:
            return
        if had_items and not self._listing.items:
            raise SourceUnavailable(
                f"{self._record.location} has been replaced by an empty folder, so what it gave is "
                "kept. Mount it again, or remove the source."
            )
        self._table.save(replace(self._record, identity=self._listing.identity))


def _is_gone(key: str, listing: Listing) -> bool:
    return key not in listing.items and not key.startswith(tuple(listing.unreadable))
