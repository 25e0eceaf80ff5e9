"""The leader's view of its sources: watching or polling each, and sweeping those that changed."""

import threading
import time
from collections import Counter
from contextlib import suppress
from datetime import UTC, datetime, timedelta
from pathlib import Path

from signet_mcp.core.runtime import Runtime
from signet_mcp.errors import SignetError
from signet_mcp.features.knowledge.knowledge_base import KnowledgeBase
from signet_mcp.features.sources.access import access_for
from signet_mcp.features.sources.sweep import BATCH, Sweep, purge_chunks
from signet_store.sources import SourceRecord, SourceTable
from signet_sync.ignore import IGNORE_FILE
from signet_sync.sources.kinds import is_remote, open_source
from signet_sync.sources.remote import RateLimited
from signet_sync.sources.source import Source, SourceUnavailable
from signet_sync.watcher import Watch, Watcher

# Two jobs, so that a slow service does not hold up a saved note.
JOB, POLL_JOB = "sources", "source_polls"
SLICE_SECONDS = 0.2
# Every source is listed this often, for the changes that a file watcher misses.
SURVEY_SECONDS = 600
HEAD_START_SECONDS = 10
FIRST_BACKOFF_SECONDS, LONGEST_WAIT_SECONDS = 60, 2 * 3600


