"""Making the store's chunks of one item match the item as it now reads."""

from collections import defaultdict
from collections.abc import Sequence
from datetime import UTC, datetime

from signet_mcp.memory.intake import Admission, admit, keep, new_id
from signet_mcp.runtime import Runtime
from signet_mcp.sources.links import link_notes
from signet_store.records import Evidence
from signet_store.sources import SourceRecord, SourceTable
from signet_store.store import Store
from signet_sync.sources.source import Chunk, Document

# Chunks to a transaction, so that a long document never keeps requests waiting.
SLICE = 200


def replace_chunks(
    runtime: Runtime, source: SourceRecord, key: str, address: str, document: Document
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
        link_notes(runtime, address, [each.entry.evidence for each in new])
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
