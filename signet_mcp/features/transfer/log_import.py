"""Taking log records into the store. Any record may come twice, and the result is the same."""

from collections.abc import Callable, Collection, Mapping, Sequence
from contextlib import AbstractContextManager
from dataclasses import replace
from datetime import UTC, datetime
from itertools import groupby
from typing import Any, cast

import numpy as np

from signet_mcp.core.intake import admit, clean, clean_note, keep
from signet_mcp.core.runtime import Runtime
from signet_mcp.core.withholding import recheck
from signet_mcp.errors import SignetError
from signet_mcp.features.capture.actions import admit_action
from signet_mcp.features.knowledge.exchange import accept_entries
from signet_mcp.features.knowledge.knowledge_base import KnowledgeBase
from signet_mcp.features.memory.erase import adopt_tombstones
from signet_mcp.features.transfer import log_records
from signet_mcp.features.transfer.imports import RecordOutcome, rehearsal
from signet_mcp.features.transfer.log_export import LIFECYCLE
from signet_mcp.features.transfer.log_records import AgentRecord, ChangeRecord, ProjectRecord
from signet_mcp.schema import normal_tags
from signet_store.actions import Actions
from signet_store.history import Event, Stamps
from signet_store.records import Evidence
from signet_store.scopes import Agent, Project
from signet_store.sessions import Captures
from signet_store.store import Store
from signet_store.tombstones import Review, Tombstone

NOTED = RecordOutcome(status="noted")


