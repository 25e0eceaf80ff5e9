"""What a caller may see. A row is delivered if its lifecycle, scope and safety all allow it.

Any text of a row's that goes into a reply, a hook's output or a prompt comes from here.
"""

import unicodedata
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Self

from pydantic import Field, model_validator

from signet_mcp.core.operation import Call
from signet_mcp.core.projects import find_project, follow_project, has_no_project
from signet_mcp.core.tombstones import find_forgotten, find_in_text, labels_of
from signet_mcp.core.withholding import FORGOTTEN, recheck_once
from signet_mcp.errors import SignetError
from signet_mcp.safety.policy import scan
from signet_mcp.schema import (
    CLAIM,
    ClosingMoment,
    Moment,
    Name,
    Request,
    Sentence,
    Tags,
    normal_tags,
)
from signet_mcp.workspace import DEFAULT_AGENT
from signet_store.catalog import Catalog, Mask
from signet_store.records import Entry, Evidence, Kind, State
from signet_store.scopes import Agent
from signet_store.store import Store

UNKNOWN_PROJECT = "unknown_project"

# Memories of these types are about one person, or one of their sessions.
PERSONAL_TYPES = ("preference", "handoff")
# Tags with which an owner decides otherwise.
SHARED, NOT_SHARED = "share:team", "share:no"
# Signet's tags on a rule that has ended: in this store's graph, or in another store's.
RETIRED, RETIRED_ELSEWHERE = "share:retired", "share:retired-elsewhere"
# Before a colleague's name on a member's machine, so that it cannot be a local agent's.
COLLEAGUE = "team."
# What the team calls the default agent of its server.
HOST = "host"

_UNFINISHED_CALLS = {
    "refused": " [refused by the user: not run]",
    "blocked": " [blocked: not run]",
    "interrupted": " [interrupted]",
}


@dataclass(frozen=True)
class Viewer:
    agent: str
    # The other agents whose rows it may read, private ones aside.
    peers: Sequence[str]
    # The project ids that it sees besides global memory; None for every project.
    projects: Sequence[str] | None
    # The other people, of whose rows it may read only the team's.
    colleagues: Sequence[str] = ()

    def without_colleagues(self) -> "Viewer":
        return replace(self, colleagues=())


def viewer_of(call: Call, project: str | None = None, *, all_projects: bool = False) -> Viewer:
    # A token that has a project is held to it, and a remote caller that names none reads them all.
    if (all_projects and not call.caller.project) or (
        has_no_project(call.caller.cwd) and not project
    ):
        return agent_viewer(call.store, call.caller.agent, None)
    look_up = find_project if call.runtime.settings.frozen else follow_project
    found = look_up(call.store, call.caller.cwd, project)
    return agent_viewer(call.store, call.caller.agent, found.ids if found else [])


def agent_viewer(store: Store, name: str, projects: Sequence[str] | None) -> Viewer:
    agent = store.agents.find(name) or Agent(name)
    peers, colleagues = [], []
    for other in store.agents.all():
        is_allowed = agent.read_policy == "shared" or (
            agent.read_policy == "group" and other.policy_group == agent.policy_group
        )
        if not are_colleagues(agent, other):
            peers += [other.name] * is_allowed
        elif is_copied(other):  # From another server, whose memories are not for passing on.
            colleagues += [other.name] * (not agent.member)
        elif is_allowed:
            colleagues.append(other.name)
    return Viewer(name, peers, projects, colleagues)


def is_copied(agent: Agent) -> bool:
    """Whether it stands for a colleague whose memories are copied here from the team's server."""
    return agent.member and agent.name.startswith(COLLEAGUE)


def are_colleagues(one: Agent, other: Agent) -> bool:
    return one.name != other.name and (one.member or other.member)


def is_colleagues(store: Store, reader: str, row: Evidence) -> bool:
    return are_colleagues(*(store.agents.find(n) or Agent(n) for n in (reader, row.agent)))


def enrol(store: Store, name: str) -> None:
    """Make an agent a member of the team. The default agent is the workspace's owner."""
    agent = store.agents.find(name) or Agent(name, "shared")
    if name != DEFAULT_AGENT and not agent.member:
        store.agents.save(replace(agent, member=True))
    elif store.agents.find(name) is None:
        store.agents.save(Agent(name))


