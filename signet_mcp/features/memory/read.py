"""Reading one row whole, listing rows, and the history of one."""

import json

import numpy as np
from pydantic import Field
from pydantic.json_schema import SkipJsonSchema

from signet_mcp import schema as args
from signet_mcp.core.lifecycle import earlier_versions, successor_of, versions_of
from signet_mcp.core.operation import Call, operation
from signet_mcp.core.summary import (
    Summary,
    count_accesses,
    current_importance,
    excerpt_length,
    footnotes,
    summarise,
)
from signet_mcp.core.visibility import (
    Filters,
    deliverable_note,
    deliverable_text,
    find_in_scope,
    find_visible,
    in_scope,
    viewer_of,
    visible_rows,
)
from signet_mcp.errors import SignetError
from signet_mcp.features.knowledge.browse import ExplainRequest, explain_claim
from signet_mcp.features.knowledge.knowledge_base import KnowledgeBase
from signet_mcp.features.knowledge.outdated import outdated_note
from signet_mcp.schema import CLAIM, Record, Reply, Request
from signet_mcp.text import unbroken
from signet_store.records import Evidence, Kind

PAGE_CHARACTERS = 8000


class GetRequest(Request):
    """Read one result whole, by id."""

    id: args.Name
    context: int = Field(0, ge=0, le=20, description="Turns to show before and after a turn.")
    offset: args.Offset = Field(0, description="Characters to skip in a long text.")
    counted: SkipJsonSchema[bool] = True  # A look in the dashboard is no sign of use.


class Detail(Summary, Reply):
    next_offset: int | None
    status: str
    supersedes: str | None
    superseded_by: str | None
    outdated: str | None
    hints: list[str]
    structured: list[dict[str, str]]
    importance: float
    current_importance: float
    access_count: int
    agent: str
    private: bool
    origin: str
    harness: str | None
    recorded_at: args.Timestamp
    before: list[Summary]
    after: list[Summary]

    def labels(self) -> list[str]:
        return [
            *super().labels(),
            f"importance {self.current_importance:.2f}",
            f"from {self.harness or self.origin}",
            *(["private"] if self.private else []),
        ]

    def text(self) -> str:
        facts = [" / ".join(filter(None, fact.values())) for fact in self.structured]
        lines = [
            f"Superseded by {self.superseded_by}: read that instead." if self.superseded_by else "",
            f"Outdated: {self.outdated}." if self.outdated else "",
            *(turn.line() for turn in self.before),
            self.line(),
            f"There is more: ask again with offset {self.next_offset}." if self.next_offset else "",
            unbroken(f"Hints: {'; '.join(self.hints)}") if self.hints else "",
            unbroken(f"Claims: {'; '.join(facts)}") if facts else "",
            *(turn.line() for turn in self.after),
        ]
        return "\n".join(filter(None, lines))


@operation("memory_get", "read", "readonly", remote=True)
def get_memory(call: Call, request: GetRequest, knowledge: KnowledgeBase) -> Detail:
    if request.id.startswith(CLAIM):
        return _claim_detail(call, knowledge, request)
    evidence, store = find_visible(call, request.id), call.store
    text = deliverable_text(store, evidence)
    if request.offset >= len(text):
        raise SignetError(f"{evidence.id} has only {len(text)} characters. Use a smaller offset.")
    count_accesses(call, [evidence.number] * request.counted)
    stop = request.offset + PAGE_CHARACTERS
    page = {"content": text[request.offset : stop], "truncated": stop < len(text) or None}
    before, after = _neighbours(call, evidence, request.context)
    [importance] = current_importance(store.catalog, np.array([evidence.number]), call.now)
    return Detail(
        **summarise(store, evidence, PAGE_CHARACTERS) | page | {"pinned": evidence.pinned},
        next_offset=stop if stop < len(text) else None,
        status=evidence.state,
        supersedes=evidence.supersedes,
        superseded_by=successor_of(store, evidence),
        outdated=outdated_note(knowledge.graph(), evidence, call.caller.agent),
        hints=evidence.hints,
        structured=json.loads(evidence.structured or "[]"),
        importance=evidence.importance,
        current_importance=round(float(importance), 3),
        access_count=int(store.catalog.rows["access_count"][evidence.number]),
        agent=evidence.agent,
        private=evidence.private,
        origin=evidence.origin,
        harness=evidence.harness,
        recorded_at=evidence.recorded_at,
        before=before,
        after=after,
    )


