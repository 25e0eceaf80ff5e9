"""The gate's rules for operations that tidy. They quote nothing, so each must spend a flag."""

from typing import Any

from signet_mcp.features.knowledge.citations import (
    OperationBatch,
    OperationOutcome,
    admitted,
    asked_hold,
)
from signet_mcp.features.knowledge.claims import Claim
from signet_mcp.features.knowledge.log import (
    ENTRY,
    FLAG,
    PROPOSAL,
    Hygiene,
    LogEntry,
    Scope,
    as_id,
    plain_name,
    plain_value,
)
from signet_mcp.features.knowledge.operations import GraphOperation, Payload, Refusal
from signet_mcp.features.knowledge.view import View

MOST_OPEN_FLAGS = 100


def plan_hygiene(batch: OperationBatch, operation: GraphOperation) -> OperationOutcome:
    if operation.reason:
        admitted(batch.runtime, Scope(batch.author.agent, None, False), [operation.reason])
    if operation.operation == "flag":
        return _plan_flag(batch, operation)
    flag_id, flag = _unspent_flag(batch, operation.provenance)
    change = {"targets": flag.targets}
    if operation.operation != "decline_attention":
        change = _change(batch, operation, flag)
    return _plan_change(batch, _body(batch, operation, flag=flag_id, **change))


def open_flags(view: View) -> list[tuple[LogEntry, Hygiene]]:
    """The attention queue, oldest first. A flag leaves it when its subject is gone."""
    entries = (view.graph.ledger.entries[each] for each in view.graph.ledger.open_flags)
    return [
        (entry, entry.body)
        for entry in sorted(entries, key=lambda entry: entry.order)
        if isinstance(entry.body, Hygiene)
        and entry.agent == view.viewer.agent
        and any(map(view.statement, entry.body.targets))
    ]


def _body(batch: OperationBatch, operation: GraphOperation, **fields: object) -> Hygiene:
    common = {"operation": operation.operation, "by": batch.author.name, "reason": operation.reason}
    return Hygiene.model_validate(common | fields)


def _plan_flag(batch: OperationBatch, operation: GraphOperation) -> OperationOutcome:
    targets, waiting = _targets(_subject(batch, operation)), open_flags(batch.view)
    waiting += [
        (e, e.body) for e in batch.entries if isinstance(e.body, Hygiene) and not e.body.flag
    ]
    spent = _spent(batch)
    waiting = [(entry, flag) for entry, flag in waiting if entry.id not in spent]
    if twin := next((entry for entry, flag in waiting if flag.targets == targets), None):
        return OperationOutcome(operation="flag", result="unchanged", id=as_id(FLAG, twin.id))
    if len(waiting) >= MOST_OPEN_FLAGS:
        raise Refusal("invalid", f"{MOST_OPEN_FLAGS} flags are open. Spend or decline some first.")
    batch.entries.append(entry := batch.draft(_body(batch, operation, targets=targets)))
    return OperationOutcome(operation="flag", result="applied", id=as_id(FLAG, entry.id))


def _spent(batch: OperationBatch) -> set[str | None]:
    return {entry.body.flag for entry in batch.entries if isinstance(entry.body, Hygiene)}


def _unspent_flag(batch: OperationBatch, provenance: str | None) -> tuple[str, Hygiene]:
    named = (provenance or "").removeprefix("attention:")
    earlier = {f"${index}": outcome.id for index, outcome in enumerate(batch.outcomes)}
    flag_id = as_id(ENTRY, earlier.get(named, named))
    for entry in [*(entry for entry, _ in open_flags(batch.view)), *batch.entries]:
        is_open = entry.id == flag_id and flag_id not in _spent(batch)
        if is_open and isinstance(entry.body, Hygiene) and entry.body.operation == "flag":
            return flag_id, entry.body
    raise Refusal(
        "invalid",
        "It needs an unspent flag. Put a `flag` before it and set `provenance` to "
        "attention:$<its index>, or use an id from attention_list.",
    )


def _change(batch: OperationBatch, operation: GraphOperation, flag: Hygiene) -> dict[str, Any]:
    flagged = set(flag.targets)
    claims = [c for c in _subject(batch, operation) if not flagged.isdisjoint(_targets([c]))]
    change: dict[str, Any] = {}
    if operation.operation == "merge_entities":
        survivor = min(_entities(batch.view, operation.payload.entity or ""))
        others = {
            each for name in operation.payload.aliases for each in _entities(batch.view, name)
        }
        others.discard(survivor)
        claims = [claim for claim in claims if not others.isdisjoint(claim.slot[1:])]
        scopes = sorted({claim.slot.scope for claim in claims}, key=str)
        change = {"entities": (survivor, *sorted(others)), "scopes": scopes}
    if not claims:
        raise Refusal("invalid", "Its flag is about something else. Flag what it changes.")
    # A merge puts values in each other's slots, so it can retire the survivor's too.
    at_stake = _subject(batch, operation) if change else claims
    is_protected = any(claim.is_protected for claim in at_stake)
    held = "protected" if is_protected else asked_hold(operation)
    return change | {"targets": _targets(claims), "held": held}


def _plan_change(batch: OperationBatch, body: Hygiene) -> OperationOutcome:
    """What a person has been asked once is not asked again, but its flag is spent."""
    verb, ledger = body.operation, batch.graph.ledger
    for old in ledger.about(body.targets[0]):
        is_same = isinstance(old.body, Hygiene) and old.body.entities == body.entities
        if is_same and old.body.operation == verb and not ledger.is_in_force(old.id):
            declined = Hygiene(operation="decline_attention", by=body.by, flag=body.flag)
            batch.entries.append(batch.draft(declined))
            result = "rejected" if ledger.ruling(old.id) else "unchanged"
            return OperationOutcome(operation=verb, result=result, id=as_id(PROPOSAL, old.id))
    batch.entries.append(entry := batch.draft(body))
    if body.held:
        proposal = as_id(PROPOSAL, entry.id)
        return OperationOutcome(operation=verb, result="proposed", id=proposal, held=body.held)
    return OperationOutcome(operation=verb, result="applied", id=entry.id)


def _entities(view: View, name: str) -> set[str]:
    if entities := view.entities_named(name):
        return entities
    raise Refusal("invalid", f"There is no entity {name!r}. knowledge_tree lists them.")


def _subject(batch: OperationBatch, operation: GraphOperation) -> list[Claim]:
    """The agent's own claims that a payload names."""
    payload, view = operation.payload, batch.view
    named = {e for name in (payload.entity or "", *payload.aliases) for e in _entities(view, name)}
    others = _entities(view, payload.to) if payload.to else None
    claims = [
        claim
        for claim in view.touching(named)
        if claim.status != "archived"
        and _fits(claim, payload)
        and (others is None or claim.slot.key in others)
    ]
    if not claims:
        raise Refusal("invalid", "Nothing in the graph matches its payload. Check the names.")
    if own := [claim for claim in claims if claim.slot.scope.agent == batch.author.agent]:
        return own
    raise Refusal("scope_mismatch", "It names another agent's claims. Leave them as they are.")


def _fits(claim: Claim, payload: Payload) -> bool:
    words, group = claim.words, payload.group or ("" if payload.claim else None)
    return (
        words.is_under(payload.aspect, group, payload.claim)
        and (not payload.value or plain_value(payload.value) == plain_value(words.value))
        and (not payload.type or plain_name(payload.type) == plain_name(words.value))
    )


def _targets(claims: list[Claim]) -> tuple[str, ...]:
    return tuple(sorted(statement.entry.id for claim in claims for statement in claim.statements))
