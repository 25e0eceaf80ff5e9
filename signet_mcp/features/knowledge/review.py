"""Operations that wait for a person, as `signet review` shows and decides them."""

from collections.abc import Sequence
from dataclasses import replace

from signet_mcp.errors import SignetError
from signet_mcp.knowledge.attention import reason_of, subjects_of
from signet_mcp.knowledge.citing import repeats_forgotten
from signet_mcp.knowledge.claims import Claim, replaces
from signet_mcp.knowledge.deciding import decide
from signet_mcp.knowledge.entries import LogEntry, Said, Tidying
from signet_mcp.knowledge.names import ENTRY, PROPOSAL, as_id
from signet_mcp.knowledge.records import quote_records
from signet_mcp.knowledge.statements import Statement
from signet_mcp.knowledge.view import View, view_of
from signet_mcp.memory.changing import require_person
from signet_mcp.operation import Call
from signet_mcp.review.queue import Decision, Item, ReviewQueue
from signet_mcp.scope.projects import project_name

MOST_REPLACED = 5


def waiting_proposals(view: View) -> list[LogEntry]:
    """Newest first. One lapses with its evidence, or once its value is believed anyway."""
    ledger = view.graph.ledger
    undecided = (ledger.entries[each] for each in ledger.held if ledger.ruling(each) is None)
    waiting = (entry for entry in undecided if _still_matters(view, entry))
    return sorted(waiting, key=lambda entry: entry.order, reverse=True)


def _still_matters(view: View, entry: LogEntry) -> bool:
    if not isinstance(entry.body, Said):
        return any(map(view.statement, entry.body.targets))
    if (statement := view.statement(entry.id)) is None or not statement.holds:
        return False
    if repeats_forgotten(view.store, statement.standing.scope, entry.body):
        return False
    claims = map(view.graph.claim_of, view.graph.same_value(statement))
    is_believed = any(claim and claim.current and not claim.rivals for claim in claims)
    return not is_believed or bool(_displaced(view, statement))


def _displaced(view: View, statement: Statement) -> list[Claim]:
    """What approval would retire, since a person's word is newer than any evidence."""
    approved = replace(statement, approved_at=float("inf"))
    active = (claim for claim in view.graph.claims_beside(statement) if claim.current)
    return [claim for claim in active if replaces(approved, claim.best)]


def _item(view: View, entry: LogEntry) -> Item:
    body = entry.body
    assert isinstance(body, Said | Tidying)
    if isinstance(body, Said):
        about = [view.graph.statements[entry.id]]
        lines = _describe(view, about[0])
    else:
        about = [statement for statement in map(view.statement, body.targets) if statement]
        lines = _describe_tidying(view, body)
    reason = body.reason if isinstance(body, Said) else reason_of(view, body)
    return Item(
        id=as_id(PROPOSAL, entry.id),
        kind="proposal",
        status="proposed",
        reasons=[str(body.held)],
        time=entry.time,
        project=project_name(view.store, about[0].standing.scope.project),
        content="\n".join([*lines, *([f"Reason: {reason}"] if reason else [])]),
    )


def _describe(view: View, statement: Statement) -> list[str]:
    said = statement.said
    assert said.words is not None
    return [
        f"{said.operation} {said.words.sentence(said.kind)}",
        *(
            f"Replaces {claim.words.value} ({claim.id}, {claim.trust})"
            for claim in _displaced(view, statement)[:MOST_REPLACED]
        ),
        *(quote.line() for quote in quote_records(view.store, statement)),
    ]


def _describe_tidying(view: View, tidying: Tidying) -> list[str]:
    survivor = [f"into {view.name_of(e)}" for e in tidying.entities[:1] if view.knows(e)]
    return [" ".join([tidying.operation, *survivor]), *subjects_of(view, tidying)]


def _pending(call: Call, limit: int) -> tuple[list[Item], int]:
    view = view_of(call, all_projects=True)
    waiting = waiting_proposals(view)
    return [_item(view, entry) for entry in waiting[:limit]], len(waiting)


def _decide(call: Call, decision: Decision) -> bool:
    """A decision can be changed by deciding again."""
    if not decision.id.startswith(PROPOSAL):
        return False
    view, entry_id = view_of(call, all_projects=True), as_id(ENTRY, decision.id)
    body = view.graph.ledger.entries[entry_id].body if entry_id in view.graph.ledger.held else None
    about = [entry_id] if isinstance(body, Said) else body.targets if body else ()
    if not any(map(view.statement, about)):
        raise SignetError(f"No proposal has id {decision.id!r}. `signet review list` shows them.")
    if decision.approve and _touches_protected(view, body, about):
        require_person(call, "approve a change to what is pinned or confirmed")
    decide(call, "approve" if decision.approve else "reject", [entry_id], decision.reason)
    return True


def _touches_protected(view: View, body: object, about: Sequence[str]) -> bool:
    statements = list(filter(None, map(view.statement, about)))
    if isinstance(body, Said):
        return any(claim.is_protected for claim in _displaced(view, statements[0]))
    return any(claim and claim.is_protected for claim in map(view.graph.claim_of, statements))


PROPOSALS = ReviewQueue("proposal", _pending, _decide)