def _claim_detail(call: Call, knowledge: KnowledgeBase, request: GetRequest) -> Detail:
    """A claim reads as its explanation, and takes the rest from its best source."""
    why = explain_claim.run(call, ExplainRequest(id=request.id), knowledge)
    source = get_memory.run(call, GetRequest(id=why.claim.quotes[0].source_ref), knowledge)
    own = {"id": why.claim.id, "kind": "claim", "content": why.text(), "status": why.claim.status}
    absent = ("type", "truncated", "next_offset", "supersedes", "superseded_by", "outdated")
    return source.model_copy(update=own | dict.fromkeys(absent) | {"hints": [], "structured": []})


def _neighbours(call: Call, evidence: Evidence, count: int) -> tuple[list[Summary], list[Summary]]:
    if not (count and evidence.session):
        return [], []
    store, length = call.store, excerpt_length(2 * count)
    visible = visible_rows(store.catalog, viewer_of(call, all_projects=True))
    rows = np.flatnonzero(visible & store.catalog.where("session", evidence.session))
    before, after = (
        [Summary(**summarise(store, row, length)) for row in store.evidence.fetch(numbers)]
        for numbers in (rows[rows < evidence.number][-count:], rows[rows > evidence.number][:count])
    )
    return before, after


class ListRequest(Filters):
    """List memories, newest first."""

    kind: Kind | None = "memory"
    pinned: bool | None = None
    limit: args.Limit = 20
    offset: args.Offset = 0


class Listing(Reply):
    memories: list[Summary]
    total: int
    next_offset: int | None
    degraded: list[str]

    def text(self) -> str:
        lines = [memory.line() for memory in self.memories] or ["No memories here."]
        if self.next_offset:
            lines.append(f"{self.total:,} in all: ask again with offset {self.next_offset}.")
        return "\n".join([*lines, *footnotes(self.memories, self.degraded)])


@operation("memory_list", "read", "readonly", remote=True)
def list_memories(call: Call, request: ListRequest) -> Listing:
    store, columns = call.store, call.store.catalog.rows
    wanted = request.rows(call)
    if request.pinned is not None:
        wanted &= columns["pinned"] == request.pinned
    rows = store.catalog.newest_first(wanted)
    stop = request.offset + request.limit
    page = store.evidence.fetch(rows[request.offset : stop])
    return Listing(
        memories=[Summary(**summarise(store, row, excerpt_length(len(page)))) for row in page],
        total=len(rows),
        next_offset=stop if stop < len(rows) else None,
        degraded=request.degraded(call),
    )


class HistoryRequest(Request):
    id: args.Name


class Change(Record):
    id: str
    time: args.Timestamp
    event: str
    actor: str
    reason: str | None
    detail: str | None

    def line(self) -> str:
        notes = "".join(f": {note}" for note in (self.reason, self.detail) if note)
        what = unbroken(f"{self.event} by {self.actor}{notes}")
        return f"{args.format_moment(self.time)} {self.id} {what}"


class History(Reply):
    events: list[Change]
    versions: list[Summary] = Field(description="Those whose text may be shown, oldest first.")

    def text(self) -> str:
        return "\n".join([*map(Change.line, self.events), *map(Summary.line, self.versions)])


@operation("memory_history", "read", "readonly", remote=True)
def memory_history(call: Call, request: HistoryRequest) -> History:
    store, viewer = call.store, viewer_of(call, all_projects=True)
    known = in_scope(store.catalog, viewer)
    visible = visible_rows(store.catalog, viewer, ("active", "superseded"))
    versions = versions_of(store, find_in_scope(call, request.id))
    # A correction to text that was already saved makes that memory its successor.
    versions = [*reversed(earlier_versions(store, versions)), *versions]
    chain = [row for row in versions if known[row.number]]
    length = excerpt_length(len(chain))
    return History(
        events=[
            Change(
                id=event.evidence,
                time=event.happened_at,
                event=event.event,
                actor=event.actor,
                reason=deliverable_note(store, chain[0], event.reason),
                detail=deliverable_note(store, chain[0], event.detail),
            )
            for event in store.history.of([row.id for row in chain])
        ],
        versions=[Summary(**summarise(store, row, length)) for row in chain if visible[row.number]],
    )
