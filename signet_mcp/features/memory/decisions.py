"""Looking back, for a person: what can still be recovered, and what was decided."""

from collections.abc import Iterator
from datetime import datetime
from typing import NamedTuple

from signet_mcp import schema as args
from signet_mcp.core.lifecycle import earlier_versions
from signet_mcp.core.operation import Call, operation
from signet_mcp.core.projects import project_label
from signet_mcp.core.visibility import (
    deliverable_note,
    deliverable_text,
    forgotten_text,
    in_scope,
    visible_rows,
)
from signet_mcp.features.knowledge.claims import Statement
from signet_mcp.features.knowledge.knowledge_base import KnowledgeBase
from signet_mcp.features.knowledge.log import ClaimDecision, Hygiene, LogEntry, as_id
from signet_mcp.features.knowledge.review import forgotten_claim, forgotten_statements, subjects_of
from signet_mcp.features.knowledge.view import View, view_of
from signet_mcp.features.memory.browse import ROW_CHARACTERS, PageRequest
from signet_mcp.features.memory.forget import RECOVERABLE_FOR
from signet_mcp.schema import CLAIM, Record, Reply
from signet_mcp.text import one_line
from signet_store.forgetting import forgotten_rows
from signet_store.history import Event
from signet_store.sessions import Captures

DECIDING_EVENTS = ("approved", "rejected", "forgotten", "recovered", "superseded", "modified")
_PAST = {"approve": "approved", "reject": "rejected", "forget": "forgotten"}


class Recoverable(Record):
    id: str
    kind: str  # A row's, or "session", "claim" or "rule".
    content: str
    project: str | None
    forgotten_at: args.Timestamp
    recoverable_until: args.Timestamp | None = None  # A claim's lasts as long as its evidence.
    session_key: str | None = None
    turns: int = 0
    earlier_versions: int = 0


class Recoverables(Reply):
    rows: list[Recoverable]
    total: int

    def text(self) -> str:
        return "\n".join(f"{row.id} {row.content}" for row in self.rows)


class Forgetting(NamedTuple):
    """The rows that one recovery brings back."""

    time: datetime
    numbers: list[int]
    is_session: bool


class ForgottenRequest(PageRequest):
    with_claims: bool = False


@operation("forgotten_list", "read", "person", "see what was forgotten")
def list_forgotten(call: Call, request: ForgottenRequest, knowledge: KnowledgeBase) -> Recoverables:
    """The latest first. Only a person sees forgotten text, so as to choose what to recover."""
    view = view_of(call, knowledge, all_projects=True)
    claims = forgotten_statements(view) if request.with_claims else {}
    found: list[tuple[datetime, Forgetting | Statement]]
    found = [(each.time, each) for each in _forgettings(view)]
    found += [(time, statement) for statement, time in claims.items()]
    found.sort(key=lambda each: each[0], reverse=True)
    rows = [
        _row(call, each) if isinstance(each, Forgetting) else _claim(call, each, time)
        for time, each in found[request.offset : request.offset + request.limit]
    ]
    return Recoverables(rows=rows, total=len(found))


def _forgettings(view: View) -> Iterator[Forgetting]:
    catalog = view.store.catalog
    known = in_scope(catalog, view.viewer)
    decided = Captures(view.store.database).decided_conversations()
    whole = {each.id for each in decided if each.state == "forgotten"}
    sessions: dict[str, Forgetting] = {}
    for number, time in (row for row in forgotten_rows(view.store.database) if known[row[0]]):
        conversation = (catalog.label("session", number) or "").partition("/")[0]
        if conversation in whole:
            sessions.setdefault(conversation, Forgetting(time, [], True)).numbers.append(number)
        else:
            yield Forgetting(time, [number], False)
    yield from sessions.values()


