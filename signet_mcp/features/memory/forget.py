"""Forgetting, recovering, their previews, and the sweep that makes forgetting final."""

from collections.abc import Sequence
from datetime import UTC, datetime, timedelta
from typing import NamedTuple, Self

from pydantic import Field, model_validator

from signet_mcp import schema as args
from signet_mcp.core.lifecycle import (
    change,
    earlier_versions,
    may_retire,
    record,
    require_may_retire,
    require_owner,
    versions_of,
)
from signet_mcp.core.operation import Call, operation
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
from signet_mcp.core.withholding import lift, recheck, release
from signet_mcp.errors import SignetError
from signet_mcp.features.knowledge.knowledge_base import KnowledgeBase
from signet_mcp.features.knowledge.replies import ClaimRecord, claim_record
from signet_mcp.features.knowledge.review import forget_claim, recover_claim
from signet_mcp.features.knowledge.view import view_of
from signet_mcp.features.recall.ranking import SearchEngine
from signet_mcp.features.recall.search import Hit, SearchRequest, find_hits
from signet_mcp.schema import CLAIM, Reply, Request
from signet_mcp.text import counted
from signet_store.history import Event
from signet_store.records import Evidence, State

PREVIEW_LIMIT = 20
RECOVERABLE_FOR = timedelta(days=30)
PURGED_AT_ONCE = 200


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


@operation(
    "memory_forget", lambda request: "free" if request.query else "write", "agent", remote=True
)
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
    earlier = _forget_earlier_versions(call, named)
    return Forgotten(ids=ids, preview=False, warnings=[*write_tombstones(call, rows), *earlier])


class Versions(NamedTuple):
    """The earlier versions of some memories: those that go with them, and those that stay."""

    going: list[Evidence]
    staying: list[Evidence]

    def notes(self, done: str) -> list[str]:
        going, staying = (", ".join(row.id for row in rows) for rows in self)
        notes = [f"Earlier versions were {done} too: {going}."] if going else []
        if staying:
            notes.append(f"These earlier versions stay until they are named by id: {staying}.")
        return notes


def versions_to_forget(
    call: Call, rows: Sequence[Evidence], states: Sequence[State] = ("superseded",)
) -> Versions:
    """A memory takes its earlier versions with it. An old version that is named goes alone."""
    store, named = call.store, {row.id for row in rows}
    known = in_scope(store.catalog, viewer_of(call, all_projects=True))
    latest = [row for row in rows if not row.superseded_by]
    covered = {row.id for row in earlier_versions(store, latest) if may_retire(call, row)}
    earlier = [
        row
        for row in earlier_versions(store, rows)
        if row.state in states and known[row.number] and row.id not in named
    ]
    return Versions(
        going=[row for row in earlier if row.id in covered],
        staying=[row for row in earlier if row.id not in covered],
    )


def _forget_earlier_versions(call: Call, rows: Sequence[Evidence]) -> list[str]:
    """They get no tombstone: whoever forgets a correction may want the old wording back."""
    versions = versions_to_forget(call, rows)
    for row in versions.going:
        call.store.evidence.update([row.number], state="forgotten", forgotten_at=call.now)
        # Not the reason, which must stay here if the later version was never synced.
        record(call, row, "forgotten", None, "with a later version")
    return versions.notes("forgotten")


def _preview(call: Call, engine: SearchEngine, query: str) -> Forgotten:
    found, store = (
        find_hits(call, engine, SearchRequest(query=query, limit=PREVIEW_LIMIT)),
        call.store,
    )
    ids = [hit.id for hit in found.hits]
    with store.lock:
        rows = [row for evidence_id in ids if (row := store.evidence.find(evidence_id))]
        visible = visible_rows(store.catalog, viewer_of(call, all_projects=True))
        repeats = plan_tombstones(call, rows).repeats
        others = [row for row in repeats if visible[row.number] and row.id not in ids]
        related = [Summary(**summarise(store, e, SHORTEST_EXCERPT)) for e in others[:PREVIEW_LIMIT]]
    return Forgotten(
        ids=ids, preview=True, hits=found.hits, related=related, degraded=found.degraded
    )


class TombstonePlan(NamedTuple):
    rows: list[Evidence]  # Those that get a tombstone.
    repeats: list[Evidence]  # The other rows that these tombstones withhold.
    warnings: list[str]  # Why each of the rest gets none.


