"""A person's word on a claim. Each is logged, so that a rebuild keeps it."""

from collections.abc import Iterable

from signet_mcp import arguments as args
from signet_mcp.errors import SignetError
from signet_mcp.knowledge.claims import tombstone
from signet_mcp.knowledge.entries import Decision, Verdict
from signet_mcp.knowledge.keeper import GraphKeeper
from signet_mcp.knowledge.names import ENTRY, as_id
from signet_mcp.knowledge.view import view_of
from signet_mcp.memory.changing import require_person
from signet_mcp.memory.intake import clean
from signet_mcp.memory.visibility import in_scope
from signet_mcp.operation import Call, Reply, Request, operation
from signet_mcp.text import counted


class ClaimRequest(Request):
    id: args.Name


class Confirmed(Reply):
    id: str

    def text(self) -> str:
        return f"Confirmed {self.id}"


def decide(
    call: Call, verdict: Verdict, entry_ids: Iterable[str], reason: str | None = None
) -> None:
    keeper = call.runtime.shared(GraphKeeper)
    reason = clean(call.runtime, reason) if reason else None
    decision = Decision(operation=verdict, targets=tuple(sorted(entry_ids)), reason=reason)
    keeper.write([keeper.draft(call.caller.agent, decision)])


@operation("knowledge_confirm", "write")
def confirm_claim(call: Call, request: ClaimRequest) -> Confirmed:
    """Also how a superseded or archived value becomes current again."""
    claim = view_of(call, all_projects=True).claim(request.id)
    require_person(call, "confirm a claim")
    if claim.status in ("expired", "scheduled"):
        raise SignetError(f"{claim.id} is {claim.status}. Remember it again, with other dates.")
    decide(call, "approve", [claim.best.entry.id])
    return Confirmed(id=claim.id)


def forget_claim(call: Call, claim_id: str, reason: str | None) -> None:
    """Its evidence stays, but the value cannot be derived again from that or any other."""
    claim = view_of(call, all_projects=True).claim(claim_id)
    if claim.is_protected or claim.slot.scope.agent != call.caller.agent:
        require_person(call, "forget a claim that is pinned, confirmed or another agent's")
    decide(call, "forget", (statement.entry.id for statement in claim.statements), reason)


def recover_claim(call: Call, claim_id: str, reason: str | None) -> None:
    """Lifts its tombstone. The claim itself returns only if its evidence is still there."""
    view = view_of(call, all_projects=True)
    first = view.graph.statements.get(as_id(ENTRY, claim_id))
    readable = in_scope(call.store.catalog, view.viewer)
    statements = view.graph.same_value(first) if first and readable[list(first.rows)].all() else []
    if tombstone(statements) is None:
        raise SignetError(f"No forgotten claim has id {claim_id!r}. Check the id.")
    require_person(call, "recover a claim")
    is_lost = all(statement.life in ("forgotten", "gone") for statement in statements)
    decide(call, "lift" if is_lost else "recover", (s.entry.id for s in statements), reason)


class Rebuilt(Reply):
    entries: int
    claims: int
    waiting: int  # Entries whose evidence is not in this store, or does not hold their quote.

    def text(self) -> str:
        waiting = f" {self.waiting:,} of them cite evidence that is not here." * bool(self.waiting)
        entries = counted(self.entries, "entry", "entries")
        return f"Replayed {entries} into {counted(self.claims, 'active claim')}.{waiting}"


@operation("knowledge_rebuild", "read")
def rebuild_graph(call: Call, request: Request) -> Rebuilt:
    keeper = call.runtime.shared(GraphKeeper)
    keeper.discard()
    graph = keeper.graph()
    said = {each for entries in graph.ledger.citing.values() for each in entries}
    return Rebuilt(
        entries=len(graph.ledger.entries),
        claims=len(graph.index.active),
        waiting=len(said - graph.statements.keys()),
    )
