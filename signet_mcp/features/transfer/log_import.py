"""Taking log records into the store. Any record may come twice, and the result is the same."""

from collections.abc import Callable, Mapping, Sequence
from contextlib import AbstractContextManager
from dataclasses import replace
from itertools import groupby
from typing import Any, cast

from signet_mcp.erasure.adopting import adopt_tombstones
from signet_mcp.errors import SignetError
from signet_mcp.knowledge.exchange import accept_entries
from signet_mcp.memory.intake import admit, clean_note, keep
from signet_mcp.runtime import Runtime
from signet_mcp.transfer.batch import RecordOutcome, rehearsal
from signet_mcp.transfer.log import records
from signet_mcp.transfer.log.changes import apply_change
from signet_mcp.transfer.log.scopes import accept_agent, accept_project
from signet_store.captures import Captures
from signet_store.history import Event
from signet_store.records import Evidence
from signet_store.tombstones import Tombstone

NOTED = RecordOutcome(status="noted")


class Incoming:
    def __init__(self, runtime: Runtime, *, dry_run: bool = False) -> None:
        self._runtime, self._store, self._dry_run = runtime, runtime.store, dry_run
        # Ids of the memories that arrived or changed, and so may now have a twin.
        self.touched: set[str] = set()
        self._takers: dict[type, Callable[[Any], Sequence[RecordOutcome] | None]] = {
            records.AgentRecord: self._agents,
            records.ProjectRecord: self._projects,
            records.TombstoneRecord: self._tombstones,
            records.ConversationRecord: self._conversations,
            records.EvidenceRecord: self._evidence,
            records.ChangeRecord: self._changes,
            records.EventRecord: self._events,
            records.OperationRecord: self._operations,
        }

    def accept(self, portables: Sequence[Mapping[str, Any]]) -> list[RecordOutcome]:
        """One outcome for each record. Each run of one kind is committed before the next."""
        outcomes: list[RecordOutcome] = []
        for kind, grouped in groupby(map(_parsed, portables), key=type):
            run = list(grouped)
            if kind is RecordOutcome:
                outcomes += cast(list[RecordOutcome], run)
                continue
            with self._transaction():
                outcomes += self._takers[kind](run) or [NOTED] * len(run)
        return outcomes

    def _transaction(self) -> AbstractContextManager[None]:
        return rehearsal(self._store) if self._dry_run else self._store.transaction()

    def _agents(self, run: list[records.AgentRecord]) -> None:
        for record in run:
            accept_agent(self._store, record)

    def _projects(self, run: list[records.ProjectRecord]) -> None:
        for record in run:
            accept_project(self._runtime, record)

    def _tombstones(self, run: list[records.TombstoneRecord]) -> None:
        if self._dry_run:
            return  # An erasure's order is a file, which no rollback would remove.
        news = adopt_tombstones(self._runtime, [Tombstone(**dict(record)) for record in run])
        erased = self._store.evidence.find_all(
            t.evidence for t in news if t.erased and not t.lifted
        )
        if numbers := [row.number for row in erased.values() if row.state != "purged"]:
            self._store.evidence.purge(numbers)

    def _conversations(self, run: list[records.ConversationRecord]) -> None:
        captures = Captures(self._store.database)
        for record in run:
            known = captures.conversation(record.id)
            if not (known and known.decided_at and known.decided_at >= record.changed_at):
                captures.decide(record.id, forgotten=record.forgotten, at=record.changed_at)

    def _evidence(self, run: list[records.EvidenceRecord]) -> list[RecordOutcome]:
        known = set(self._store.evidence.find_all(record.id for record in run))
        standing = self._store.tombstones.standing.by_evidence
        outcomes, admissions = [], []
        for record in run:
            if record.id in known:
                outcomes.append(RecordOutcome(status="duplicate"))
            elif record.id in standing and standing[record.id].erased:
                outcomes.append(RecordOutcome(status="rejected", cause="It was erased."))
            elif (admission := admit(self._runtime, [record.draft()])[0]).entry.evidence.content:
                known.add(record.id)
                admissions.append(admission)
                outcomes.append(RecordOutcome.imported(admission))
            else:
                outcomes.append(RecordOutcome(status="rejected", cause="It has no text."))
        keep(self._store, admissions)
        self.touched.update(record.id for record in run if record.kind == "memory")
        return outcomes

    def _changes(self, run: list[records.ChangeRecord]) -> None:
        rows = self._store.evidence.find_all(record.evidence for record in run)
        stamps = self._store.revisions.of_rows(row.number for row in rows.values())
        for record in run:
            if row := rows.get(record.evidence):
                apply_change(self._runtime, row, record, stamps)
        self.touched.update(row.id for row in rows.values() if row.kind == "memory")

    def _events(self, run: list[records.EventRecord]) -> None:
        def key(event: Event) -> object:
            return event.evidence, event.happened_at, event.event

        known = {key(event) for event in self._store.history.of([each.evidence for each in run])}
        events = {key(event): event for event in (Event(**dict(record)) for record in run)}
        new = [event for each, event in events.items() if each not in known]
        noted = self._store.evidence.find_all(e.evidence for e in new if e.reason or e.detail)
        self._store.history.record([self._cleaned(e, noted.get(e.evidence)) for e in new])

    def _cleaned(self, event: Event, about: Evidence | None) -> Event:
        reason, detail = (clean_note(self._runtime, about, n) for n in (event.reason, event.detail))
        return replace(event, reason=reason, detail=detail)

    def _operations(self, run: list[records.OperationRecord]) -> list[RecordOutcome]:
        refused = accept_entries(self._runtime, [record.entry for record in run]).refused
        rejected = [RecordOutcome(status="rejected", cause=cause) for cause in refused]
        return [*rejected, *[NOTED] * (len(run) - len(rejected))]


def _parsed(portable: Mapping[str, Any]) -> records.LogRecord | RecordOutcome:
    try:
        return records.parse_record(dict(portable))
    except SignetError as error:
        return RecordOutcome(status="rejected", cause=str(error))
