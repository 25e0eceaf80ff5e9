"""Reading one row whole."""

import json

import numpy as np
from pydantic import Field

from signet_mcp import arguments as args
from signet_mcp.errors import SignetError
from signet_mcp.knowledge.explaining import ExplainRequest, explain_claim
from signet_mcp.knowledge.keeper import graph_of
from signet_mcp.knowledge.names import CLAIM
from signet_mcp.knowledge.outdated import outdated_note
from signet_mcp.memory.changing import successor_of
from signet_mcp.memory.importance import current_importance
from signet_mcp.memory.summary import Summary, excerpt_length, summarise
from signet_mcp.memory.visibility import deliverable_text, find_visible, viewer_of, visible_rows
from signet_mcp.operation import Call, Reply, Request, operation
from signet_mcp.text import unbroken
from signet_store.records import Evidence

PAGE_CHARACTERS = 8000


class GetRequest(Request):
    """Read one result whole, by id."""

    id: args.Name
    context: int = Field(0, ge=0, le=20, description="Turns to show before and after a turn.")
    offset: args.Offset = Field(0, description="Characters to skip in a long text.")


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


@operation("memory_get", "read")
def get_memory(call: Call, request: GetRequest) -> Detail:
    if request.id.startswith(CLAIM):
        return _claim_detail(call, request)
    evidence, store = find_visible(call, request.id), call.store
    text = deliverable_text(store, evidence)
    if request.offset >= len(text):
        raise SignetError(f"{evidence.id} has only {len(text)} characters. Use a smaller offset.")
    count_accesses(call, [evidence.number])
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
        outdated=outdated_note(graph_of(call.runtime), evidence.number),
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


def _claim_detail(call: Call, request: GetRequest) -> Detail:
    """A claim reads as its explanation, and takes the rest from its best source."""
    why = explain_claim.run(call, ExplainRequest(id=request.id))
    source = get_memory.run(call, GetRequest(id=why.claim.quotes[0].source_ref))
    own = {"id": why.claim.id, "kind": "claim", "content": why.text(), "status": why.claim.status}
    absent = ("type", "truncated", "next_offset", "supersedes", "superseded_by", "outdated")
    return source.model_copy(update=own | dict.fromkeys(absent) | {"hints": [], "structured": []})


def count_accesses(call: Call, numbers: list[int]) -> None:
    if not call.runtime.settings.frozen:
        call.store.accesses.count(numbers, call.now)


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
