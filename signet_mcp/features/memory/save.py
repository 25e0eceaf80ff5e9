"""Saving a memory: its prefixes, its type, and the memories that it repeats or resembles."""

import json
import re
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Literal, Self

import numpy as np
from pydantic import BeforeValidator, Field, model_validator

from signet_mcp import schema as args
from signet_mcp.core.intake import Admission, admit, keep, new_id, require_plain_project
from signet_mcp.core.lifecycle import (
    change,
    record,
    require_author,
    require_current,
    require_may_retire,
)
from signet_mcp.core.operation import Call, operation
from signet_mcp.core.projects import checkout_at, ensure_project, has_no_project
from signet_mcp.core.summary import DEFAULT_IMPORTANCE
from signet_mcp.core.visibility import (
    agent_viewer,
    author_of,
    deliverable_text,
    find_in_scope,
    in_scope,
    is_colleagues,
    visible_passages,
    visible_rows,
)
from signet_mcp.errors import SignetError
from signet_mcp.features.knowledge.reversals import find_reversed
from signet_mcp.features.recall.indexes import Keywords
from signet_mcp.language.terms import query_terms
from signet_mcp.schema import Record, Reply, Request
from signet_mcp.text import one_line, storable
from signet_store.evidence import Changes
from signet_store.records import Evidence
from signet_store.store import Store

_CRITICAL = re.compile(r"\s*critical:\s*", re.IGNORECASE)
_TAGS = re.compile(r"\s*\[([^\[\]\n]{1,256})\]:\s*")
_TYPES = {
    "preference": r"prefer(s|red)?|likes|dislikes|wants?|favou?rite",
    "decision": r"decided?|decision|agreed|chose|will use",
    "learning": r"learn(ed|t)|discovered|turns out|til",
    "issue": r"bugs?|issue|broken",
    "rule": r"never|always|must",
}


@dataclass(frozen=True)
class Wording:
    content: str
    critical: bool
    tags: list[str]


def read_prefixes(text: str) -> Wording:
    """Each prefix may stand once, in either order."""
    critical, tags = False, None
    while True:
        if not critical and (match := _CRITICAL.match(text)):
            critical = True
        elif tags is None and (match := _TAGS.match(text)):
            tags = match[1].split(",")
        else:
            return Wording(text, critical, tags or [])
        text = text[match.end() :]


def guess_type(text: str) -> str:
    opening = text[:500].lower()
    matches = (name for name, words in _TYPES.items() if re.search(rf"\b({words})\b", opening))
    return next(matches, "fact")


# The share of their words that two texts must have in common to be worth pointing out.
SIMILAR = 0.5
HANDOFF_TYPE, BRANCH_LOCATOR = "handoff", "branch:"
MOST_SIMILAR = 3
# Only the start of a long text is compared.
COMPARED_CHARACTERS = 1000


def find_duplicate(store: Store, new: Evidence) -> Evidence | None:
    """The agent's own current memory that says the same, for the same time, to the same readers."""
    catalog = store.catalog
    rows = catalog.rows["content_hash"] == new.content_hash
    if not rows.any():
        return None
    rows &= catalog.where("kind", "memory") & catalog.where("state", "active")
    rows &= catalog.where("agent", new.agent) & (catalog.rows["private"] == new.private)
    rows &= in_scope(catalog, agent_viewer(store, new.agent, store.projects.ids_of(new.project)))
    return next(
        (old for old in store.evidence.fetch(np.flatnonzero(rows)) if _repeats(new, old)), None
    )


def find_similar(call: Call, keywords: Keywords, new: Evidence) -> list[Evidence]:
    """By shared words, because the write path never waits for the embedding model."""
    words = _words(new)
    if not words:
        return []
    catalog, index = call.store.catalog, keywords.current()
    shared = np.bincount(index.holders(words))
    passages = np.flatnonzero(shared >= len(words) * SIMILAR)
    if not len(passages):
        return []
    viewer = agent_viewer(call.store, new.agent, call.store.projects.ids_of(new.project))
    memories = visible_rows(catalog, viewer) & catalog.where("kind", "memory")
    passages = passages[visible_passages(catalog, memories)[passages]]
    closeness = shared[passages] / (len(words) + index.lengths[passages])
    best = passages[np.lexsort((-passages, -closeness))[: MOST_SIMILAR * 2]]
    candidates = call.store.evidence.fetch(dict.fromkeys(catalog.passages["evidence"][best]))
    similar = [old for old in candidates if _overlap(words, _words(old)) >= SIMILAR]
    return [old for old in similar if old.id != new.supersedes][:MOST_SIMILAR]


def _find_reversed_memories(call: Call, keywords: Keywords, new: Evidence) -> list[Evidence]:
    viewer = agent_viewer(call.store, new.agent, call.store.projects.ids_of(new.project))
    found = [old for old, _ in find_reversed(call.store, keywords.current(), new)]
    if not found:
        return []
    shown = visible_rows(call.store.catalog, viewer)
    return [
        old
        for old in found
        if old.kind == "memory" and shown[old.number] and old.id != new.supersedes
    ]


