"""The gate's rules for operations that say something."""

import time
from collections.abc import Sequence

from signet_mcp.features.knowledge.citations import (
    OperationBatch,
    OperationOutcome,
    Proof,
    Sources,
    admitted,
    asked_hold,
)
from signet_mcp.features.knowledge.claims import (
    Slot,
    Statement,
    replaces,
    resolve,
    standing_of,
    tombstone,
)
from signet_mcp.features.knowledge.log import (
    KINDS,
    PROPOSAL,
    RULE_LEARNER,
    Hold,
    Kind,
    Said,
    Scope,
    Standing,
    Words,
    as_id,
    entity_id,
    plain_name,
)
from signet_mcp.features.knowledge.operations import GraphOperation, Payload, Refusal
from signet_mcp.features.knowledge.support import rewords, supports
from signet_mcp.language.instructions import is_momentary
from signet_mcp.language.permissions import permits
from signet_mcp.schema import CLAIM


def plan_content(
    batch: OperationBatch, sources: Sources, operation: GraphOperation
) -> OperationOutcome:
    if not operation.evidence:
        raise Refusal("invalid", "It cites nothing. Add `evidence`: a source_ref and a quote.")
    kind = KINDS[operation.operation]
    proofs = list({proof.quote: proof for proof in map(sources.prove, operation.evidence)}.values())
    scope, words = _standing(batch, proofs).scope, _words(operation.payload, kind)
    aside = [operation.reason or "", operation.payload.old_value or ""]
    admitted(batch.runtime, scope, aside, words)
    if words.is_rule:
        return _plan_rule(batch, operation, words, proofs)
    bearing = [proof for proof in proofs if proof.bears_out(words, kind)]
    together = ". ".join(proof.quote.text for proof in proofs)
    is_supported = bearing or (len(proofs) > 1 and supports(together, words, kind))
    hold = asked_hold(operation) if is_supported else "unsupported"
    grounds = _grounds(batch, proofs, bearing)
    if kind != "entity":
        words = words.model_copy(update={"entity": _usual_name(batch, scope, words.entity)})
    outcomes = [_plan(batch, _said(batch, operation, words, each, hold)) for each in grounds]
    return next((each for each in outcomes if each.result == "applied"), outcomes[0])


def _plan_rule(
    batch: OperationBatch, operation: GraphOperation, words: Words, proofs: list[Proof]
) -> OperationOutcome:
    """A rule may be reworded, since its quotes are always shown. They stand or fall together."""
    if batch.author.name != RULE_LEARNER:
        words = words.model_copy(update={"corrected": ()})
    quotes = [proof.quote.text for proof in proofs]
    hold = asked_hold(operation) if rewords(words.value, quotes) else "unsupported"
    if batch.author.name != RULE_LEARNER and all(map(is_momentary, quotes)):
        hold = hold or "low_confidence"
    if any(map(permits, (words.value, *quotes))) and _standing(batch, proofs).trust != "confirmed":
        hold = "review_required"
    return _plan(batch, _said(batch, operation, words, proofs, hold))


def _words(payload: Payload, kind: Kind) -> Words:
    def line(text: str | None) -> str:
        return " ".join((text or "").split())

    if kind == "link" and plain_name(line(payload.entity)) == plain_name(line(payload.to)):
        raise Refusal("invalid", "It links an entity to itself. Name another as `to`.")
    return Words(
        entity=line(payload.entity),
        aspect=line(payload.aspect),
        group=line(payload.holder or payload.group),
        claim=line(payload.stance or payload.claim),
        value=line(payload.value or payload.type or "unknown"),
        to=line(payload.to),
        aliases=tuple(map(line, payload.aliases)),
        triggers=tuple(map(line, payload.triggers)),
        corrected=tuple(map(line, payload.corrected)),
    )


def _usual_name(batch: OperationBatch, scope: Scope, name: str) -> str:
    """An alias stands for its entity, unless it is hearsay or names an entity of its own."""
    index, named, home = batch.graph.index, entity_id(name), batch.graph.home(scope)
    if any(claim.slot.scope == home for claim in index.by_entity.get(named, ())):
        return name
    bearers = [
        claim.words.entity
        for claim in index.by_name.get(named, ())
        if claim.slot.scope == home and claim.current and claim.earned_trust != "unverified"
    ]
    return min(bearers, default=name)


def _standing(batch: OperationBatch, proofs: Sequence[Proof]) -> Standing:
    standing = standing_of(batch.runtime.store.catalog, [proof.source for proof in proofs])
    if standing is None:
        raise Refusal("scope_mismatch", "It cites several projects or agents. Cite only one.")
    return standing


