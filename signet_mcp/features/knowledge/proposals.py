"""Operations that wait for a person: what each would change, and the decision on it."""

import time
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace

from signet_mcp.core.feature import Decision, Item, Line, ReviewQueue
from signet_mcp.core.lifecycle import require_person
from signet_mcp.core.operation import Call
from signet_mcp.core.projects import project_label
from signet_mcp.errors import SignetError
from signet_mcp.features.knowledge.citations import repeats_forgotten
from signet_mcp.features.knowledge.claims import (
    Claim,
    Slot,
    Statement,
    replaces,
    resolve,
)
from signet_mcp.features.knowledge.knowledge_base import KnowledgeBase
from signet_mcp.features.knowledge.log import (
    ENTRY,
    PROPOSAL,
    Hygiene,
    LogEntry,
    Said,
    as_id,
)
from signet_mcp.features.knowledge.replies import quote_records
from signet_mcp.features.knowledge.review import MOST_SUBJECTS, decide, reason_of, subjects_of
from signet_mcp.features.knowledge.view import View, view_of

MOST_REPLACED = 5


def waiting_proposals(view: View) -> list[LogEntry]:
    """Newest first. One lapses with its evidence, or once its value is believed anyway."""
    ledger = view.graph.ledger
    undecided = (ledger.entries[each] for each in ledger.held if ledger.ruling(each) is None)
    waiting = (entry for entry in undecided if _still_matters(view, entry))
    return sorted(waiting, key=lambda entry: entry.order, reverse=True)


def _rejected_proposals(view: View) -> list[LogEntry]:
    ledger = view.graph.ledger
    rejected = (ledger.entries[each] for each in ledger.held if _was_rejected(view, each))
    shown = (entry for entry in rejected if _still_matters(view, entry))
    return sorted(shown, key=lambda entry: entry.order, reverse=True)


def _was_rejected(view: View, entry_id: str) -> bool:
    ruling = view.graph.ledger.ruling(entry_id)
    return ruling is not None and ruling.body.operation == "reject"


def _still_matters(view: View, entry: LogEntry) -> bool:
    if not isinstance(entry.body, Said):
        return any(map(view.statement, entry.body.targets))
    if entry.body.words and entry.body.words.is_rule:  # `signet rules` lists those.
        return False
    if (statement := view.statement(entry.id)) is None or not statement.holds:
        return False
    if repeats_forgotten(view.store, statement.standing.scope, entry.body):
        return False
    if any(each.verdict == "forget" for each in view.graph.same_value(statement)):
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
    assert isinstance(body, Said | Hygiene)
    if isinstance(body, Said):
        about = [view.graph.statements[entry.id]]
        lines = _describe(view, about[0])
    else:
        about = [statement for statement in map(view.statement, body.targets) if statement]
        lines = _describe_tidying(view, body)
    reason = body.reason if isinstance(body, Said) else reason_of(view, body)
    lines += [Line(label="Reason:", text=reason)] if reason else []
    return Item(
        id=as_id(PROPOSAL, entry.id),
        kind="proposal",
        status="rejected" if _was_rejected(view, entry.id) else "proposed",
        reasons=[str(body.held)],
        time=entry.time,
        project=project_label(view.store, about[0].standing.scope.project),
        content="\n".join(each.line() for each in lines),
        lines=lines,
    )


def _describe(view: View, statement: Statement) -> list[Line]:
    said = statement.said
    assert said.words is not None
    return [
        Line(label=said.operation, text=said.words.sentence(said.kind)),
        *(
            Line(label="Replaces", text=claim.words.value, id=claim.id, notes=claim.trust)
            for claim in _displaced(view, statement)[:MOST_REPLACED]
        ),
        *(quote.parts() for quote in quote_records(view.store, statement)),
    ]


