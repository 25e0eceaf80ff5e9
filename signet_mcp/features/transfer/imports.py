"""Taking in memories from other tools, a batch to a call."""

from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from typing import Any, Literal

from pydantic import Field

from signet_mcp.core.intake import Admission, admit, keep, new_id
from signet_mcp.core.lifecycle import change
from signet_mcp.core.operation import Access, Call, operation
from signet_mcp.errors import SignetError
from signet_mcp.features.memory.save import StoreRequest, draft_of, find_duplicate
from signet_mcp.schema import Record, Reply, Request, parse_request
from signet_mcp.text import counted
from signet_store.history import Event
from signet_store.records import Evidence
from signet_store.store import Store


class RecordBatch(Request):
    records: list[dict[str, Any]] = Field(max_length=1000)
    dry_run: bool = False

    def access(self) -> Access:
        return "read" if self.dry_run else "write"


@contextmanager
def rehearsal(store: Store) -> Iterator[None]:
    """A dry run does the real thing and rolls it back, so it cannot report otherwise."""
    with suppress(_Rehearsed), store.transaction():
        yield
        raise _Rehearsed


class _Rehearsed(Exception):
    pass


class RecordOutcome(Record):
    # `noted` is for the records of a log that are not evidence, and go uncounted.
    status: Literal["imported", "duplicate", "rejected", "noted"]
    id: str | None = None
    cause: str | None = None
    withheld: bool | None = None
    scrubbed: bool | None = None
    corrected: bool | None = None

    @classmethod
    def imported(cls, admission: Admission) -> "RecordOutcome":
        return cls(
            status="imported",
            id=admission.entry.evidence.id,
            withheld=bool(admission.entry.withheld_for) or None,
            scrubbed=bool(admission.removed) or None,
        )


class Outcomes(Reply):
    outcomes: list[RecordOutcome]

    def text(self) -> str:
        return counted(len(self.outcomes), "record")


class ImportedMemory(StoreRequest):
    # A document's text or a model's inference, kept as a document so that it is trusted as one.
    unverified: bool = False
    # How an earlier release misread the row, as changes to these fields.
    earlier: list[dict[str, Any]] = Field(default_factory=list, max_length=20)


@dataclass
class _Batch:
    new: dict[str, Admission]
    # Memories that an earlier import misread, by id, each with the id of the right reading.
    misread: dict[str, tuple[Evidence, str]]


@operation("memory_import", RecordBatch.access, "operator")
def import_memories(call: Call, request: RecordBatch) -> Outcomes:
    """Each record is an `ImportedMemory`."""
    with rehearsal(call.store) if request.dry_run else call.store.transaction():
        batch = _Batch({}, {})
        outcomes = [_consider(call, fields, batch) for fields in request.records]
        keep(call.store, list(batch.new.values()))
        call.store.history.record(
            [Event(each, call.now, "imported", call.caller.actor) for each in batch.new]
        )
        for old, right in batch.misread.values():
            reason = "imported again, with its meaning"
            change(call, old, "superseded", reason, state="superseded", superseded_by=right)
    return Outcomes(outcomes=outcomes)


def _consider(call: Call, fields: dict[str, Any], batch: _Batch) -> RecordOutcome:
    try:
        request = parse_request(ImportedMemory, fields)
        admission = _admitted(call, request)
    except SignetError as error:
        return RecordOutcome(status="rejected", cause=str(error))
    evidence = admission.entry.evidence
    if (
        evidence.id in batch.new
        or call.store.evidence.find(evidence.id)
        or find_duplicate(call.store, evidence)
    ):
        return RecordOutcome(status="duplicate")
    earlier = list(_earlier_readings(call, request, fields))
    if any(old.state == "superseded" and _is_corrected(call, old) for old in earlier):
        return RecordOutcome(status="duplicate")
    batch.new[evidence.id] = admission
    # A pin is a person's word that the memory is right as it stands.
    wrong = [old for old in earlier if old.state == "active" and old.pinned <= evidence.pinned]
    for old in wrong:
        batch.misread.setdefault(old.id, (old, evidence.id))
    return RecordOutcome.imported(admission).model_copy(update={"corrected": bool(wrong) or None})


def _earlier_readings(
    call: Call, request: ImportedMemory, fields: dict[str, Any]
) -> Iterator[Evidence]:
    readings = [*request.earlier, *([{}] if request.unverified else [])]
    for changes in readings:
        with suppress(SignetError):
            reading = parse_request(ImportedMemory, fields | changes | {"unverified": False})
            evidence = _admitted(call, reading).entry.evidence
            # The same words under another heading came from somewhere else.
            if (old := call.store.evidence.find(evidence.id)) and old.hints == evidence.hints:
                yield old


def _is_corrected(call: Call, old: Evidence) -> bool:
    """Whether someone replaced it since, rather than an import."""
    successor = call.store.evidence.find(old.superseded_by or "")
    return successor is None or not successor.imported


def _admitted(call: Call, request: ImportedMemory) -> Admission:
    draft = draft_of(call, request)
    # Whoever runs an import has not thereby confirmed each line of it.
    draft.origin, draft.imported = "agent", True
    if request.unverified:
        draft.kind, draft.origin, draft.pinned = "document", "other", False
    [admission] = admit(call.runtime, [draft])
    evidence = admission.entry.evidence
    if admission.forgotten:
        raise SignetError("Its wording was forgotten.")
    if not evidence.content:
        raise SignetError("Nothing is left once prefixes and private spans are removed.")
    evidence.id = _stable_id(evidence)
    return admission


def _stable_id(evidence: Evidence) -> str:
    """So that importing a file again cannot bring back what has since been corrected."""
    dated = evidence.occurred_at if evidence.occurred_at != evidence.recorded_at else None
    parts = (evidence.agent, evidence.project, evidence.private, evidence.content_hash, dated)
    return new_id(evidence.kind, repr((*parts, evidence.valid_from, evidence.valid_until)))
