"""Correcting a memory, and rating one."""

from dataclasses import replace
from typing import Annotated, Literal, Self

from pydantic import BeforeValidator, Field, model_validator

from signet_mcp import schema as args
from signet_mcp.core.intake import admit, new_id
from signet_mcp.core.lifecycle import (
    change,
    require_author,
    require_current,
    require_may_retire,
    require_owner,
)
from signet_mcp.core.operation import Call, operation
from signet_mcp.core.visibility import find_in_scope, find_visible
from signet_mcp.errors import SignetError
from signet_mcp.features.memory.save import read_prefixes, save
from signet_mcp.features.recall.indexes import Keywords
from signet_mcp.schema import Reply, Request
from signet_mcp.text import counted
from signet_store.evidence import Changes
from signet_store.records import Evidence

# How far one rating moves a row's standing towards itself.
RATING_WEIGHT = 0.5


class ModifyRequest(Request):
    """Correct a memory, or change its tags, importance or pin. New `content` supersedes the old
    and gets a new id."""

    id: args.Name
    reason: args.Sentence
    content: args.Content | None = None
    tags: args.Tags | None = Field(None, description="Replaces its tags.")
    importance: args.Importance | None = None
    pinned: bool | None = None
    # For a client that must send `[]`, `0` and `false` for whatever it does not mean.
    clear: Annotated[
        list[Literal["tags", "importance", "pinned"]], BeforeValidator(args.one_or_many)
    ] = Field(default_factory=list)

    @model_validator(mode="after")
    def _changes_something(self) -> Self:
        for name in self.clear:
            if getattr(self, name):
                raise ValueError(f"`{name}` is both given and in `clear`; choose one")
            setattr(self, name, {"tags": [], "importance": 0.0, "pinned": False}[name])
        if (self.content, self.tags, self.importance, self.pinned) == (None,) * 4:
            raise ValueError("Nothing to change: give content, tags, importance, pinned or clear")
        return self


class Modified(Reply):
    id: str
    supersedes: str | None = None
    warnings: list[str]

    def text(self) -> str:
        outcome = f"Stored {self.id}, which supersedes {self.supersedes}"
        return "\n".join([outcome if self.supersedes else f"Updated {self.id}", *self.warnings])


@operation("memory_modify", "write", "agent", remote=True)
def modify_memory(call: Call, request: ModifyRequest, keywords: Keywords) -> Modified:
    old = find_in_scope(call, request.id)
    require_author(call, old)
    require_owner(call, old)
    require_current(call.store, old)
    changes = _annotations(call, old, request)
    if request.content is not None and request.content.strip() != old.content:
        draft = _correction(call, replace(old, **changes), request.content)
        stored = save(call, keywords, draft, old, request.reason)
        supersedes = old.id if stored.id != old.id else None
        warnings = [*stored.warnings, *_expiry_warnings(call, old)]
        return Modified(id=stored.id, supersedes=supersedes, warnings=warnings)
    if request.pinned is False:
        require_may_retire(call, old, "edit --unpin")
    if changes:
        change(call, old, "modified", request.reason, **changes)
    return Modified(id=old.id, warnings=[])


def _annotations(call: Call, old: Evidence, request: ModifyRequest) -> Changes:
    changes = Changes()
    if request.tags is not None:
        changes["tags"] = _admitted_tags(call, old, request.tags)
    if request.importance is not None:
        changes["importance"] = request.importance
    if request.pinned is not None:
        changes["pinned"] = request.pinned
    return changes


def _admitted_tags(call: Call, old: Evidence, tags: list[str]) -> list[str]:
    [admission] = admit(call.runtime, [replace(old, content="", hints=[], tags=tags)])
    if reasons := admission.entry.withheld_for:
        raise SignetError(f"Those tags would be withheld ({', '.join(reasons)}). Use plain words.")
    return admission.entry.evidence.tags


def _has_expired(call: Call, memory: Evidence) -> bool:
    return memory.valid_until is not None and memory.valid_until < call.now


def _expiry_warnings(call: Call, old: Evidence) -> list[str]:
    if not _has_expired(call, old):
        return []
    return [
        f"It expired on {old.valid_until:%Y-%m-%d} and stays expired. "
        "If it holds again, save it as a new memory."
    ]


def _correction(call: Call, old: Evidence, content: str) -> Evidence:
    wording = read_prefixes(content)
    return replace(
        old,
        id=new_id("memory"),
        content=wording.content,
        origin="person" if call.caller.person else "agent",
        harness=call.caller.harness,
        recorded_at=call.now,
        occurred_at=old.occurred_at if _has_expired(call, old) else call.now,
        tags=[*old.tags, *wording.tags],
        pinned=old.pinned or wording.critical,
        structured=None,  # It stated the old facts.
        feedback=0.0,
        supersedes=old.id,
    )


class ReplaceRequest(Request):
    id: args.Name
    by: args.Name
    reason: args.Sentence


@operation("memory_replace", "write", "person", "retire one memory in favour of another")
def replace_memory(call: Call, request: ReplaceRequest) -> Modified:
    """For when a save turns out to have been a correction."""
    old, new = find_visible(call, request.id), find_visible(call, request.by)
    if old.id == new.id or {old.kind, new.kind} != {"memory"}:
        raise SignetError("Only a memory can be replaced, and only by another one.")
    require_current(call.store, old)
    require_current(call.store, new)
    change(call, old, "superseded", request.reason, state="superseded", superseded_by=new.id)
    return Modified(id=new.id, supersedes=old.id, warnings=[])


class FeedbackRequest(Request):
    """Rate results that helped (1) or misled (-1), so that later searches rank them accordingly."""

    ratings: Annotated[
        dict[args.Name, Annotated[float, Field(ge=-1, le=1, allow_inf_nan=False)]],
        Field(min_length=1, max_length=args.MAX_LIMIT, description="id: rating"),
        BeforeValidator(args.decoded),
    ]


class Rated(Reply):
    rated: list[str]

    def text(self) -> str:
        return f"Recorded {counted(len(self.rated), 'rating')}"


@operation("memory_feedback", "write", "agent", remote=True)
def rate_memories(call: Call, request: FeedbackRequest) -> Rated:
    for evidence_id, rating in request.ratings.items():
        evidence = find_visible(call, evidence_id)
        standing = evidence.feedback + (rating - evidence.feedback) * RATING_WEIGHT
        change(call, evidence, "rated", None, feedback=round(standing, 3))
    return Rated(rated=list(request.ratings))
