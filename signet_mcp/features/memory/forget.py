"""Forgetting, recovering, lifting tombstones, and the sweep that makes forgetting final."""

from datetime import UTC, datetime, timedelta
from typing import Self

import numpy as np
from pydantic import Field, model_validator

from signet_mcp import schema as args
from signet_mcp.core.intake import clean
from signet_mcp.core.lifecycle import (
    change,
    require_may_retire,
    require_owner,
    require_person,
    versions_of,
)
from signet_mcp.core.operation import Call, operation
from signet_mcp.core.projects import project_name
from signet_mcp.core.runtime import Runtime
from signet_mcp.core.summary import (
    LONGEST_EXCERPT,
    SHORTEST_EXCERPT,
    Summary,
    excerpt_length,
    footnotes,
    summarise,
)
from signet_mcp.core.tombstones import repeats_in_scope, tombstone_for
from signet_mcp.core.visibility import (
    find_in_scope,
    find_visible,
    in_scope,
    viewer_of,
    visible_rows,
)
from signet_mcp.core.withholding import lift, recheck
from signet_mcp.errors import SignetError
from signet_mcp.features.knowledge.knowledge_base import KnowledgeBase
from signet_mcp.features.knowledge.replies import ClaimRecord, claim_record
from signet_mcp.features.knowledge.review import forget_claim, recover_claim
from signet_mcp.features.knowledge.view import view_of
from signet_mcp.features.memory.browse import PageRequest
from signet_mcp.features.memory.save import ForgottenWording, Stored, StoreRequest, store_memory
from signet_mcp.features.recall.indexes import Keywords
from signet_mcp.features.recall.ranking import SearchEngine
from signet_mcp.features.recall.search import Hit, SearchRequest, find_hits
from signet_mcp.schema import CLAIM, Record, Reply, Request
from signet_mcp.text import counted, one_line
from signet_store.history import Event
from signet_store.records import Evidence, State

PREVIEW_LIMIT = 20
RECOVERABLE_FOR = timedelta(days=30)


class ForgetRequest(Request):
    """Forget memories by id. With `query` instead, nothing is forgotten: it lists the ids that
    match, for you to choose from."""

    reason: args.Sentence
    ids: args.Ids = Field(default_factory=list)
    query: args.Query | None = None

    @model_validator(mode="after")
    def _one_way(self) -> Self:
        if bool(self.ids) == bool(self.query):
            raise ValueError("Give either `ids` to forget or a `query` to preview")
        return self


class Forgotten(Reply):
    ids: list[str]
    preview: bool
    hits: list[Hit] = Field(default_factory=list)
    # Other rows that repeat a hit's wording, and would be withheld with it.
    related: list[Summary] = Field(default_factory=list)
    warnings: list[str] = Field(default_factory=list)
    degraded: list[str] = Field(default_factory=list)

    def text(self) -> str:
        if not self.preview:
            outcome = f"Forgot {', '.join(self.ids)}. `signet recover ID` undoes it for 30 days."
            return "\n".join([outcome, *self.warnings])
        outcome = "Nothing was forgotten. " + (
            "Forget the right ones by id." if self.hits else "Nothing matches."
        )
        lines = [hit.line() for hit in self.hits]
        if self.related:
            lines += ["These repeat the wording, and would be withheld with it:"]
            lines += [row.line() for row in self.related]
        return "\n".join([*lines, *footnotes(self.hits, self.degraded), outcome])


@operation("memory_forget", lambda request: "free" if request.query else "write", "agent")
def forget_memories(
    call: Call, request: ForgetRequest, engine: SearchEngine, knowledge: KnowledgeBase
) -> Forgotten:
    if request.query:
        return _preview(call, engine, request.query)
    ids = list(dict.fromkeys(request.ids))
    for claim_id in (each for each in ids if each.startswith(CLAIM)):
        forget_claim(call, knowledge, claim_id, request.reason)
    named = [find_in_scope(call, each) for each in ids if not each.startswith(CLAIM)]
    rows = [row for row in named if row.state in ("active", "superseded")]
    for row in rows:
        require_may_retire(call, row, "forget")
        change(call, row, "forgotten", request.reason, state="forgotten", forgotten_at=call.now)
    return Forgotten(ids=ids, preview=False, warnings=bury(call, rows))