def author_of(store: Store, row: Evidence) -> str | None:
    """Who saved a memory, wherever that may be someone other than the reader."""
    if row.kind != "memory":
        return None
    members = [agent for agent in store.agents.all() if agent.member]
    if all(map(is_copied, members)) and not any(each.name == row.agent for each in members):
        return None
    name = row.agent.removeprefix(COLLEAGUE)
    return HOST if name == DEFAULT_AGENT else name


def team_rows(catalog: Catalog) -> Mask:
    """The rows that their owners share with colleagues, in any state."""
    rows = ~(catalog.where("project", None) | catalog.where("type", *PERSONAL_TYPES))
    rows |= catalog.tagged(SHARED)
    for tag in (NOT_SHARED, RETIRED, RETIRED_ELSEWHERE):
        rows[list(catalog.tags.get(tag, ()))] = False
    return rows & catalog.where("kind", "memory") & ~catalog.rows.flag("private")


def in_scope(catalog: Catalog, viewer: Viewer) -> Mask:
    own = catalog.where("agent", viewer.agent)
    readable = own | (catalog.where("agent", *viewer.peers) & ~catalog.rows.flag("private"))
    if viewer.colleagues:
        standing = team_rows(catalog) & catalog.where("state", "active", "superseded")
        readable |= standing & catalog.where("agent", *viewer.colleagues)
    if viewer.projects is not None:
        readable &= catalog.where("project", None, *viewer.projects)
    return readable


def visible_rows(catalog: Catalog, viewer: Viewer, states: Sequence[State] = ("active",)) -> Mask:
    is_safe = ~catalog.rows.flag("withheld")
    return catalog.where("state", *states) & in_scope(catalog, viewer) & is_safe


def visible_passages(catalog: Catalog, rows: Mask) -> Mask:
    return catalog.passages_in(rows) & ~catalog.passages.flag("withheld")


def live_passages(catalog: Catalog) -> Mask:
    """The passages that some viewer could be shown."""
    return visible_passages(catalog, catalog.where("state", "active"))


def deliverable_text(store: Store, evidence: Evidence, start: int = 0) -> str:
    """A visible row's content from `start` on, with a marker for each withheld passage."""
    changed = recheck_once(store, evidence)  # The catalog may not show that until a commit.
    flags = store.catalog.passages["withheld"][store.catalog.passages_of(evidence.number)]
    if not (changed or flags.any()):
        return evidence.content[start:] + _unfinished_note(evidence)
    return "".join(
        f"[withheld: {', '.join(passage.withheld_for)}]\n"
        if passage.withheld_for
        else evidence.content[max(passage.start, start) : passage.stop]
        for passage in store.evidence.passages_of(evidence.number)
        if not passage.hint and passage.stop > start
    )


def _unfinished_note(evidence: Evidence) -> str:
    """A tool call's text is stored before its end is known. Capture tags it with that later."""
    tags = evidence.tags if evidence.role == "tool" else ()
    return "".join(_UNFINISHED_CALLS.get(tag, "") for tag in tags)


def withheld_text(call: Call, evidence: Evidence) -> str | None:
    """All that approval would release, with invisible characters spelled out, for a person only.

    With no terminal, the reader may well be a model.
    """
    if not call.caller.person:
        return None
    pieces = [
        evidence.content[passage.start : passage.stop].strip()
        for passage in call.store.evidence.passages_of(evidence.number)
        if passage.withheld_for and FORGOTTEN not in passage.withheld_for and not passage.hint
    ]
    text = "\n".join([*pieces, *(label for label in labels_of(evidence) if scan(label))])
    return "".join(f"<U+{ord(char):04X}>" if _is_unseen(char) else char for char in text)


def _is_unseen(char: str) -> bool:
    return unicodedata.category(char) == "Cf" or "VARIATION SEL" in unicodedata.name(char, "")


def forgotten_text(call: Call, evidence: Evidence) -> str:
    """For a person who is deciding whether to recover it."""
    return evidence.content if call.caller.person else f"[withheld: {FORGOTTEN}]"