def plan_tombstones(
    call: Call, rows: Sequence[Evidence], candidates: list[int] | None = None
) -> TombstonePlan:
    """Previews and forgetting share this, so that a preview is what happens."""
    repeats = repeats_in_scope(call.store, rows, call.now, candidates)
    warnings, chosen = [], []
    for row in rows:
        if holder := _protected_repeat(call, row, repeats[row.id]):
            warnings.append(f"The wording of {row.id} stays, because {holder.id} still holds it.")
        else:
            chosen.append(row)
    withheld = {repeat.id: repeat for row in chosen for repeat in repeats[row.id]}
    return TombstonePlan(chosen, list(withheld.values()), warnings)


def write_tombstones(call: Call, rows: Sequence[Evidence]) -> list[str]:
    """For a few rows. Returns what else that did, or could not do."""
    store, plan = call.store, plan_tombstones(call, rows)
    store.tombstones.save([tombstone_for(store, row, call.now) for row in plan.rows])
    for repeat in plan.repeats:
        recheck(store, repeat)
    return [*plan.warnings, *withheld_notes(len(plan.repeats))]


def withheld_notes(count: int) -> list[str]:
    return [f"The same wording is now withheld in {counted(count, 'other row')}."] if count else []


def _protected_repeat(call: Call, row: Evidence, repeats: list[Evidence]) -> Evidence | None:
    """A row that this forgetting must not hide: its own correction, or, from an agent, a pin."""
    latest = versions_of(call.store, row)[-1].id if row.superseded_by else None
    current = (repeat for repeat in repeats if repeat.state == "active")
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


@operation("memory_recover", "write", "agent", remote=True)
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
    release(call.store)
    for row in earlier_versions(call.store, [evidence]):
        if row.state == "forgotten" and row.forgotten_at == evidence.forgotten_at:
            _recover_version(call, row)
    state: State = "superseded" if evidence.superseded_by else "active"
    withheld = recheck(call.store, evidence)
    change(call, evidence, "recovered", request.reason, state=state, forgotten_at=None)
    return Recovered(id=evidence.id, withheld=withheld)


def _recover_version(call: Call, row: Evidence) -> None:
    """One that has a tombstone was forgotten by its own id, and is recovered by it."""
    if row.superseded_by and row.id not in call.store.tombstones.standing.by_evidence:
        recheck(call.store, row)
        call.store.evidence.update([row.number], state="superseded", forgotten_at=None)
        record(call, row, "recovered", None, "with a later version")


def purge_overdue(runtime: Runtime) -> bool:
    store, now = runtime.store, datetime.now(UTC)
    with store.lock:
        overdue = store.evidence.forgotten_before(now - RECOVERABLE_FOR, PURGED_AT_ONCE)
        if overdue:
            with store.transaction():
                store.evidence.purge([row.number for row in overdue])
                store.history.record([Event(row.id, now, "purged", "retention") for row in overdue])
    return len(overdue) == PURGED_AT_ONCE


class PreviewRequest(Request):
    id: args.Name


class Preview(Reply):
    row: Summary
    echoes: list[Summary]  # The first few of the other rows that repeat its wording.
    echo_count: int
    claims: list[ClaimRecord]  # The first few that cite it.
    earlier_versions: list[Summary]  # Those that are forgotten with it.
    warnings: list[str]

    def text(self) -> str:
        rows = map(Summary.line, [*self.earlier_versions, *self.echoes])
        return "\n".join([*rows, *map(ClaimRecord.line, self.claims), *self.warnings])


@operation("forget_preview", "read", "readonly", remote=True)
def preview_forgetting(call: Call, request: PreviewRequest, knowledge: KnowledgeBase) -> Preview:
    store, row, view = (
        call.store,
        find_visible(call, request.id),
        view_of(call, knowledge, all_projects=True),
    )
    visible = visible_rows(store.catalog, view.viewer, ("active", "superseded"))
    versions, plan = versions_to_forget(call, [row]), plan_tombstones(call, [row])
    earlier = [version for version in versions.going if visible[version.number]]
    echoes = [each for each in plan.repeats if visible[each.number] and each not in earlier]
    statements = filter(None, map(view.statement, sorted(view.graph.ledger.citing.get(row.id, ()))))
    claims = {claim.id: claim for claim in map(view.graph.claim_of, statements) if claim}
    length = excerpt_length(PREVIEW_LIMIT)
    return Preview(
        row=Summary(**summarise(store, row, LONGEST_EXCERPT)),
        echoes=[Summary(**summarise(store, echo, length)) for echo in echoes[:PREVIEW_LIMIT]],
        echo_count=len(echoes),
        claims=[claim_record(store, claim) for claim in list(claims.values())[:PREVIEW_LIMIT]],
        earlier_versions=[Summary(**summarise(store, e, length)) for e in earlier[:PREVIEW_LIMIT]],
        warnings=[*plan.warnings, *Versions([], versions.staying).notes("forgotten")],
    )
