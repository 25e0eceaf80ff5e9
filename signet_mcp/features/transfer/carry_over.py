"""The privacy decisions that no restore may undo, and applying them after one.

They are kept in files beside the store, because a restore is most needed when the store cannot be
read. Neither file holds anything that was said.
"""

import math
import os
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import replace
from pathlib import Path
from typing import Self

from pydantic import BaseModel, Field, ValidationError

from signet_mcp.core.feature import Job
from signet_mcp.core.operation import Call, operation
from signet_mcp.core.runtime import Runtime
from signet_mcp.features.knowledge.knowledge_base import KnowledgeBase
from signet_mcp.features.knowledge.log import ClaimDecision
from signet_mcp.features.memory.erase import step_down_to_erase
from signet_mcp.features.sources.watch import SourceWatcher
from signet_mcp.features.transfer.log_export import change_records, conversation_records
from signet_mcp.features.transfer.log_import import Incoming, accept_project
from signet_mcp.features.transfer.log_lines import HEADER, encode, read_log
from signet_mcp.features.transfer.log_records import (
    MODELS,
    AgentRecord,
    LogRecord,
    OperationRecord,
    ProjectRecord,
    TombstoneRecord,
)
from signet_mcp.schema import Reply, Request, Text
from signet_store.backups import RESTORED
from signet_store.files import flush, publish
from signet_store.knowledge_log import KnowledgeLog
from signet_store.scopes import Agent
from signet_store.sources import SourceTable
from signet_store.store import Store
from signet_sync.imports.rows import Row

PAGE = 100
SAVING_SECONDS = 30
KEPT_AT_RESTORE = "kept_at_restore"  # A key of `meta`: what the last restore carried over.
STRICTNESS = {"shared": 0, "group": 1, "isolated": 2}


class ForgottenLog:
    """What was forgotten, recovered or rejected, as log records. They merge in any order, so the
    file is only appended to, and a small forget costs the same however long it is."""

    def __init__(self, runtime: Runtime, knowledge: KnowledgeBase) -> None:
        self._store, self._knowledge = runtime.store, knowledge
        self._path = runtime.workspace.memory / "forgotten.jsonl"
        self._written: set[int] = set()  # The hash of each line.
        self._tombstones_seen = self._revisions_seen = 0

    def lines(self) -> list[str]:
        return self._path.read_text("utf-8", "replace").split("\n") if self._path.exists() else []

    def save(self) -> None:
        if not (self._written and self._path.exists()):
            self._written = {hash(f"{line}\n") for line in self.lines()}
            self._tombstones_seen = self._revisions_seen = 0
        with self._store.lock:
            tombstones, revisions = self._store.tombstones.journal, self._store.revisions.position
            ids, seen = tombstones[self._tombstones_seen :], len(tombstones)
            changed = list(filter(None, map(self._store.tombstones.find, dict.fromkeys(ids))))
            records: list[LogRecord] = [*conversation_records(self._store), *self._decisions()]
        records += [TombstoneRecord.model_construct(**vars(each)) for each in changed]
        records += self._changes() if revisions != self._revisions_seen else []
        if records:
            self._append([encode(HEADER), *(encode(record.portable()) for record in records)])
        self._tombstones_seen, self._revisions_seen = seen, revisions

    def _changes(self) -> Iterator[LogRecord]:
        store = self._store
        for field in ("forgotten_at", "review"):
            stamps = store.revisions.of_field(field, after=self._revisions_seen)
            numbers = [number for number, _ in stamps]
            for start in range(0, len(numbers), PAGE):
                for row in store.evidence.fetch(numbers[start : start + PAGE]):
                    yield from change_records(store, row, stamps, [field])

    def _decisions(self) -> Iterator[LogRecord]:
        for entry_id in KnowledgeLog(self._store.database).decisions("forget", "recover"):
            entry = self._knowledge.graph().ledger.entries[entry_id]
            if isinstance(entry.body, ClaimDecision):
                wordless = entry.with_body(entry.body.redacted())
                yield OperationRecord(entry=wordless.model_dump(mode="json"))

    def _append(self, lines: list[str]) -> None:
        if not (new := [line for line in lines if hash(line) not in self._written]):
            return
        self._path.touch(mode=0o600)
        with self._path.open("r+b") as file:
            file.seek(max(file.seek(0, os.SEEK_END) - 1, 0))
            is_cut_short = file.read() not in (b"", b"\n")
            file.write(("\n" * is_cut_short + "".join(new)).encode())
        flush(self._path)
        self._written.update(map(hash, new))


