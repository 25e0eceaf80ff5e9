"""Saving a memory."""

import json
from typing import Annotated, Literal, Self

from pydantic import BeforeValidator, Field, model_validator

from signet_mcp import arguments as args
from signet_mcp.errors import SignetError
from signet_mcp.memory.changing import change, record, require_current, require_may_retire
from signet_mcp.memory.conventions import guess_type, read_prefixes
from signet_mcp.memory.importance import DEFAULT_IMPORTANCE
from signet_mcp.memory.intake import Admission, admit, keep, new_id, require_plain_project
from signet_mcp.memory.lookalikes import find_duplicate, find_similar
from signet_mcp.memory.visibility import deliverable_text, find_in_scope
from signet_mcp.operation import Call, Record, Reply, Request, operation
from signet_mcp.scope.projects import ensure_project
from signet_mcp.text import one_line
from signet_store.evidence import Changes
from signet_store.records import Evidence


class Fact(Request):
    entity: args.Name
    aspect: args.Name
    group: str = Field("", max_length=256)
    claim: args.Name
    value: args.Sentence


class StoreRequest(Request):
    """Save one self-contained fact, decision or preference for later sessions and other agents.
    If it replaces an earlier memory, pass that id as `supersedes`."""

    content: args.Content
    type: args.Name | None = Field(
        None, description="fact, preference, decision, rule, learning, issue…; guessed if omitted."
    )
    tags: args.Tags = Field(default_factory=list)
    importance: args.Importance | None = None
    pinned: bool = Field(False, description="Never fades, and only a person can retire it.")
    hints: args.Sentences = Field(default_factory=list, description="Other ways to ask for it.")
    scope: Literal["project", "global"] | None = Field(
        None, description="global if it holds in every project; default: project."
    )
    private: bool = Field(False, description="Hide it from other named agents.")
    supersedes: args.Name | None = None
    occurred_at: args.Moment | None = Field(None, description="ISO date or time, if not now.")
    valid_from: args.Moment | None = None
    valid_until: args.ClosingMoment | None = None
    structured: Annotated[
        list[Fact], Field(max_length=args.MAX_BATCH), BeforeValidator(args.decoded)
    ] = Field(default_factory=list, description="The same facts, as claims.")
    project: args.Sentence | None = Field(None, description="A name or folder; default: this one.")

    @model_validator(mode="after")
    def _in_order(self) -> Self:
        if self.valid_from and self.valid_until and self.valid_from > self.valid_until:
            raise ValueError("`valid_from` is later than `valid_until`; swap them")
        return self


class ForgottenWording(SignetError):
    def __init__(self, ids: list[str]) -> None:
        super().__init__(
            f"This repeats wording that was forgotten with {', '.join(ids[:3])}, so it was not "
            "stored. If it holds again, a person can run `signet remember --force` at a terminal."
        )
        self.ids = ids


class Similar(Record):
    id: str
    content: str


class Stored(Reply):
    id: str
    status: Literal["stored", "duplicate", "withheld"]
    warnings: list[str]
    similar: list[Similar] = Field(default_factory=list)

    def text(self) -> str:
        outcome = {"stored": "Stored", "duplicate": "Already stored as", "withheld": "Withheld"}
        return "\n".join([f"{outcome[self.status]} {self.id}", *self.warnings])


@operation("memory_store", "write")
def store_memory(call: Call, request: StoreRequest) -> Stored:
    replaced = find_in_scope(call, request.supersedes) if request.supersedes else None
    return save(call, draft_of(call, request, replaced), replaced)


def save(
    call: Call, draft: Evidence, replaced: Evidence | None = None, reason: str | None = None
) -> Stored:
    """Store a draft, unless it is a duplicate, and retire the memory that it replaces."""
    if replaced:
        _require_replaceable(call, replaced)
    [admission] = admit(call.runtime, [draft])
    evidence = admission.entry.evidence
    if not evidence.content:
        raise SignetError("Nothing is left to store once prefixes and private spans are removed.")
    if admission.forgotten:
        raise ForgottenWording([tombstone.evidence for tombstone in admission.forgotten])
    if duplicate := find_duplicate(call.store, evidence):
        stored = _repeat(call, duplicate, admission)
    else:
        stored = _add(call, admission, reason)
    if replaced and replaced.id != stored.id:
        if stored.status == "withheld":
            raise SignetError(
                f"{replaced.id} was kept, because its replacement would be withheld "
                f"({', '.join(admission.entry.withheld_for)}). Reword it as a plain fact."
            )
        change(call, replaced, "superseded", reason, state="superseded", superseded_by=stored.id)
    return stored


