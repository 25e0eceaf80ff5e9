"""The leader's view of its sources: watching each, and sweeping those that have changed."""

import threading
import time
from pathlib import Path

from signet_mcp.core.runtime import Runtime
from signet_mcp.features.knowledge.knowledge_base import KnowledgeBase
from signet_mcp.features.sources.sweep import Sweep, purge_chunks
from signet_store.sources import SourceRecord, SourceTable
from signet_sync.ignore import IGNORE_FILE
from signet_sync.sources.folder import IGNORE_FILES, FolderSource
from signet_sync.sources.source import SourceUnavailable
from signet_sync.watcher import Watch, Watcher

JOB = "sources"
SLICE_SECONDS = 0.2


class SourceWatcher:
    def __init__(self, runtime: Runtime, knowledge: KnowledgeBase) -> None:
        self._knowledge = knowledge
        self._runtime = runtime
        self.table = SourceTable(runtime.store.database)
        # Taken before the store's lock, by whoever changes a source's chunks.
        self.lock = threading.RLock()
        self.unavailable: dict[str, str] = {}
        self._rules = runtime.workspace.root / IGNORE_FILE
        self._stale = {record.id for record in self.table.all()}
        self._sweeps: dict[str, Sweep] = {}
        self._watcher: Watcher | None = None
        self._watches: dict[str, Watch] = {}

    def sweep(self, record: SourceRecord, *, afresh: bool, seconds: float) -> Sweep:
        """Go on with the source's sweep for a while. Raises SourceUnavailable."""
        with self.lock:
            if afresh or record.id not in self._sweeps:
                self._begin(record)
            sweep, deadline = self._sweeps[record.id], time.monotonic() + seconds
            while sweep.waiting and time.monotonic() < deadline:
                sweep.advance()
            return sweep

    def step(self) -> bool:
        with self.lock:
            for record in self.table.all():
                is_under_way = record.id in self._sweeps and self._sweeps[record.id].waiting
                if is_under_way or record.id in self._stale:
                    try:
                        self.sweep(record, afresh=not is_under_way, seconds=SLICE_SECONDS)
                    except SourceUnavailable:
                        continue
                    return True
        return False

    def remove(self, record: SourceRecord) -> int:
        """Returns how many chunks were purged."""
        store = self._runtime.store
        with self.lock, store.transaction():
            purge_chunks(store, numbers := self.table.chunks(record.id))
            self.table.remove(record.id)
            self._sweeps.pop(record.id, None)
            self.unavailable.pop(record.id, None)
        if self._watcher and (watch := self._watches.pop(record.id, None)):
            self._watcher.unwatch(watch)
        return len(numbers)

    def close(self) -> None:
        if self._watcher:
            self._watcher.close()

    def _begin(self, record: SourceRecord) -> None:
        self._watch(record)
        self._stale.discard(record.id)
        self._sweeps.pop(record.id, None)
        source = FolderSource(Path(record.location), self._rules)
        try:
            self._sweeps[record.id] = Sweep(self._runtime, self._knowledge, record, source)
        except SourceUnavailable as error:
            self.unavailable[record.id] = str(error)
            raise
        self.unavailable.pop(record.id, None)

    def _watch(self, record: SourceRecord) -> None:
        def note(paths: set[Path]) -> None:
            if any(_may_matter(path, Path(record.location)) for path in paths):
                self._stale.add(record.id)
                self._runtime.wake(JOB)

        if record.id not in self._watches:
            self._watcher = self._watcher or Watcher()
            paths = [Path(record.location), self._rules]
            self._watches[record.id] = self._watcher.watch(paths, note, recursive=True)


def _may_matter(path: Path, location: Path) -> bool:
    """Git and editors write to their hidden folders all the time."""
    if path.name in IGNORE_FILES or not path.is_relative_to(location):
        return True
    return not any(part.startswith(".") for part in path.relative_to(location).parts)
