"""One look at a source: which items have changed, and bringing the store up to date with each."""

from collections import deque
from dataclasses import replace
from typing import Literal

from signet_mcp.operation import Record
from signet_mcp.runtime import Runtime
from signet_mcp.sources.chunks import purge_chunks, replace_chunks
from signet_store.sources import Item, SourceRecord, SourceTable
from signet_sync.errors import SyncError
from signet_sync.sources.source import Document, Listing, Source, SourceUnavailable


class FileResult(Record):
    path: str
    outcome: Literal["indexed", "removed", "failed"]
    chunks: int | None = None
    cause: str | None = None


class Sweep:
    def __init__(self, runtime: Runtime, record: SourceRecord, source: Source) -> None:
        """Raises SourceUnavailable."""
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
        replace_chunks(self._runtime, self._record, key, address, document)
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