def _repeats(new: Evidence, old: Evidence) -> bool:
    is_dated = new.occurred_at != new.recorded_at
    return (
        (new.valid_from, new.valid_until) == (old.valid_from, old.valid_until)
        and (not is_dated or new.occurred_at == old.occurred_at)
        and new.structured in (None, old.structured)
        # A correction may change no more than case or punctuation.
        and not (new.supersedes == old.id and new.content != old.content)
    )


def _words(evidence: Evidence) -> set[str]:
    return set(query_terms(evidence.content[:COMPARED_CHARACTERS]))


def _overlap(these: set[str], those: set[str]) -> float:
    return 2 * len(these & those) / (len(these) + len(those))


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
    supersedes: str | None = None

    def text(self) -> str:
        outcome = {"stored": "Stored", "duplicate": "Already stored as", "withheld": "Withheld"}
        retired = f". It supersedes {self.supersedes}, now retired." if self.supersedes else ""
        return "\n".join([f"{outcome[self.status]} {self.id}{retired}", *self.warnings])


@operation("memory_store", "write", "agent", remote=True)
def store_memory(call: Call, request: StoreRequest, keywords: Keywords) -> Stored:
    replaced = find_in_scope(call, request.supersedes) if request.supersedes else None
    stored = save(call, keywords, draft_of(call, request, replaced), replaced)
    if has_no_project(call.caller.cwd) and not (request.scope or request.project or replaced):
        warning = "No project was named, so it is global, not the team's. To share, give `project`."
        return stored.model_copy(update={"warnings": [*stored.warnings, warning]})
    return stored


def save(
    call: Call,
    keywords: Keywords,
    draft: Evidence,
    replaced: Evidence | None = None,
    reason: str | None = None,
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
        stored = _add(call, keywords, admission, reason)
    if replaced and replaced.id != stored.id:
        if stored.status == "withheld":
            raise SignetError(
                f"{replaced.id} was kept, because its replacement would be withheld "
                f"({', '.join(admission.entry.withheld_for)}). Reword it as a plain fact."
            )
        change(call, replaced, "superseded", reason, state="superseded", superseded_by=stored.id)
        if stored.status == "duplicate":
            stored = stored.model_copy(update={"supersedes": replaced.id})
    return stored


def _require_replaceable(call: Call, replaced: Evidence) -> None:
    if replaced.kind != "memory":
        raise SignetError(
            f"{replaced.id} is a {replaced.kind}, which records what was said and cannot be "
            "replaced. Store the correction as a new memory."
        )
    require_author(call, replaced)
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
        locator=_branch_locator(call, request),
        tags=[*wording.tags, *request.tags],
        hints=request.hints,
        structured=json.dumps(facts) if facts else None,
        supersedes=request.supersedes,
        importance=usual_importance if request.importance is None else request.importance,
        pinned=request.pinned or wording.critical,
    )


def _branch_locator(call: Call, request: StoreRequest) -> str | None:
    """A handoff is for the branch that it was written on."""
    is_handoff = (request.type or "").lower() == HANDOFF_TYPE
    is_from_here = not (request.project or request.occurred_at)
    checkout = checkout_at(Path(call.caller.cwd)) if is_handoff and is_from_here else None
    branch = checkout and checkout.branch()
    return BRANCH_LOCATOR + storable(branch[:200]) if branch else None


def _project(call: Call, request: StoreRequest, replaced: Evidence | None) -> str | None:
    if request.scope == "global":
        return None
    # A correction must reach everyone who could see what it corrects.
    if replaced and not (request.scope or request.project):
        return replaced.project
    if has_no_project(call.caller.cwd) and not (request.scope or request.project):
        return None
    require_plain_project(call.runtime, request.project)
    return ensure_project(call.store, call.caller.cwd, request.project).id


def _add(call: Call, keywords: Keywords, admission: Admission, reason: str | None) -> Stored:
    evidence = admission.entry.evidence
    reversed_ones = _find_reversed_memories(call, keywords, evidence)
    alike = {old.id: old for old in (*reversed_ones, *find_similar(call, keywords, evidence))}
    similar = [
        Similar(id=old.id, content=one_line(deliverable_text(call.store, old), 160))
        for old in list(alike.values())[:MOST_SIMILAR]
    ]
    keep(call.store, [admission])
    record(call, evidence, "stored", reason)
    advice = [
        f"{'Reverses' if alike[old.id] in reversed_ones else 'Similar to'} {old.id}: "
        f'"{old.content}". {_if_replaced(call, alike[old.id])}'
        for old in similar
    ]
    return Stored(
        id=evidence.id,
        status="withheld" if admission.entry.is_withheld else "stored",
        warnings=[*_warnings(admission), *advice],
        similar=similar,
    )


def _if_replaced(call: Call, old: Evidence) -> str:
    if is_colleagues(call.store, call.caller.agent, old):
        return f"It is {author_of(call.store, old)}'s, so if it is wrong, tell the user."
    return f"If this replaces it, store it again with supersedes={old.id}."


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