def _preview(call: Call, engine: SearchEngine, query: str) -> Forgotten:
    found, store = (
        find_hits(call, engine, SearchRequest(query=query, limit=PREVIEW_LIMIT)),
        call.store,
    )
    ids = [hit.id for hit in found.hits]
    with store.lock:
        rows = [row for evidence_id in ids if (row := store.evidence.find(evidence_id))]
        visible = visible_rows(store.catalog, viewer_of(call, all_projects=True))
        echoes = {
            e.id: e for each in repeats_in_scope(store, rows, call.now).values() for e in each
        }
        others = [echo for echo in echoes.values() if visible[echo.number] and echo.id not in ids]
        related = [Summary(**summarise(store, e, SHORTEST_EXCERPT)) for e in others[:PREVIEW_LIMIT]]
    return Forgotten(
        ids=ids, preview=True, hits=found.hits, related=related, degraded=found.degraded
    )


def bury(call: Call, rows: list[Evidence]) -> list[str]:
    """Lay the rows' tombstones, and say what else that did or could not do."""
    store, warnings, buried = call.store, [], []
    echoes = repeats_in_scope(store, rows, call.now)
    for row in rows:
        if keeper := _keeper(call, row, echoes[row.id]):
            warnings.append(f"The wording of {row.id} stays, because {keeper.id} still holds it.")
        else:
            buried.append(row)
    store.tombstones.save([tombstone_for(store, row, call.now) for row in buried])
    withheld = {echo.id: echo for row in buried for echo in echoes[row.id]}
    for echo in withheld.values():
        recheck(store, echo)
    if withheld:
        warnings.append(
            f"The same wording is now withheld in {counted(len(withheld), 'other row')}."
        )
    return warnings


def _keeper(call: Call, row: Evidence, echoes: list[Evidence]) -> Evidence | None:
    """A row that this forgetting must not hide: its own correction, or, from an agent, a pin."""
    latest = versions_of(call.store, row)[-1].id if row.superseded_by else None
    current = (echo for echo in echoes if echo.state == "active")
    return next(
        (e for e in current if e.id == latest or (e.pinned and not call.caller.person)), None
    )


class RecoverRequest(Request):
    id: args.Name
    reason: args.Sentence | None = None


class Recovered(Reply):
    id: str
    withheld: bool

    def text(self) -> str:
        caveat = ", but some of it is withheld: `signet show` says why" if self.withheld else ""
        return f"Recovered {self.id}{caveat}"


@operation("memory_recover", "write", "agent")
def recover_memory(call: Call, request: RecoverRequest, knowledge: KnowledgeBase) -> Recovered:
    if request.id.startswith(CLAIM):
        recover_claim(call, knowledge, request.id, request.reason)
        return Recovered(id=request.id, withheld=False)
    evidence = find_in_scope(call, request.id)
    require_owner(call, evidence)
    is_overdue = evidence.forgotten_at and call.now - evidence.forgotten_at > RECOVERABLE_FOR
    if evidence.state == "purged" or is_overdue:
        raise SignetError(
            f"{evidence.id} was erased, or forgotten over 30 days ago, and cannot be recovered. "
            "A person can save it anew with `signet remember --force`."
        )
    if evidence.state != "forgotten":
        raise SignetError(f"{evidence.id} is {evidence.state}, so there is nothing to recover.")
    lift(call.store, [evidence.id], call.now)
    state: State = "superseded" if evidence.superseded_by else "active"
    withheld = recheck(call.store, evidence)
    change(call, evidence, "recovered", request.reason, state=state, forgotten_at=None)
    return Recovered(id=evidence.id, withheld=withheld)


class TombstoneSummary(Record):
    id: str
    time: args.Timestamp
    words: int
    project: str | None
    erased: bool

    def line(self) -> str:
        labels = [f"{self.time:%Y-%m-%d}", self.project or "global", counted(self.words, "word")]
        return f"{self.id} ({', '.join(labels)}{', erased' * self.erased})"


class TombstoneList(Reply):
    tombstones: list[TombstoneSummary]

    def text(self) -> str:
        return "\n".join(map(TombstoneSummary.line, self.tombstones)) or "No tombstones."


@operation("tombstone_list", "read", "readonly")
def list_tombstones(call: Call, request: Request) -> TombstoneList:
    return TombstoneList(
        tombstones=[
            TombstoneSummary(
                id=each.evidence,
                time=each.changed_at,
                words=each.words,
                project=project_name(call.store, each.project),
                erased=each.erased,
            )
            for each in call.store.tombstones.standing.by_evidence.values()
            if call.caller.person or each.agent == call.caller.agent
        ]
    )


