"""The leader's view of its sources: watching each, and sweeping those that have changed."""

import threading
import time
from datetime import UTC, datetime
from pathlib import Path

from signet_mcp.core.runtime import Runtime
from signet_mcp.features.knowledge.knowledge_base import KnowledgeBase
from signet_mcp.features.sources.sweep import BATCH, Sweep, purge_chunks
from signet_store.sources import SourceRecord, SourceTable
from signet_sync.ignore import IGNORE_FILE
from signet_sync.sources.kinds import open_source
from signet_sync.sources.source import Source, SourceUnavailable
from signet_sync.watcher import Watch, Watcher

JOB = "sources"
SLICE_SECONDS = 0.2
# Every source is listed this often, for the changes that a file watcher misses.
SURVEY_SECONDS = 600


class SourceWatcher:
    def __init__(self, runtime: Runtime, knowledge: KnowledgeBase) -> None:
        self._knowledge = knowledge
        self._runtime = runtime
        self.table = SourceTable(runtime.store.database)
        # Taken before the store's lock, by whoever changes a source's chunks.
        self.lock = threading.RLock()
        self._stale = {record.id for record in self.table.all()}
        self._surveyed_at = time.monotonic()
        self._sweeps: dict[str, Sweep] = {}
        self._watcher: Watcher | None = None
        self._watches: dict[str, Watch] = {}

    def source(self, location: str) -> Source:
        return open_source(location, self._runtime.workspace.root / IGNORE_FILE)

    def remaining(self, source: str) -> int:
        sweep = self._sweeps.get(source)
        return len(sweep.waiting) if sweep else 0

    def sweep(self, record: SourceRecord, *, afresh: bool, seconds: float) -> Sweep:
        """Go on with the source's sweep for a while. Raises SourceUnavailable."""
        with self.lock:
            try:
                if is_new := afresh or record.id not in self._sweeps:
                    self._begin(record)
                sweep, deadline = self._sweeps[record.id], time.monotonic() + seconds
                had_work = is_new or bool(sweep.waiting)
                while sweep.waiting and time.monotonic() < deadline:
                    sweep.advance()
            except SourceUnavailable as error:
                self._sweeps.pop(record.id, None)
                self.table.set_unavailable(record.id, str(error))
                raise
            if had_work and not sweep.waiting:
                self.table.set_read(record.id, datetime.now(UTC))
            return sweep

    def step(self) -> bool:
        with self.lock:
            if removed := self.table.being_removed():
                self.purge(removed[0], SLICE_SECONDS)
                return True
            records = self.table.all()
            if time.monotonic() - self._surveyed_at >= SURVEY_SECONDS:
                self._surveyed_at = time.monotonic()
                self._stale.update(record.id for record in records)
            # The least work first, so that a long read does not hold up a saved note.
            for record in sorted(records, key=lambda each: self.remaining(each.id)):
                is_under_way = self.remaining(record.id) > 0
                if is_under_way or record.id in self._stale:
                    try:
                        self.sweep(record, afresh=not is_under_way, seconds=SLICE_SECONDS)
                    except SourceUnavailable:
                        continue
                    return True
        return False

    def remove(self, record: SourceRecord) -> None:
        """Stop following it. Its chunks are left for `purge`."""
        with self.lock:
            self.table.remove(record)
            self._sweeps.pop(record.id, None)
            self._stale.discard(record.id)
        if self._watcher and (watch := self._watches.pop(record.id, None)):
            self._watcher.unwatch(watch)

    def purge(self, source: str, seconds: float) -> int:
        """Purge a removed source's chunks for a while. Returns how many are left."""
        with self.lock:
            deadline = time.monotonic() + seconds
            while source in self.table.being_removed():
                if time.monotonic() > deadline:
                    return self.table.counts(source).chunks
                purge_chunks(self._runtime, self.table.chunks(source, limit=BATCH))
        return 0

    def close(self) -> None:
        if self._watcher:
            self._watcher.close()

    def _begin(self, record: SourceRecord) -> None:
        source = self.source(record.location)
        self._watch(record.id, source)
        self._stale.discard(record.id)
        self._sweeps.pop(record.id, None)
        self._sweeps[record.id] = Sweep(self._runtime, self._knowledge, record, source)
        if record.unavailable:
            self.table.set_unavailable(record.id, None)

    def _watch(self, source_id: str, source: Source) -> None:
        def note(paths: set[Path]) -> None:
            if any(map(source.is_affected_by, paths)):
                self._stale.add(source_id)
                self._runtime.wake(JOB)

        if source_id not in self._watches:
            self._watcher = self._watcher or Watcher()
            self._watches[source_id] = self._watcher.watch(source.watched(), note, recursive=True)
