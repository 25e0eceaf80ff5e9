"""Taking in memories from other tools, a batch to a call."""

from typing import Any

from signet_mcp.errors import SignetError
from signet_mcp.memory.intake import Admission, admit, keep, new_id
from signet_mcp.memory.lookalikes import find_duplicate
from signet_mcp.memory.storing import StoreRequest, draft_of
from signet_mcp.operation import Call, operation, parse_request
from signet_mcp.transfer.batch import Outcomes, RecordBatch, RecordOutcome, rehearsal
from signet_store.history import Event
from signet_store.records import Evidence


@operation("memory_import", RecordBatch.access)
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