class LiftRequest(Request):
    id: args.Name
    reason: args.Sentence | None = None


class Lifted(Reply):
    id: str

    def text(self) -> str:
        return f"Lifted the tombstone of {self.id}: its wording may be stored and shown again."


@operation("tombstone_lift", "write", "person")
def lift_tombstone(call: Call, request: LiftRequest) -> Lifted:
    require_person(call, "lift a tombstone")
    if request.id not in call.store.tombstones.standing.by_evidence:
        raise SignetError(f"{request.id!r} has no tombstone. `signet tombstone list` shows them.")
    _lift(call, [request.id], request.reason)
    return Lifted(id=request.id)


@operation("memory_store_anyway", "write", "person")
def store_anyway(call: Call, request: StoreRequest, keywords: Keywords) -> Stored:
    require_person(call, "save forgotten wording")
    try:
        return store_memory.run(call, request, keywords)
    except ForgottenWording as refusal:
        _lift(call, refusal.ids, "saved anew")
    return store_memory.run(call, request, keywords)


def _lift(call: Call, ids: list[str], reason: str | None) -> None:
    lift(call.store, ids, call.now)
    reason = clean(call.runtime, reason) if reason else None
    call.store.history.record(
        [Event(each, call.now, "lifted", call.caller.actor, reason) for each in ids]
    )


SLICE = 200


def purge_overdue(runtime: Runtime) -> bool:
    store, now = runtime.store, datetime.now(UTC)
    with store.lock:
        overdue = store.evidence.forgotten_before(now - RECOVERABLE_FOR, SLICE)
        if overdue:
            with store.transaction():
                store.evidence.purge([row.number for row in overdue])
                store.history.record([Event(row.id, now, "purged", "retention") for row in overdue])
    return len(overdue) == SLICE


class PreviewRequest(Request):
    id: args.Name


class Preview(Reply):
    row: Summary
    echoes: list[Summary]  # The first few of the other rows that repeat its wording.
    echo_count: int
    claims: list[ClaimRecord]  # The first few that cite it.

    def text(self) -> str:
        return "\n".join([*map(Summary.line, self.echoes), *map(ClaimRecord.line, self.claims)])


@operation("forget_preview", "read", "readonly")
def preview_forgetting(call: Call, request: PreviewRequest, knowledge: KnowledgeBase) -> Preview:
    store, row, view = (
        call.store,
        find_visible(call, request.id),
        view_of(call, knowledge, all_projects=True),
    )
    visible = visible_rows(store.catalog, view.viewer)
    echoes = [e for e in repeats_in_scope(store, [row], call.now)[row.id] if visible[e.number]]
    statements = filter(None, map(view.statement, sorted(view.graph.ledger.citing.get(row.id, ()))))
    claims = {claim.id: claim for claim in map(view.graph.claim_of, statements) if claim}
    length = excerpt_length(PREVIEW_LIMIT)
    return Preview(
        row=Summary(**summarise(store, row, LONGEST_EXCERPT)),
        echoes=[Summary(**summarise(store, echo, length)) for echo in echoes[:PREVIEW_LIMIT]],
        echo_count=len(echoes),
        claims=[claim_record(store, claim) for claim in list(claims.values())[:PREVIEW_LIMIT]],
    )


class Recoverable(Record):
    id: str
    kind: str
    content: str
    forgotten_at: args.Timestamp
    recoverable_until: args.Timestamp


class Recoverables(Reply):
    rows: list[Recoverable]
    total: int

    def text(self) -> str:
        return "\n".join(f"{row.id} {row.content}" for row in self.rows)


@operation("forgotten_list", "read", "person")
def list_forgotten(call: Call, request: PageRequest) -> Recoverables:
    """Only a person sees forgotten text, so as to choose what to recover."""
    require_person(call, "see what was forgotten")
    catalog = call.store.catalog
    known = in_scope(catalog, viewer_of(call, all_projects=True))
    numbers = np.flatnonzero(known & catalog.where("state", "forgotten"))[::-1]
    page = call.store.evidence.fetch(numbers[request.offset : request.offset + request.limit])
    rows = [
        Recoverable(
            id=row.id,
            kind=row.kind,
            content=one_line(row.content, excerpt_length(request.limit)),
            forgotten_at=row.forgotten_at,
            recoverable_until=row.forgotten_at + RECOVERABLE_FOR,
        )
        for row in page
        if row.forgotten_at
    ]
    return Recoverables(rows=rows, total=len(numbers))
