"""Forgetting, and taking it back."""

from typing import Self

from pydantic import Field, model_validator

from signet_mcp import arguments as args
from signet_mcp.errors import SignetError
from signet_mcp.memory.changing import change, require_may_retire, require_owner
from signet_mcp.memory.summary import footnotes
from signet_mcp.memory.visibility import find_in_scope
from signet_mcp.operation import Call, Reply, Request, operation
from signet_mcp.recall.search import Hit, SearchRequest, find_hits
from signet_store.records import State

PREVIEW_LIMIT = 20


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
    degraded: list[str] = Field(default_factory=list)

    def text(self) -> str:
        if not self.preview:
            return f"Forgot {', '.join(self.ids)}. `signet recover ID` undoes it."
        outcome = "Nothing was forgotten. " + (
            "Forget the right ones by id." if self.hits else "Nothing matches."
        )
        lines = [hit.line() for hit in self.hits]
        return "\n".join([*lines, *footnotes(self.hits, self.degraded), outcome])


@operation("memory_forget", lambda request: "free" if request.query else "write")
def forget_memories(call: Call, request: ForgetRequest) -> Forgotten:
    if request.query:
        found = find_hits(call, SearchRequest(query=request.query, limit=PREVIEW_LIMIT))
        ids = [hit.id for hit in found.hits]
        return Forgotten(ids=ids, preview=True, hits=found.hits, degraded=found.degraded)
    ids = list(dict.fromkeys(request.ids))
    for evidence in [find_in_scope(call, evidence_id) for evidence_id in ids]:
        if evidence.state in ("active", "superseded"):
            require_may_retire(call, evidence, "forget")
            change(
                call,
                evidence,
                "forgotten",
                request.reason,
                state="forgotten",
                forgotten_at=call.now,
            )
    return Forgotten(ids=ids, preview=False)


class RecoverRequest(Request):
    id: args.Name
    reason: args.Sentence | None = None


class Recovered(Reply):
    id: str

    def text(self) -> str:
        return f"Recovered {self.id}"


@operation("memory_recover", "write")
def recover_memory(call: Call, request: RecoverRequest) -> Recovered:
    evidence = find_in_scope(call, request.id)
    require_owner(call, evidence)
    if evidence.state != "forgotten":
        raise SignetError(f"{evidence.id} is {evidence.state}, so there is nothing to recover.")
    state: State = "superseded" if evidence.superseded_by else "active"
    change(call, evidence, "recovered", request.reason, state=state, forgotten_at=None)
    return Recovered(id=evidence.id)
