"""The leader's one graph, and the only code that writes its log."""

from collections.abc import Callable, Sequence
from datetime import UTC, datetime, timedelta

from signet_mcp.core.runtime import Runtime
from signet_mcp.features.knowledge.graph import Graph
from signet_mcp.features.knowledge.log import Body, LogEntry, new_entry_id
from signet_mcp.features.knowledge.reversals import Reversals
from signet_mcp.features.knowledge.salting import with_salt
from signet_store.evidence import Transition
from signet_store.knowledge_log import KnowledgeLog
from signet_store.records import Entry


class KnowledgeBase:
    def __init__(self, runtime: Runtime) -> None:
        self.runtime = runtime
        self.store = runtime.store
        self.reversals = Reversals(self.store)
        self._graph: Graph | None = None
        self.on_written: list[Callable[[Sequence[LogEntry]], None]] = []  # Inside the transaction.
        self._latest = datetime.min.replace(tzinfo=UTC)
        self.store.evidence.on_added.append(self._evidence_arrived)
        self.store.evidence.on_transition.append(self._evidence_changed)

    def graph(self) -> Graph:
        """Up to date for as long as the caller holds the store's lock."""
        with self.store.lock:
            if self._graph is None:
                self._graph = Graph(self.store, self.reversals)
            self.reversals.catch_up()
            self._graph.settle()
            return self._graph

    def discard(self) -> None:
        """The next reader replays the log."""
        self._graph = None

    def draft(self, agent: str, body: Body) -> LogEntry:
        """An entry that is later than every one drafted before it, however coarse the clock."""
        self._latest = max(datetime.now(UTC), self._latest + timedelta(microseconds=1))
        return LogEntry(id=new_entry_id(), time=self._latest, agent=agent, body=body)

    def write(self, entries: Sequence[LogEntry]) -> None:
        """Append the entries that are new, and rewrite the bodies of the others."""
        if not entries:
            return
        with self.store.transaction():
            graph, log = self.graph(), KnowledgeLog(self.store.database)
            self.store.database.on_rollback(self.discard)
            rows = [with_salt(entry, self.store.tombstones.salt).row() for entry in entries]
            log.append([row for row in rows if row.id not in graph.ledger.entries])
            for row in rows:
                if row.id in graph.ledger.entries:
                    log.rewrite(row)
            graph.add(entries)
            for listener in self.on_written:
                listener(entries)

    def _evidence_arrived(self, entries: Sequence[Entry]) -> None:
        if self._graph is not None:
            self._graph.evidence_arrived(entry.evidence.id for entry in entries)

    def _evidence_changed(self, numbers: Sequence[int], transition: Transition) -> None:
        """The graph follows every change by itself. A purge must reach the log's text too."""
        if transition == "purged":
            ledger = self.graph().ledger
            for row in self.store.evidence.fetch(numbers):
                was_forgotten = row.kind != "document" or row.forgotten_at is not None
                quoting = ledger.citing.get(row.id, ())
                self.write(ledger.without_words(quoting, tombstone=was_forgotten))
