"""What waits for a person in the graph, and their decisions. Each decision is logged."""

from collections.abc import Iterable, Sequence
from dataclasses import replace
from typing import Literal

from signet_mcp import schema as args
from signet_mcp.core.feature import Decision, Item, ReviewQueue
from signet_mcp.core.intake import clean
from signet_mcp.core.lifecycle import require_person
from signet_mcp.core.operation import Call, operation
from signet_mcp.core.projects import project_name
from signet_mcp.core.visibility import in_scope
from signet_mcp.errors import SignetError
from signet_mcp.features.knowledge.citations import repeats_forgotten
from signet_mcp.features.knowledge.claims import Claim, Statement, replaces, tombstone
from signet_mcp.features.knowledge.hygiene import open_flags
from signet_mcp.features.knowledge.knowledge_base import KnowledgeBase
from signet_mcp.features.knowledge.log import (
    ENTRY,
    FLAG,
    PROPOSAL,
    ClaimDecision,
    Hygiene,
    LogEntry,
    Said,
    Verdict,
    as_id,
)
from signet_mcp.features.knowledge.replies import Page, Paged, quote_records
from signet_mcp.features.knowledge.view import View, view_of
from signet_mcp.schema import Record, Reply, Request, Timestamp
from signet_mcp.text import counted, one_line


class ClaimRequest(Request):
    id: args.Name


class Confirmed(Reply):
    id: str

    def text(self) -> str:
        return f"Confirmed {self.id}"


def decide(
    call: Call,
    knowledge: KnowledgeBase,
    verdict: Verdict,
    entry_ids: Iterable[str],
    reason: str | None = None,
) -> None:
    reason = clean(call.runtime, reason) if reason else None
    decision = ClaimDecision(operation=verdict, targets=tuple(sorted(entry_ids)), reason=reason)
    knowledge.write([knowledge.draft(call.caller.agent, decision)])


@operation("knowledge_confirm", "write", "person", "confirm a claim")
def confirm_claim(call: Call, request: ClaimRequest, knowledge: KnowledgeBase) -> Confirmed:
    """Also how a superseded or archived value becomes current again."""
    claim = view_of(call, knowledge, all_projects=True).claim(request.id)
    if claim.status in ("expired", "scheduled"):
        raise SignetError(f"{claim.id} is {claim.status}. Remember it again, with other dates.")
    decide(call, knowledge, "approve", [claim.best.entry.id])
    return Confirmed(id=claim.id)


def forget_claim(call: Call, knowledge: KnowledgeBase, claim_id: str, reason: str | None) -> None:
    """Its evidence stays, but the value cannot be derived again from that or any other."""
    claim = view_of(call, knowledge, all_projects=True).claim(claim_id)
    if claim.is_protected or claim.slot.scope.agent != call.caller.agent:
        require_person(call, "forget a claim that is pinned, confirmed or another agent's")
    decide(
        call, knowledge, "forget", (statement.entry.id for statement in claim.statements), reason
    )


def recover_claim(call: Call, knowledge: KnowledgeBase, claim_id: str, reason: str | None) -> None:
    """Lifts its tombstone. The claim itself returns only if its evidence is still there."""
    view = view_of(call, knowledge, all_projects=True)
    first = view.graph.statements.get(as_id(ENTRY, claim_id))
    readable = in_scope(call.store.catalog, view.viewer)
    statements = view.graph.same_value(first) if first and readable[list(first.rows)].all() else []
    if tombstone(statements) is None:
        raise SignetError(f"No forgotten claim has id {claim_id!r}. Check the id.")
    require_person(call, "recover a claim")
    is_lost = all(statement.life in ("forgotten", "gone") for statement in statements)
    decide(
        call, knowledge, "lift" if is_lost else "recover", (s.entry.id for s in statements), reason
    )


class Rebuilt(Reply):
    entries: int
    claims: int
    waiting: int  # Entries whose evidence is not in this store, or does not hold their quote.

    def text(self) -> str:
        waiting = f" {self.waiting:,} of them cite evidence that is not here." * bool(self.waiting)
        entries = counted(self.entries, "entry", "entries")
        return f"Replayed {entries} into {counted(self.claims, 'active claim')}.{waiting}"


@operation("knowledge_rebuild", "read", "operator")
def rebuild_graph(call: Call, request: Request, knowledge: KnowledgeBase) -> Rebuilt:
    knowledge.discard()
    graph = knowledge.graph()
    said = {each for entries in graph.ledger.citing.values() for each in entries}
    return Rebuilt(
        entries=len(graph.ledger.entries),
        claims=len(graph.index.active),
        waiting=len(said - graph.statements.keys()),
    )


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
    if entry.body.words and entry.body.words.is_rule:  # `signet rules` lists those.
        return False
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
    assert isinstance(body, Said | Hygiene)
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


def _describe_tidying(view: View, tidying: Hygiene) -> list[str]:
    survivor = [f"into {view.name_of(e)}" for e in tidying.entities[:1] if view.knows(e)]
    return [" ".join([tidying.operation, *survivor]), *subjects_of(view, tidying)]


def _pending(call: Call, knowledge: KnowledgeBase, limit: int) -> tuple[list[Item], int]:
    view = view_of(call, knowledge, all_projects=True)
    waiting = waiting_proposals(view)
    return [_item(view, entry) for entry in waiting[:limit]], len(waiting)


