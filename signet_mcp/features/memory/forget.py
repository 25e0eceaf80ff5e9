"""Forgetting, and taking it back."""

from datetime import timedelta
from typing import Self

from pydantic import Field, model_validator

from signet_mcp import arguments as args
from signet_mcp.errors import SignetError
from signet_mcp.knowledge.deciding import forget_claim, recover_claim
from signet_mcp.knowledge.names import CLAIM
from signet_mcp.memory.burial import echoes_in_scope, lift, tombstone_for
from signet_mcp.memory.changing import change, require_may_retire, require_owner, versions_of
from signet_mcp.memory.summary import SHORTEST_EXCERPT, Summary, footnotes, summarise
from signet_mcp.memory.visibility import find_in_scope, viewer_of, visible_rows
from signet_mcp.memory.withholding import recheck
from signet_mcp.operation import Call, Reply, Request, operation
from signet_mcp.recall.search import Hit, SearchRequest, find_hits
from signet_mcp.text import counted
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


@operation("memory_forget", lambda request: "free" if request.query else "write")
def forget_memories(call: Call, request: ForgetRequest) -> Forgotten:
    if request.query:
        return _preview(call, request.query)
    ids = list(dict.fromkeys(request.ids))
    for claim_id in (each for each in ids if each.startswith(CLAIM)):
        forget_claim(call, claim_id, request.reason)
    named = [find_in_scope(call, each) for each in ids if not each.startswith(CLAIM)]
    rows = [row for row in named if row.state in ("active", "superseded")]
    for row in rows:
        require_may_retire(call, row, "forget")
        change(call, row, "forgotten", request.reason, state="forgotten", forgotten_at=call.now)
    return Forgotten(ids=ids, preview=False, warnings=bury(call, rows))


def _preview(call: Call, query: str) -> Forgotten:
    found, store = find_hits(call, SearchRequest(query=query, limit=PREVIEW_LIMIT)), call.store
    ids = [hit.id for hit in found.hits]
    with store.lock:
        rows = [row for evidence_id in ids if (row := store.evidence.find(evidence_id))]
        visible = visible_rows(store.catalog, viewer_of(call, all_projects=True))
        echoes = {e.id: e for each in echoes_in_scope(store, rows, call.now).values() for e in each}
        others = [echo for echo in echoes.values() if visible[echo.number] and echo.id not in ids]
        related = [Summary(**summarise(store, e, SHORTEST_EXCERPT)) for e in others[:PREVIEW_LIMIT]]
    return Forgotten(
        ids=ids, preview=True, hits=found.hits, related=related, degraded=found.degraded
    )


def bury(call: Call, rows: list[Evidence]) -> list[str]:
    """Lay the rows' tombstones, and say what else that did or could not do."""
    store, warnings, buried = call.store, [], []
    echoes = echoes_in_scope(store, rows, call.now)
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


@operation("memory_recover", "write")
def recover_memory(call: Call, request: RecoverRequest) -> Recovered:
    if request.id.startswith(CLAIM):
        recover_claim(call, request.id, request.reason)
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