class Restrictions(BaseModel, defer_build=True):
    excluded: dict[str, ProjectRecord] = Field(default_factory=dict)
    agents: dict[str, AgentRecord] = Field(default_factory=dict)
    removed_sources: list[str] = Field(default_factory=list)

    @classmethod
    def read(cls, path: Path) -> Self:
        with suppress(FileNotFoundError, ValidationError):
            return cls.model_validate_json(path.read_bytes())
        return cls()

    def updated(self, store: Store) -> "Restrictions":
        """What the store does not know is kept: it may be an empty stand-in for a lost one."""
        unknown = {key: each for key, each in self.excluded.items() if not store.projects.find(key)}
        excluded = {p.id: ProjectRecord(**vars(p)) for p in store.projects.all() if p.excluded}
        sources = SourceTable(store.database)
        removed = {each for agent in store.agents.all() for each in sources.removed(agent.name)}
        followed = {source.id for source in sources.all()}
        return Restrictions(
            excluded=unknown | excluded,
            agents=self.agents | {a.name: AgentRecord(**vars(a)) for a in store.agents.all()},
            removed_sources=sorted({*self.removed_sources, *removed} - followed),
        )


class CarryOver:
    def __init__(self, runtime: Runtime, knowledge: KnowledgeBase, sources: SourceWatcher) -> None:
        self._runtime, self._store = runtime, runtime.store
        self._knowledge, self._sources = knowledge, sources
        self._forgotten = ForgottenLog(runtime, knowledge)
        self._path = runtime.workspace.memory / "restrictions.json"
        self._lock = threading.Lock()  # Taken before the store's.
        self.saved_at = time.monotonic()

    def save(self) -> None:
        with self._lock:
            self._forgotten.save()
            before = Restrictions.read(self._path)
            with self._store.lock:
                now = before.updated(self._store)
            if now != before:
                publish(self._path, now.model_dump_json().encode())
            self.saved_at = time.monotonic()

    def apply_after_restore(self) -> None:
        """Safe to repeat after a kill."""
        if not self._store.meta.get(RESTORED):
            return
        records = [row.fields for row in read_log(self._forgotten.lines()) if isinstance(row, Row)]
        order = {name: position for position, name in enumerate(MODELS)}
        records.sort(key=lambda record: order.get(str(record.get("record")), 0))
        Incoming(self._runtime, self._knowledge).accept(records)
        wanted = Restrictions.read(self._path)
        with self._sources.lock, self._store.transaction():
            kept = [*self._exclude(wanted), *self._remove_sources(wanted), *self._isolate(wanted)]
            self._store.meta.set(KEPT_AT_RESTORE, "\0".join(kept))
            self._store.meta.set(RESTORED, "")
        for source in self._sources.table.being_removed():
            self._sources.purge(source, math.inf)  # Before any search is answered.
        step_down_to_erase(self._runtime)

    def _exclude(self, wanted: Restrictions) -> Iterator[str]:
        for record in wanted.excluded.values():
            accept_project(self._runtime, record)
            if (project := self._store.projects.find(record.id)) and not project.excluded:
                self._store.projects.set_excluded(project, True)
                yield f"The project {project.name} stays excluded from capture."

    def _remove_sources(self, wanted: Restrictions) -> Iterator[str]:
        for source in self._sources.table.all():
            if source.id in wanted.removed_sources:
                self._sources.remove(source)
                yield f"The source {source.location} stays removed."

    def _isolate(self, wanted: Restrictions) -> Iterator[str]:
        for record in wanted.agents.values():
            restored, latest = self._store.agents.find(record.name), Agent(**dict(record))
            if latest.member:
                restored = replace(restored or latest, member=True)
                self._store.agents.save(restored)
            if restored is None or restored == latest:
                continue
            if STRICTNESS[latest.read_policy] >= STRICTNESS[restored.read_policy]:
                self._store.agents.save(latest)
                group = f", in group {latest.policy_group}" if latest.policy_group else ""
                yield f"The agent {latest.name} keeps the read policy {latest.read_policy}{group}."


def _save(runtime: Runtime, carry_over: CarryOver) -> bool:
    # Each slice of a long forget wakes this job, which would then compete with hooks.
    if runtime.activity.is_answering and time.monotonic() - carry_over.saved_at < SAVING_SECONDS:
        return True
    carry_over.save()
    return False


SAVING = Job("forgotten_file", _save, interval=SAVING_SECONDS)


@contextmanager
def carrying_over(runtime: Runtime, carry_over: CarryOver) -> Iterator[None]:
    def note(numbers: object, transition: str) -> None:
        runtime.store.database.on_commit(lambda: runtime.wake(SAVING.name))

    carry_over.apply_after_restore()
    runtime.store.evidence.on_transition.append(note)
    yield
    carry_over.save()


@operation("forgotten_save", "free", "admin", "restore a backup")
def save_before_restore(call: Call, request: Request, carry_over: CarryOver) -> Text:
    carry_over.save()
    return Text(content="Saved")


class CarriedOver(Reply):
    decisions: list[str]

    def text(self) -> str:
        return "\n".join(self.decisions) or "The last restore changed no restriction."


@operation("restore_outcome", "read", "admin", "restore a backup")
def report_restore(call: Call, request: Request) -> CarriedOver:
    kept = call.store.meta.get(KEPT_AT_RESTORE)
    return CarriedOver(decisions=kept.split("\0") if kept else [])