class Incoming:
    def __init__(
        self, runtime: Runtime, knowledge: KnowledgeBase, *, dry_run: bool = False
    ) -> None:
        self._knowledge = knowledge
        self._runtime, self._store, self._dry_run = runtime, runtime.store, dry_run
        # Ids of the memories that arrived or changed, and so may now have a twin.
        self.touched: set[str] = set()
        self._takers: dict[type, Callable[[Any], Sequence[RecordOutcome] | None]] = {
            log_records.AgentRecord: self._agents,
            log_records.ProjectRecord: self._projects,
            log_records.TombstoneRecord: self._tombstones,
            log_records.ConversationRecord: self._conversations,
            log_records.EvidenceRecord: self._evidence,
            log_records.ChangeRecord: self._changes,
            log_records.EventRecord: self._events,
            log_records.OperationRecord: self._operations,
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

    def _agents(self, run: list[log_records.AgentRecord]) -> None:
        for record in run:
            accept_agent(self._store, record)

    def _projects(self, run: list[log_records.ProjectRecord]) -> None:
        for record in run:
            accept_project(self._runtime, record)

    def _tombstones(self, run: list[log_records.TombstoneRecord]) -> None:
        if self._dry_run:
            return  # An erasure's order is a file, which no rollback would remove.
        adopt_tombstones(self._runtime, [Tombstone(**dict(record)) for record in run])

    def _conversations(self, run: list[log_records.ConversationRecord]) -> None:
        captures = Captures(self._store.database)
        for record in run:
            known = captures.conversation(record.id)
            if not (known and known.decided_at and known.decided_at >= record.changed_at):
                captures.decide(record.id, forgotten=record.forgotten, at=record.changed_at)

    def _evidence(self, run: list[log_records.EvidenceRecord]) -> list[RecordOutcome]:
        stored = self._store.evidence.find_all(record.id for record in run)
        known = set(stored)
        outcomes, admissions = [], []
        for record in run:
            if record.id in known:
                outcomes.append(RecordOutcome(status="duplicate"))
            elif (tombstone := self._store.tombstones.find(record.id)) and tombstone.erased:
                outcomes.append(RecordOutcome(status="rejected", cause="It was erased."))
            elif (admission := admit(self._runtime, [record.draft()])[0]).entry.evidence.content:
                known.add(record.id)
                admissions.append(admission)
                outcomes.append(RecordOutcome.imported(admission))
            else:
                outcomes.append(RecordOutcome(status="rejected", cause="It has no text."))
        keep(self._store, admissions)
        self._add_actions(run, [*stored.values(), *(each.entry.evidence for each in admissions)])
        self.touched.update(record.id for record in run if record.kind == "memory")
        return outcomes

    def _add_actions(self, run: list[log_records.EvidenceRecord], rows: list[Evidence]) -> None:
        """To known rows too, which an older release may have stored without."""
        table = Actions(self._store.database)
        if actions := {record.id: record.action for record in run if record.action}:
            rows = [row for row in rows if row.id in actions and row.state != "purged"]
            present = table.of(row.number for row in rows)
            lacking = [row for row in rows if row.number not in present]
            table.add({r.number: admit_action(self._runtime, r, actions[r.id]) for r in lacking})

    def _changes(self, run: list[log_records.ChangeRecord]) -> None:
        rows = self._store.evidence.find_all(record.evidence for record in run)
        stamps = self._store.revisions.of_rows(row.number for row in rows.values())
        for record in run:
            if row := rows.get(record.evidence):
                apply_change(self._runtime, row, record, stamps)
        self.touched.update(row.id for row in rows.values() if row.kind == "memory")

    def _events(self, run: list[log_records.EventRecord]) -> None:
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

    def _operations(self, run: list[log_records.OperationRecord]) -> list[RecordOutcome]:
        refused = accept_entries(self._knowledge, [record.entry for record in run]).refused
        rejected = [RecordOutcome(status="rejected", cause=cause) for cause in refused]
        return [*rejected, *[NOTED] * (len(run) - len(rejected))]


def _parsed(portable: Mapping[str, Any]) -> log_records.LogRecord | RecordOutcome:
    try:
        return log_records.parse_record(dict(portable))
    except SignetError as error:
        return RecordOutcome(status="rejected", cause=str(error))


def apply_change(runtime: Runtime, row: Evidence, change: ChangeRecord, stamps: Stamps) -> None:
    """`row` and `stamps` are kept up to date, for the changes that follow."""
    store = runtime.store
    for name in sorted(change.set.model_fields_set) if row.state != "purged" else ():
        key = (row.number, name)
        if key not in stamps or change.time > stamps[key]:
            stamps[key] = change.time
            with store.revisions.dated(change.time):
                _set(runtime, row, name, getattr(change.set, name))


def _set(runtime: Runtime, row: Evidence, name: str, value: Any) -> None:
    store = runtime.store
    if name == "review":
        if value is not None:
            store.reviews.save(Review(row.id, value.approved, value.reasons))
            store.revisions.stamp([row.number], [name])
    elif name == "action":
        if value is not None:
            Actions(store.database).replace({row.number: admit_action(runtime, row, value)})
            store.evidence.note_change([row.number], name)
    else:
        if name == "tags":
            draft = replace(row, content="", hints=[], tags=value)
            value = admit(runtime, [draft])[0].entry.evidence.tags
        setattr(row, name, value)
        changes: dict[str, Any] = {name: value}
        if name in LIFECYCLE and row.state != row.settled_state():
            changes["state"] = row.state = row.settled_state()
        store.evidence.update([row.number], **changes)
    recheck(store, row)


def accept_agent(store: Store, record: AgentRecord) -> None:
    """No file may widen what an agent that is in use here can read."""
    is_unused = not store.catalog.where("agent", record.name).any()
    known = store.agents.find(record.name)
    if known is None or (is_unused and known.read_policy == "shared"):
        is_member = record.member and known is None
        store.agents.save(replace(Agent(**dict(record)), member=is_member))


def accept_project(runtime: Runtime, record: ProjectRecord) -> None:
    """Projects join, so that every machine ends with the same groups, unless split here."""
    projects, name = runtime.store.projects, clean(runtime, record.name)
    aliases = [clean(runtime, alias) for alias in record.aliases]
    namesakes = [found for alias in aliases if (found := projects.with_alias(alias))]
    ids = [found.id for found in namesakes if _is_same(found, aliases)]
    ids += [record.id, *record.merged_ids]
    for project_id in ids:
        if projects.find(project_id) is None:
            projects.save(project_id, name, [])
        target, source = projects.find(ids[0]), projects.find(project_id)
        if target and source and target.id != source.id and not projects.were_split(source, target):
            projects.merge(source, target)
    if new := [alias for alias in aliases if projects.with_alias(alias) is None]:
        projects.save(ids[0], name, new)


def _is_same(project: Project, aliases: list[str]) -> bool:
    """One path on two machines may hold two repositories; their remotes tell them apart."""
    ours, theirs = (
        {alias for alias in each if alias.startswith("remote:")}
        for each in (project.aliases, aliases)
    )
    return bool(ours & theirs) or not (ours and theirs)


def merge_twins(store: Store, evidence_ids: Collection[str]) -> set[str]:
    """Returns the ids of the memories that turned out to have a twin."""
    with store.transaction():
        catalog = store.catalog
        current = catalog.where("kind", "memory") & catalog.where("state", "active")
        hashes = [row.content_hash for row in store.evidence.find_all(evidence_ids).values()]
        alike = np.flatnonzero(current & np.isin(catalog.rows["content_hash"], hashes))
        repeated, counts = np.unique(catalog.rows["content_hash"][alike], return_counts=True)
        alike = alike[np.isin(catalog.rows["content_hash"][alike], repeated[counts > 1])]
        first: dict[object, Evidence] = {}
        twins = set()
        # The oldest stays. Nothing that can change decides it, so every machine picks the same.
        for row in sorted(store.evidence.fetch(alike), key=lambda row: (row.recorded_at, row.id)):
            if (kept := first.setdefault(_identity(store, row), row)) is not row:
                _fold(store, row, kept)
                twins |= {row.id, kept.id}
    return twins


def _identity(store: Store, row: Evidence) -> object:
    dated = row.occurred_at if row.occurred_at != row.recorded_at else None
    scope = (row.agent, row.private, store.projects.survivor(row.project))
    return row.content_hash, scope, dated, row.valid_from, row.valid_until, row.structured


def _fold(store: Store, twin: Evidence, kept: Evidence) -> None:
    if twin.pinned and not kept.pinned:
        store.evidence.update([kept.number], pinned=True)
    if not set(twin.tags) <= set(kept.tags):
        kept.tags = normal_tags([*kept.tags, *twin.tags])
        store.evidence.update([kept.number], tags=kept.tags)
    store.evidence.update([twin.number], state="superseded", superseded_by=kept.id)
    store.history.record([Event(twin.id, datetime.now(UTC), "superseded", "sync", "saved twice")])
