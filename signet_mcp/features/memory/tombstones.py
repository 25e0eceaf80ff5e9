"""Listing tombstones, and lifting them, which only a person can do."""

from signet_mcp import schema as args
from signet_mcp.core.intake import clean
from signet_mcp.core.operation import Call, operation
from signet_mcp.core.projects import project_name
from signet_mcp.core.withholding import lift, release
from signet_mcp.errors import SignetError
from signet_mcp.features.memory.save import ForgottenWording, Stored, StoreRequest, store_memory
from signet_mcp.features.recall.indexes import Keywords
from signet_mcp.schema import Record, Reply, Request
from signet_mcp.text import counted
from signet_store.history import Event


class TombstoneSummary(Record):
    id: str
    time: args.Timestamp
    words: int
    project: str | None
    erased: bool

    def line(self) -> str:
        labels = [f"{self.time:%Y-%m-%d}", self.project or "global", counted(self.words, "word")]
        return f"{self.id} ({', '.join(labels)}{', erased' * self.erased})"


class TombstoneList(Reply):
    tombstones: list[TombstoneSummary]

    def text(self) -> str:
        return "\n".join(map(TombstoneSummary.line, self.tombstones)) or "No tombstones."


@operation("tombstone_list", "read", "readonly")
def list_tombstones(call: Call, request: Request) -> TombstoneList:
    return TombstoneList(
        tombstones=[
            TombstoneSummary(
                id=each.evidence,
                time=each.changed_at,
                words=each.words,
                project=project_name(call.store, each.project),
                erased=each.erased,
            )
            for each in call.store.tombstones.standing.by_evidence.values()
            if call.caller.person or each.agent == call.caller.agent
        ]
    )


class LiftRequest(Request):
    id: args.Name
    reason: args.Sentence | None = None


class Lifted(Reply):
    id: str

    def text(self) -> str:
        return f"Lifted the tombstone of {self.id}: its wording may be stored and shown again."


@operation("tombstone_lift", "write", "person", "lift a tombstone")
def lift_tombstone(call: Call, request: LiftRequest) -> Lifted:
    if request.id not in call.store.tombstones.standing.by_evidence:
        raise SignetError(f"{request.id!r} has no tombstone. `signet tombstone list` shows them.")
    _lift(call, [request.id], request.reason)
    return Lifted(id=request.id)


@operation("memory_store_anyway", "write", "person", "save forgotten wording")
def store_anyway(call: Call, request: StoreRequest, keywords: Keywords) -> Stored:
    try:
        return store_memory.run(call, request, keywords)
    except ForgottenWording as refusal:
        _lift(call, refusal.ids, "saved anew")
    return store_memory.run(call, request, keywords)


def _lift(call: Call, ids: list[str], reason: str | None) -> None:
    lift(call.store, ids, call.now)
    release(call.store)
    reason = clean(call.runtime, reason) if reason else None
    call.store.history.record(
        [Event(each, call.now, "lifted", call.caller.actor, reason) for each in ids]
    )