def unforgotten(store: Store, evidence: Evidence) -> Evidence | None:
    """A row as it may leave for its owner's export or other machines: whole, but for what was
    forgotten. None if that leaves nothing."""
    if evidence.state not in ("active", "superseded"):
        return None
    if not find_forgotten(store, evidence):
        return evidence
    recheck_once(store, evidence)
    passages = [each for each in store.evidence.passages_of(evidence.number) if not each.hint]
    kept = [evidence.content[p.start : p.stop] for p in passages if FORGOTTEN not in p.withheld_for]
    return replace(evidence, content="".join(kept)) if kept else None


def deliverable_note(store: Store, about: Evidence, note: str | None) -> str | None:
    """Text that is kept beside a row, such as a reason, or a marker in its place."""
    if not note:
        return note
    reasons: set[str] = {finding.reason for finding in scan(note)}
    if find_in_text(store, about, note):
        reasons.add(FORGOTTEN)
    return f"[withheld: {', '.join(sorted(reasons))}]" if reasons else note


def find_in_scope(call: Call, evidence_id: str) -> Evidence:
    """A row that the caller may know of, in any state. Its text is not yet cleared for delivery."""
    if evidence_id.startswith(CLAIM):
        raise SignetError(
            f"{evidence_id!r} is a claim, which follows its evidence. "
            "Use the id of one of its sources: `signet knowledge explain` shows them."
        )
    evidence = call.store.evidence.find(evidence_id)
    viewer = viewer_of(call, all_projects=True)
    if evidence is None or not in_scope(call.store.catalog, viewer)[evidence.number]:
        raise SignetError(
            f"No memory has id {evidence_id!r}. Search first, then pass an id from the results."
        )
    return evidence


def find_visible(call: Call, evidence_id: str) -> Evidence:
    """A current or superseded row that the caller may read, or an error that says why not."""
    evidence = find_in_scope(call, evidence_id)
    viewer = viewer_of(call, all_projects=True)
    recheck_once(call.store, evidence)
    if visible_rows(call.store.catalog, viewer, ("active", "superseded"))[evidence.number]:
        return evidence
    if evidence.state == "purged":
        raise SignetError(f"{evidence.id} was forgotten for good. Search for something else.")
    if evidence.state == "forgotten":
        raise SignetError(
            f"{evidence.id} was forgotten. `signet recover {evidence.id}` brings it back."
        )
    if FORGOTTEN in Entry(evidence, call.store.evidence.passages_of(evidence.number)).withheld_for:
        raise SignetError(
            f"{evidence.id} repeats wording that was forgotten. "
            "`signet tombstone list` shows what a person can lift."
        )
    raise SignetError(
        f"{evidence.id} is withheld from models. A person can see it with `signet review list`."
    )


class Filters(Request):
    kind: Kind | None = None
    type: Name | None = None
    tags: Tags = Field(default_factory=list, description="Has all of these.")
    since: Moment | None = Field(None, description="ISO date or time; said or happened from then.")
    until: ClosingMoment | None = None
    project: Sentence | None = Field(None, description="A name or folder; default: this one.")
    all_projects: bool = False

    @model_validator(mode="after")
    def _in_order(self) -> Self:
        if self.since and self.until and self.since > self.until:
            raise ValueError("`since` is later than `until`; swap them")
        return self

    def viewer(self, call: Call) -> Viewer:
        return viewer_of(call, self.project, all_projects=self.all_projects)

    def rows(self, call: Call) -> Mask:
        """The rows that the caller may see and that pass every filter."""
        return self.rows_for(call.store.catalog, self.viewer(call))

    def rows_for(self, catalog: Catalog, viewer: Viewer) -> Mask:
        rows = visible_rows(catalog, viewer)
        if self.kind:
            rows &= catalog.where("kind", self.kind)
        if self.type:
            rows &= catalog.where("type", self.type.lower())
        for tag in normal_tags(self.tags):
            rows &= catalog.tagged(tag) | catalog.tagged(f"#{tag}")  # As a release stored it.
        if self.since:
            rows &= catalog.rows["occurred_at"] >= self.since.timestamp()
        if self.until:
            rows &= catalog.rows["occurred_at"] <= self.until.timestamp()
        return rows

    def degraded(self, call: Call) -> list[str]:
        """A misspelt project must not pass for one with no matches."""
        known = not self.project or find_project(call.store, call.caller.cwd, self.project)
        return [] if known else [UNKNOWN_PROJECT]