def _row(call: Call, forgetting: Forgetting) -> Recoverable:
    store, numbers = call.store, sorted(forgetting.numbers)
    typed = (number for number in numbers if store.catalog.label("origin", number) == "user")
    [row] = store.evidence.fetch([next(typed, numbers[0])])
    earlier = [] if forgetting.is_session else earlier_versions(store, [row])
    return Recoverable(
        id=row.id,
        kind="session" if forgetting.is_session else row.kind,
        content=one_line(forgotten_text(call, row), ROW_CHARACTERS),
        project=project_label(store, row.project),
        forgotten_at=forgetting.time,
        recoverable_until=forgetting.time + RECOVERABLE_FOR,
        session_key=row.session_key if forgetting.is_session else None,
        turns=len(numbers) * forgetting.is_session,
        earlier_versions=sum(each.forgotten_at == row.forgotten_at for each in earlier),
    )


def _claim(call: Call, statement: Statement, time: datetime) -> Recoverable:
    claim, words = forgotten_claim(call, statement, time), statement.said.words
    is_rule = words is not None and words.is_rule
    return Recoverable(
        id=claim.id,
        kind="rule" if is_rule else "claim",
        content=words.value if words and is_rule else claim.content or "",
        project=project_label(call.store, statement.standing.scope.project),
        forgotten_at=time,
    )


class Decision(Record):
    time: args.Timestamp
    verdict: str
    kind: str  # A row's, or "session", "claim", "rule" or "proposal".
    id: str | None  # With `content`, only while it may be shown.
    content: str | None
    reason: str | None = None


class Decisions(Reply):
    decisions: list[Decision]
    total: int

    def text(self) -> str:
        return "\n".join(f"{d.verdict} {d.kind} {d.content or ''}" for d in self.decisions)


@operation("decision_list", "read", "person", "see past decisions")
def list_decisions(call: Call, request: PageRequest, knowledge: KnowledgeBase) -> Decisions:
    """A person's changes to rows, and anyone's verdicts in the graph. The latest first."""
    view = view_of(call, knowledge, all_projects=True)
    known = in_scope(call.store.catalog, view.viewer)
    found: list[tuple[datetime, LogEntry | tuple[Event, int, int]]]
    events = call.store.history.acts_of(call.caller.actor, DECIDING_EVENTS)
    found = [(act[0].happened_at, act) for act in events if known[act[1]]]
    found += [
        (entry.time, entry)
        for entry in view.graph.ledger.entries.values()
        if isinstance(entry.body, ClaimDecision) and entry.agent == call.caller.agent
    ]
    found.sort(key=lambda each: each[0], reverse=True)
    decisions = [
        _verdict(view, each) if isinstance(each, LogEntry) else _change(view, *each)
        for _, each in found[request.offset : request.offset + request.limit]
    ]
    return Decisions(decisions=decisions, total=len(found))


def _change(view: View, event: Event, number: int, rows: int) -> Decision:
    store = view.store
    [row] = store.evidence.fetch([number])
    is_shown = visible_rows(store.catalog, view.viewer, ("active", "superseded"))[number]
    return Decision(
        time=event.happened_at,
        verdict=event.event,
        kind="session" if row.kind == "turn" and rows > 1 else row.kind,
        id=row.id if is_shown else None,
        content=one_line(deliverable_text(store, row), ROW_CHARACTERS) if is_shown else None,
        reason=deliverable_note(store, row, event.reason) if is_shown else None,
    )


def _verdict(view: View, entry: LogEntry) -> Decision:
    assert isinstance(entry.body, ClaimDecision)
    verdict = _PAST.get(entry.body.operation, "recovered")
    decision = Decision(time=entry.time, verdict=verdict, kind="claim", id=None, content=None)
    target = view.graph.ledger.entries.get(next(iter(entry.body.targets), ""))
    if target and isinstance(target.body, Hygiene):
        change = target.body.operation.replace("_", " ").capitalize()
        subjects = "; ".join(subjects_of(view, target.body))
        decision.kind, decision.content = "proposal", f"{change}: {subjects}" if subjects else None
    elif target and (statement := view.statement(target.id)) and (words := statement.said.words):
        if words.is_rule:
            decision.kind, decision.content = "rule", words.value
        else:
            decision.kind = "proposal" if statement.said.held else "claim"
            decision.content = words.sentence(statement.said.kind)
        decision.id = as_id(CLAIM, target.id) if words.is_rule or view.find(target.id) else None
    return decision