def _require_replaceable(call: Call, replaced: Evidence) -> None:
    if replaced.kind != "memory":
        raise SignetError(
            f"{replaced.id} is a {replaced.kind}, which records what was said and cannot be "
            "replaced. Store the correction as a new memory."
        )
    require_current(call.store, replaced)
    require_may_retire(call, replaced, "edit")


def draft_of(call: Call, request: StoreRequest, replaced: Evidence | None = None) -> Evidence:
    wording = read_prefixes(request.content)
    usual_importance = 1.0 if wording.critical else DEFAULT_IMPORTANCE
    facts = [fact.model_dump() for fact in request.structured]
    return Evidence(
        id=new_id("memory"),
        kind="memory",
        content=wording.content,
        origin="person" if call.caller.person else "agent",
        agent=call.caller.agent,
        harness=call.caller.harness,
        private=request.private or (replaced is not None and replaced.private),
        project=_project(call, request, replaced),
        recorded_at=call.now,
        occurred_at=request.occurred_at or call.now,
        valid_from=request.valid_from,
        valid_until=request.valid_until,
        type=request.type or guess_type(wording.content),
        tags=[*wording.tags, *request.tags],
        hints=request.hints,
        structured=json.dumps(facts) if facts else None,
        supersedes=request.supersedes,
        importance=usual_importance if request.importance is None else request.importance,
        pinned=request.pinned or wording.critical,
    )


def _project(call: Call, request: StoreRequest, replaced: Evidence | None) -> str | None:
    if request.scope == "global":
        return None
    # A correction must reach everyone who could see what it corrects.
    if replaced and not (request.scope or request.project):
        return replaced.project
    require_plain_project(call.runtime, request.project)
    return ensure_project(call.store, call.caller.cwd, request.project).id


def _add(call: Call, admission: Admission, reason: str | None) -> Stored:
    evidence = admission.entry.evidence
    similar = [
        Similar(id=old.id, content=one_line(deliverable_text(call.store, old), 160))
        for old in find_similar(call, evidence)
    ]
    keep(call.store, [admission])
    record(call, evidence, "stored", reason)
    advice = [
        f'Similar to {old.id}: "{old.content}". If this replaces it, store it again with '
        f"supersedes={old.id}."
        for old in similar
    ]
    return Stored(
        id=evidence.id,
        status="withheld" if admission.entry.is_withheld else "stored",
        warnings=[*_warnings(admission), *advice],
        similar=similar,
    )


def _repeat(call: Call, original: Evidence, admission: Admission) -> Stored:
    """Saying it again can still pin it, raise its importance or add tags."""
    again, changes = admission.entry.evidence, Changes()
    if not admission.entry.withheld_for:
        if set(again.tags) - set(original.tags):
            changes["tags"] = args.normal_tags([*original.tags, *again.tags])
        if again.pinned and not original.pinned:
            changes["pinned"] = True
        if again.importance > max(original.importance, DEFAULT_IMPORTANCE):
            changes["importance"] = again.importance
    if changes:
        change(call, original, "modified", "stored again", **changes)
    withheld = call.store.catalog.rows["withheld"][original.number]
    status: Literal["withheld", "duplicate"] = "withheld" if withheld else "duplicate"
    return Stored(id=original.id, status=status, warnings=_warnings(admission))


def _warnings(admission: Admission) -> list[str]:
    warnings = admission.cautions("storing")
    if reasons := admission.entry.withheld_for:
        part = "It" if admission.entry.is_withheld else "Part of it"
        warnings.append(
            f"{part} is kept but withheld from models ({', '.join(reasons)}). "
            "A person can release it with `signet review`."
        )
    return warnings
