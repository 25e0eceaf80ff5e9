"""A person's say over tombstones: listing them, lifting one, and saving forgotten wording anew."""

from signet_mcp import arguments as args
from signet_mcp.errors import SignetError
from signet_mcp.memory.burial import lift
from signet_mcp.memory.changing import require_person
from signet_mcp.memory.intake import clean
from signet_mcp.memory.storing import ForgottenWording, Stored, StoreRequest, store_memory
from signet_mcp.operation import Call, Record, Reply, Request, operation
from signet_mcp.scope.projects import project_name
from signet_mcp.text import counted
from signet_store.history import Event


class Grave(Record):
    id: str
    time: args.Timestamp
    words: int
    project: str | None
    erased: bool

    def line(self) -> str:
        labels = [f"{self.time:%Y-%m-%d}", self.project or "global", counted(self.words, "word")]
        return f"{self.id} ({', '.join(labels)}{', erased' * self.erased})"


class Graves(Reply):
    tombstones: list[Grave]

    def text(self) -> str:
        return "\n".join(map(Grave.line, self.tombstones)) or "No tombstones."


@operation("tombstone_list", "read")
def list_tombstones(call: Call, request: Request) -> Graves:
    return Graves(
        tombstones=[
            Grave(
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


@operation("tombstone_lift", "write")
def lift_tombstone(call: Call, request: LiftRequest) -> Lifted:
    require_person(call, "lift a tombstone")
    if request.id not in call.store.tombstones.standing.by_evidence:
        raise SignetError(f"{request.id!r} has no tombstone. `signet tombstone list` shows them.")
    _lift(call, [request.id], request.reason)
    return Lifted(id=request.id)


@operation("memory_store_anyway", "write")
def store_anyway(call: Call, request: StoreRequest) -> Stored:
    require_person(call, "save forgotten wording")
    try:
        return store_memory.run(call, request)
    except ForgottenWording as refusal:
        _lift(call, refusal.ids, "saved anew")
    return store_memory.run(call, request)


def _lift(call: Call, ids: list[str], reason: str | None) -> None:
    lift(call.store, ids, call.now)
    reason = clean(call.runtime, reason) if reason else None
    call.store.history.record(
        [Event(each, call.now, "lifted", call.caller.actor, reason) for each in ids]
    )
