"""What waits for a person in the graph, and their decisions. Each decision is logged."""

from collections.abc import Iterable
from datetime import datetime
from typing import Literal

from signet_mcp import schema as args
from signet_mcp.core.intake import clean
from signet_mcp.core.lifecycle import require_person
from signet_mcp.core.operation import Call, operation
from signet_mcp.core.projects import project_name
from signet_mcp.core.visibility import in_scope
from signet_mcp.errors import SignetError
from signet_mcp.features.knowledge.citations import repeats_forgotten
from signet_mcp.features.knowledge.claims import Statement, tombstone
from signet_mcp.features.knowledge.hygiene import open_flags
from signet_mcp.features.knowledge.knowledge_base import KnowledgeBase
from signet_mcp.features.knowledge.log import (
    ENTRY,
    FLAG,
    ClaimDecision,
    Hygiene,
    LogEntry,
    Verdict,
    as_id,
)
from signet_mcp.features.knowledge.replies import Page, Paged
from signet_mcp.features.knowledge.view import View, view_of
from signet_mcp.schema import CLAIM, Record, Reply, Request, Timestamp
from signet_mcp.text import counted, one_line

MOST_SUBJECTS = 5


class ClaimRequest(Request):
    id: args.Name


class Confirmed(Reply):
    id: str
    retired: list[str]

    def text(self) -> str:
        retired = f", which retires {', '.join(self.retired)}" if self.retired else ""
        return f"Confirmed {self.id}{retired}"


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
    view = view_of(call, knowledge, all_projects=True)
    claim = view.claim(request.id)
    if claim.status in ("expired", "scheduled"):
        raise SignetError(f"{claim.id} is {claim.status}. Remember it again, with other dates.")
    standing = [other for other in view.graph.index.by_slot[claim.slot] if other.current]
    decide(call, knowledge, "approve", [claim.best.entry.id])
    current = {c.id for c in knowledge.graph().index.by_slot[claim.slot] if c.current}
    return Confirmed(id=claim.id, retired=sorted({other.id for other in standing} - current))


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


class ForgottenClaim(Record):
    id: str
    time: Timestamp
    project: str | None
    content: str | None  # For a person alone.

    def line(self) -> str:
        labels = f"forgotten {self.time:%Y-%m-%d}, {self.project or 'global'}"
        return f"{self.id} ({labels}) {one_line(self.content or '', 300)}".rstrip()


class ForgottenClaims(Page):
    claims: list[ForgottenClaim]

    def lines(self) -> list[str]:
        advice = ["`signet recover ID` brings one back."] * bool(self.claims)
        return [*(claim.line() for claim in self.claims), *advice]


@operation("knowledge_forgotten", "read", "operator")
def list_forgotten(call: Call, request: Paged, knowledge: KnowledgeBase) -> ForgottenClaims:
    """The latest first."""
    found = forgotten_statements(request.view(call, knowledge))
    latest_first = sorted(found.items(), key=lambda each: each[1], reverse=True)
    claims, page = request.page(latest_first, lambda each: forgotten_claim(call, *each))
    return ForgottenClaims(claims=claims, **page)


def forgotten_statements(view: View) -> dict[Statement, datetime]:
    """The first statement of each forgotten value whose evidence is still here, and when."""
    readable, found = in_scope(view.store.catalog, view.viewer), {}
    for statement in (each for each in view.graph.statements.values() if each.verdict == "forget"):
        if statement.life in ("live", "corrected") and readable[list(statement.rows)].all():
            kept = (s for s in view.graph.same_value(statement) if s.life in ("live", "corrected"))
            first = min(kept, key=lambda each: each.entry.order)
            found[first] = view.graph.ledger.about(statement.entry.id)[-1].time
    return found


def forgotten_claim(call: Call, statement: Statement, time: datetime) -> ForgottenClaim:
    words = statement.said.words
    return ForgottenClaim(
        id=as_id(CLAIM, statement.entry.id),
        time=time,
        project=project_name(call.store, statement.standing.scope.project),
        content=words.sentence(statement.said.kind) if words and call.caller.person else None,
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


@operation("attention_list", "read", "readonly", remote=True)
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


@operation("knowledge_hygiene_report", "read", "readonly", remote=True)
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
