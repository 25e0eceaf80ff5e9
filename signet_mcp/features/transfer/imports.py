"""Taking in memories from other tools, a batch to a call."""

from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import Any, Literal

from pydantic import Field

from signet_mcp.core.intake import Admission, admit, keep, new_id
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


@operation("memory_import", RecordBatch.access, "operator")
def import_memories(call: Call, request: RecordBatch) -> Outcomes:
    """Each record holds the arguments of `memory_store`."""
    with rehearsal(call.store) if request.dry_run else call.store.transaction():
        new: dict[str, Admission] = {}
        outcomes = [_consider(call, fields, new) for fields in request.records]
        keep(call.store, list(new.values()))
        call.store.history.record(
            [Event(each, call.now, "imported", call.caller.actor) for each in new]
        )
    return Outcomes(outcomes=outcomes)


def _consider(call: Call, fields: dict[str, Any], new: dict[str, Admission]) -> RecordOutcome:
    try:
        admission = _admitted(call, fields)
    except SignetError as error:
        return RecordOutcome(status="rejected", cause=str(error))
    evidence = admission.entry.evidence
    if (
        evidence.id in new
        or call.store.evidence.find(evidence.id)
        or find_duplicate(call.store, evidence)
    ):
        return RecordOutcome(status="duplicate")
    new[evidence.id] = admission
    return RecordOutcome.imported(admission)


def _admitted(call: Call, fields: dict[str, Any]) -> Admission:
    draft = draft_of(call, parse_request(StoreRequest, fields))
    # Whoever runs an import has not thereby confirmed each line of it.
    draft.origin, draft.imported = "agent", True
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
    return new_id("memory", repr((*parts, evidence.valid_from, evidence.valid_until)))
