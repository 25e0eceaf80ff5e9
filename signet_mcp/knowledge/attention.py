"""What in the graph needs tidying: the flags that are open, and what might deserve one."""

from typing import Literal

from signet_mcp.arguments import Timestamp
from signet_mcp.knowledge.citing import repeats_forgotten
from signet_mcp.knowledge.entries import LogEntry, Tidying
from signet_mcp.knowledge.hygiene import open_flags
from signet_mcp.knowledge.names import FLAG, as_id
from signet_mcp.knowledge.paging import Page, Paged
from signet_mcp.knowledge.view import View
from signet_mcp.operation import Call, Record, operation
from signet_mcp.text import one_line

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


@operation("attention_list", "read")
def list_attention(call: Call, request: AttentionRequest) -> Attention:
    view = request.view(call)
    flags, page = request.page(open_flags(view), lambda flag: flag_record(view, *flag))
    return Attention(flags=flags, **page)


def flag_record(view: View, entry: LogEntry, flag: Tidying) -> Flag:
    reason, subjects = reason_of(view, flag), subjects_of(view, flag)
    return Flag(id=as_id(FLAG, entry.id), time=entry.time, reason=reason, subjects=subjects)


def reason_of(view: View, tidying: Tidying) -> str | None:
    """A note may repeat what it is about, so it is shown only while all of that can be."""
    about = [statement for statement in map(view.statement, tidying.targets) if statement]
    scopes = {statement.standing.scope for statement in about}
    is_forgotten = any(repeats_forgotten(view.store, scope, tidying) for scope in scopes)
    return None if is_forgotten or len(about) < len(tidying.targets) else tidying.reason


def subjects_of(view: View, tidying: Tidying) -> list[str]:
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


@operation("knowledge_hygiene_report", "read")
def report_hygiene(call: Call, request: HygieneRequest) -> HygieneReport:
    findings, page = request.page(find_untidiness(request.view(call)), lambda finding: finding)
    return HygieneReport(findings=findings, **page)


def find_untidiness(view: View) -> list[Finding]:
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