class SourceWatcher:
    def __init__(self, runtime: Runtime, knowledge: KnowledgeBase) -> None:
        self._knowledge = knowledge
        self._runtime = runtime
        self.table = SourceTable(runtime.store.database)
        # Taken before the store's lock, by whoever changes a source's chunks.
        self.lock = threading.RLock()
        # Taken before that, and held while a service is called: one request at a time.
        self._network = threading.RLock()
        # Tokens from the shell of whoever added or synced a source. They are never written down.
        self.variables: dict[str, str] = {}
        self._stale = {record.id for record in self.table.all()}
        self._surveyed_at = time.monotonic()
        self._polled_at: dict[str, float] = {}
        self._refusals: Counter[str] = Counter()
        self._alarm: threading.Timer | None = None
        self._sweeps: dict[str, Sweep] = {}
        self._watcher: Watcher | None = None
        self._watches: dict[str, Watch] = {}

    def source(self, record: SourceRecord, full: bool = False) -> Source:
        access = access_for(self._runtime, record, self.variables, full)
        return open_source(record.location, self._runtime.workspace.root / IGNORE_FILE, access)

    def remaining(self, source: str) -> int:
        sweep = self._sweeps.get(source)
        return len(sweep.waiting) if sweep else 0

    def is_under_way(self, source: str) -> bool:
        sweep = self._sweeps.get(source)
        return sweep is not None and not sweep.is_over

    def sweep(
        self, record: SourceRecord, *, afresh: bool, seconds: float, full: bool = False
    ) -> Sweep:
        """Go on with the source's sweep for a while. Raises SourceUnavailable."""
        with self._network if is_remote(record.location) else self.lock:
            sweep = self._sweeps.get(record.id)
            if afresh or sweep is None:
                sweep = self._begin(record.id, full)
            deadline = None
            try:
                while not sweep.is_over and time.monotonic() < (deadline or float("inf")):
                    self._advance(record.id, sweep)
                    deadline = deadline or time.monotonic() + seconds
            except RateLimited as limit:
                sweep.limited_until = self.end_of(limit, record.id)
                self.table.update(record.id, limited_until=sweep.limited_until)
            except Exception as error:
                self._sweeps.pop(record.id, None)
                if isinstance(error, SourceUnavailable):
                    self.table.update(record.id, unavailable=str(error))
                raise
            finally:
                self._polled_at[record.id] = time.time()
            return sweep

    def step(self) -> bool:
        with self.lock:
            if removed := self.table.being_removed():
                self.purge(removed[0], SLICE_SECONDS)
                return True
            records = [each for each in self.table.all() if not is_remote(each.location)]
            if time.monotonic() - self._surveyed_at >= SURVEY_SECONDS:
                self._surveyed_at = time.monotonic()
                self._stale.update(record.id for record in records)
            # The least work first, so that a long read does not hold up a saved note.
            for record in sorted(records, key=lambda each: self.remaining(each.id)):
                is_under_way = self.is_under_way(record.id)
                if is_under_way or record.id in self._stale:
                    try:
                        self.sweep(record, afresh=not is_under_way, seconds=SLICE_SECONDS)
                    except SourceUnavailable:
                        continue
                    return True
        return False

    def leave_to_caller(self, source_id: str) -> None:
        """Whoever adds a service reads it next, and would be told that nothing was new if a poll
        came first."""
        interval = self._runtime.settings.sources.poll_seconds
        self._polled_at.setdefault(source_id, time.time() + HEAD_START_SECONDS - interval)

    def poll(self) -> None:
        """One slice for the service that has been due longest, then set the alarm for the next."""
        with self._network:
            if (record := self._next_polled()) and self._due_at(record) <= time.time():
                with suppress(SourceUnavailable, SourceRemoved):
                    afresh = not self.is_under_way(record.id)
                    self.sweep(record, afresh=afresh, seconds=SLICE_SECONDS)
                record = self._next_polled()
        if self._alarm:
            self._alarm.cancel()
        if record:
            delay = self._due_at(record) - time.time()
            self._alarm = threading.Timer(delay, self._runtime.wake, [POLL_JOB])
            self._alarm.daemon = True
            self._alarm.start()

    def end_of(self, limit: RateLimited, source_id: str) -> datetime:
        if (seconds := limit.seconds) is None:
            seconds = FIRST_BACKOFF_SECONDS * 2 ** self._refusals[source_id]
            self._refusals[source_id] += 1
        return datetime.now(UTC) + timedelta(seconds=min(seconds, LONGEST_WAIT_SECONDS))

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
        if self._alarm:
            self._alarm.cancel()
        if self._watcher:
            self._watcher.close()

    def _begin(self, source_id: str, full: bool) -> Sweep:
        with self.lock:
            if (record := self.table.find(source_id)) is None:
                raise SourceRemoved
            source = self.source(record, full)
            self._watch(record.id, source)
            self._stale.discard(record.id)
            sweep = self._sweeps[record.id] = Sweep(self._runtime, self._knowledge, record, source)
        # Not even a person's `source sync` may press on: a service can ban a client for that.
        if record.limited_until and record.limited_until > datetime.now(UTC):
            sweep.limited_until = record.limited_until
        return sweep

    def _advance(self, source_id: str, sweep: Sweep) -> None:
        listing = None if sweep.waiting else next(sweep.listings, None)
        with self.lock:
            if self._sweeps.get(source_id) is not sweep:
                raise SourceRemoved
            if listing:
                sweep.take(listing)
            elif sweep.waiting:
                sweep.advance()
            else:
                sweep.finish()
                self._refusals.pop(source_id, None)

    def _next_polled(self) -> SourceRecord | None:
        remote = (record for record in self.table.all() if is_remote(record.location))
        return min(remote, key=self._due_at, default=None)

    def _due_at(self, record: SourceRecord) -> float:
        polled_at = self._polled_at.get(record.id, 0)
        if self.is_under_way(record.id):
            return polled_at
        if record.limited_until and record.limited_until.timestamp() > polled_at:
            return record.limited_until.timestamp()
        return polled_at + self._runtime.settings.sources.poll_seconds

    def _watch(self, source_id: str, source: Source) -> None:
        def note(paths: set[Path]) -> None:
            if any(map(source.is_affected_by, paths)):
                self._stale.add(source_id)
                self._runtime.wake(JOB)

        if source_id not in self._watches and (paths := source.watched()):
            self._watcher = self._watcher or Watcher()
            self._watches[source_id] = self._watcher.watch(paths, note, recursive=True)


class SourceRemoved(SignetError):
    def __init__(self) -> None:
        super().__init__("The source was removed while it was being read. Add it again to read it.")