def _grounds(batch: OperationBatch, proofs: list[Proof], bearing: list[Proof]) -> list[list[Proof]]:
    """Each quote that bears the value out is a ground by itself, with its own time and trust, so
    an irrelevant one lends neither. Quotes from different scopes stand or fall together."""
    scope = _standing(batch, proofs).scope
    if bearing and all(_standing(batch, [proof]).scope == scope for proof in bearing):
        return [[proof] for proof in bearing]
    return [proofs]


def _said(
    batch: OperationBatch,
    operation: GraphOperation,
    words: Words,
    proofs: list[Proof],
    hold: Hold | None,
) -> Statement:
    payload, catalog = operation.payload, batch.runtime.store.catalog
    rows = [proof.source.number for proof in proofs]
    said = Said.model_validate(
        {
            "operation": operation.operation,
            "by": batch.author.name,
            "address": words.address(KINDS[operation.operation], payload.old_value),
            "standing": _standing(batch, proofs),
            "quotes": [proof.quote for proof in proofs],
            "words": words,
            "valid_from": payload.valid_from or catalog.moment("valid_from", rows[0]),
            "valid_until": payload.valid_until or catalog.moment("valid_until", rows[0]),
            "held": hold,
            "reason": operation.reason,
        }
    )
    statement = Statement(batch.draft(said), said, said.standing, rows)
    statement.follow_evidence(catalog)
    return statement


def _plan(batch: OperationBatch, new: Statement) -> OperationOutcome:
    batch.graph.recognise(new.entry)
    slot, verb = batch.graph.slot_for(new.said, new.standing.scope), new.said.operation
    _require_unforgotten(batch, slot, new)
    if new.said.held is None and _overrules_a_person(batch, slot, new):
        new.said = new.said.model_copy(update={"held": "protected"})
        new.entry = new.entry.with_body(new.said)
    earlier = _same_value(batch, slot, new)
    twin = next((old for old in earlier if _repeats(new, old)), None)
    if twin is None:
        batch.entries.append(new.entry)
        batch.statements[slot].append(new)
    if (own := twin or new).is_accepted:
        first = min((s for s in (own, *earlier) if s.is_accepted), key=lambda s: s.entry.order)
        result = "unchanged" if twin else "applied"
        return OperationOutcome(operation=verb, result=result, id=as_id(CLAIM, first.entry.id))
    return OperationOutcome(
        operation=verb,
        result="rejected" if own.rejected else "unchanged" if twin else "proposed",
        id=as_id(PROPOSAL, own.entry.id),
        held=own.said.held,
    )


def _same_value(batch: OperationBatch, slot: Slot, new: Statement) -> list[Statement]:
    return [s for s in batch.said_in(slot) if s.said.address.value == new.said.address.value]


def _repeats(new: Statement, old: Statement) -> bool:
    """A person is asked about a value once, whatever is cited for it."""
    is_same_source = set(new.rows) == set(old.rows)
    if old.rejected:
        return is_same_source or new.is_pending
    if new.said.words and old.said.words and new.said.words.is_rule:
        # Each saying of a rule counts, and so does a better reading of what it corrected.
        is_same_source &= set(new.said.words.triggers) <= set(old.said.words.triggers)
        is_same_source &= new.said.words.corrected in ((), old.said.words.corrected)
        return is_same_source and (new.is_pending or not old.is_pending)
    if old.is_pending:
        return new.is_pending and old.is_readable
    return is_same_source and (new.is_pending or new.said.operation == old.said.operation)


def _require_unforgotten(batch: OperationBatch, slot: Slot, new: Statement) -> None:
    """What was forgotten globally is forgotten in every project, and privacy is no way round."""
    agent, project, _ = slot.scope
    for scope in {Scope(agent, p, private) for p in (project, None) for private in (False, True)}:
        mark = tombstone(_same_value(batch, batch.graph.slot_for(new.said, scope), new))
        if mark and not _is_saved_anew(new, mark):
            lift = f"signet recover {as_id(CLAIM, mark.entry.id)}"
            raise Refusal("tombstoned", f"That claim was forgotten. A person can run `{lift}`.")


def _is_saved_anew(new: Statement, mark: Statement) -> bool:
    """A person may say again what went with its evidence."""
    is_later = new.standing.recorded_at > mark.entry.time.timestamp()
    return new.trust == "confirmed" and is_later and mark.verdict != "forget"


def _overrules_a_person(batch: OperationBatch, slot: Slot, new: Statement) -> bool:
    if new.trust == "confirmed":
        return False
    statements = batch.said_in(slot)
    if not any(statement.is_protected for statement in statements):
        return False
    claims = resolve(slot, statements, time.time())
    return any(claim.is_protected and replaces(new, claim.current[0]) for claim in claims)