def _describe_tidying(view: View, tidying: Hygiene) -> list[Line]:
    survivor = [f"into {view.name_of(e)}" for e in tidying.entities[:1] if view.knows(e)]
    saids = (statement.said for statement in map(view.statement, tidying.targets) if statement)
    names = sorted({said.words.entity for said in saids if said.words})[:MOST_SUBJECTS]
    return [
        Line(label=tidying.operation, text=" ".join([", ".join(names), *survivor])),
        *(Line(text=subject) for subject in subjects_of(view, tidying)),
        *(
            Line(label="Retires", text=claim.sentence, id=claim.id, notes=claim.trust)
            for claim in _retired_by_merge(view, tidying)[:MOST_REPLACED]
        ),
    ]


def _retired_by_merge(view: View, merge: Hygiene) -> list[Claim]:
    """A merge puts values in each other's slots, where the newer supersedes the older."""
    scopes, slots = set(map(view.graph.home, merge.scopes)), defaultdict[Slot, list[Claim]](list)
    for claim in view.touching(merge.entities):
        if claim.slot.scope in scopes and claim.slot.entity in merge.entities:
            slots[claim.slot._replace(entity=merge.entities[0])].append(claim)
    retired = []
    for slot, claims in slots.items():
        said = {each for claim in claims for each in view.graph.said_in(claim.slot)}
        kept = {c.best.said.address.value for c in resolve(slot, said, time.time()) if c.current}
        retired += [c for c in claims if c.current and c.best.said.address.value not in kept]
    return retired


def _listed(
    call: Call, knowledge: KnowledgeBase, limit: int, rejected: bool
) -> tuple[list[Item], int]:
    view = view_of(call, knowledge, all_projects=True)
    entries = _rejected_proposals(view) if rejected else waiting_proposals(view)
    return [_item(view, entry) for entry in entries[:limit]], len(entries)


def _decide(call: Call, knowledge: KnowledgeBase, decision: Decision, overrule: bool) -> bool:
    if not decision.id.startswith(PROPOSAL):
        return False
    view, entry_id = view_of(call, knowledge, all_projects=True), as_id(ENTRY, decision.id)
    body = view.graph.ledger.entries[entry_id].body if entry_id in view.graph.ledger.held else None
    about = [entry_id] if isinstance(body, Said) else body.targets if body else ()
    if not any(map(view.statement, about)):
        raise SignetError(f"No proposal has id {decision.id!r}. `signet review list` shows them.")
    if decision.approve:
        _require_approvable(view, entry_id, overrule)
    if decision.approve and _touches_protected(view, body, about):
        require_person(call, "approve a change to what is pinned or confirmed")
    decide(
        call, knowledge, "approve" if decision.approve else "reject", [entry_id], decision.reason
    )
    return True


def _require_approvable(view: View, entry_id: str, overrule: bool) -> None:
    """Whoever approves may be looking at a list that is out of date."""
    proposal, statement = as_id(PROPOSAL, entry_id), view.graph.statements.get(entry_id)
    if _was_rejected(view, entry_id) and not overrule:
        raise SignetError(
            f"{proposal} was rejected, and stays so. To change that decision, run "
            f"`signet review approve --overrule {proposal}`."
        )
    if statement and any(each.verdict == "forget" for each in view.graph.same_value(statement)):
        raise SignetError(f"The value of {proposal} was forgotten since. Recover its claim first.")
    if statement and statement.is_pending and statement.life == "corrected":
        raise SignetError(
            f"{proposal} has lapsed: the memory behind it was corrected. "
            "`signet review list` shows what waits."
        )


def _touches_protected(view: View, body: object, about: Sequence[str]) -> bool:
    statements = list(filter(None, map(view.statement, about)))
    if isinstance(body, Said):
        return any(claim.is_protected for claim in _displaced(view, statements[0]))
    return any(claim and claim.is_protected for claim in map(view.graph.claim_of, statements))


def proposal_queue(
    knowledge: KnowledgeBase, *, rejected: bool = False, overrule: bool = False
) -> ReviewQueue:
    return ReviewQueue(
        "proposal",
        pending=lambda call, limit: _listed(call, knowledge, limit, rejected),
        decide=lambda call, decision: _decide(call, knowledge, decision, overrule),
    )