def _decide(call: Call, knowledge: KnowledgeBase, decision: Decision) -> bool:
    """A decision can be changed by deciding again."""
    if not decision.id.startswith(PROPOSAL):
        return False
    view, entry_id = view_of(call, knowledge, all_projects=True), as_id(ENTRY, decision.id)
    body = view.graph.ledger.entries[entry_id].body if entry_id in view.graph.ledger.held else None
    about = [entry_id] if isinstance(body, Said) else body.targets if body else ()
    if not any(map(view.statement, about)):
        raise SignetError(f"No proposal has id {decision.id!r}. `signet review list` shows them.")
    if decision.approve and _touches_protected(view, body, about):
        require_person(call, "approve a change to what is pinned or confirmed")
    decide(
        call, knowledge, "approve" if decision.approve else "reject", [entry_id], decision.reason
    )
    return True


def _touches_protected(view: View, body: object, about: Sequence[str]) -> bool:
    statements = list(filter(None, map(view.statement, about)))
    if isinstance(body, Said):
        return any(claim.is_protected for claim in _displaced(view, statements[0]))
    return any(claim and claim.is_protected for claim in map(view.graph.claim_of, statements))


def proposal_queue(knowledge: KnowledgeBase) -> ReviewQueue:
    return ReviewQueue(
        "proposal",
        pending=lambda call, limit: _pending(call, knowledge, limit),
        decide=lambda call, decision: _decide(call, knowledge, decision),
    )


MOST_SUBJECTS = 5


class AttentionRequest(Paged):
    """List the open flags. Spend each on one hygiene operation, or on decline_attention."""


class Flag(Record):
    id: str
    time: Timestamp
    reason: str | None
    subjects: list[str]

    def line(self) -> str:
        subjects = "".join(f"\n  {subject}" for subject in self.subjects)
        return f"{self.id} ({self.time:%Y-%m-%d}) {one_line(self.reason or '', 300)}{subjects}"


class Attention(Page):
    flags: list[Flag]

    def lines(self) -> list[str]:
        return [flag.line() for flag in self.flags]


@operation("attention_list", "read", "readonly")
def list_attention(call: Call, request: AttentionRequest, knowledge: KnowledgeBase) -> Attention:
    view = request.view(call, knowledge)
    flags, page = request.page(open_flags(view), lambda flag: flag_record(view, *flag))
    return Attention(flags=flags, **page)


def flag_record(view: View, entry: LogEntry, flag: Hygiene) -> Flag:
    reason, subjects = reason_of(view, flag), subjects_of(view, flag)
    return Flag(id=as_id(FLAG, entry.id), time=entry.time, reason=reason, subjects=subjects)


def reason_of(view: View, tidying: Hygiene) -> str | None:
    """A note may repeat what it is about, so it is shown only while all of that can be."""
    about = [statement for statement in map(view.statement, tidying.targets) if statement]
    scopes = {statement.standing.scope for statement in about}
    is_forgotten = any(repeats_forgotten(view.store, scope, tidying) for scope in scopes)
    return None if is_forgotten or len(about) < len(tidying.targets) else tidying.reason


def subjects_of(view: View, tidying: Hygiene) -> list[str]:
    saids = (statement.said for statement in map(view.statement, tidying.targets) if statement)
    sentences = sorted({said.words.sentence(said.kind) for said in saids if said.words})
    more = [f"and {len(sentences) - MOST_SUBJECTS} more"] * (len(sentences) > MOST_SUBJECTS)
    return [*(one_line(sentence, 200) for sentence in sentences[:MOST_SUBJECTS]), *more]


class HygieneRequest(Paged):
    """Find entities that may be duplicates, and claims that contradict each other."""


class Finding(Record):
    kind: Literal["duplicates", "contradiction"]
    entities: list[str]
    claims: list[str]

    def line(self) -> str:
        return f"{self.kind}: {' | '.join(self.claims or self.entities)}"


class HygieneReport(Page):
    findings: list[Finding]

    def lines(self) -> list[str]:
        return [finding.line() for finding in self.findings]


@operation("knowledge_hygiene_report", "read", "readonly")
def report_hygiene(call: Call, request: HygieneRequest, knowledge: KnowledgeBase) -> HygieneReport:
    findings, page = request.page(
        find_hygiene_issues(request.view(call, knowledge)), lambda finding: finding
    )
    return HygieneReport(findings=findings, **page)


def find_hygiene_issues(view: View) -> list[Finding]:
    """Duplicates are names that differ only in word order, inflection or words such as "the"."""
    findings, index = [], view.graph.index
    for namesakes in (each for stems, each in index.namesakes.items() if stems and len(each) > 1):
        standing = [e for e in namesakes if any(c.current for c in view.touching([e]))]
        if len(standing) > 1:
            names = sorted(map(view.name_of, standing))
            findings.append(Finding(kind="duplicates", entities=names, claims=[]))
    for slot in {claim.slot for claim in view.visible(index.contested)}:
        sides = [
            f"{c.sentence} ({c.id}, {c.earned_trust})" for c in index.by_slot[slot] if c.rivals
        ]
        entities = [view.name_of(slot.entity)]
        findings.append(
            Finding(kind="contradiction", entities=entities, claims=sides[:MOST_SUBJECTS])
        )
    return sorted(findings, key=lambda finding: (finding.kind, finding.entities, finding.claims))
