"""Undoing a wrong merge of projects, whether a person or a reused folder caused it."""

from dataclasses import dataclass, replace
from datetime import UTC, datetime
from pathlib import Path

import numpy as np
from pydantic import Field

from signet_mcp import schema as args
from signet_mcp.core.intake import admit, keep, new_id
from signet_mcp.core.lifecycle import record_all, require_current, require_may_retire
from signet_mcp.core.operation import Call, operation
from signet_mcp.core.projects import (
    Place,
    checkout_times,
    find_project,
    folders_of,
    id_for,
    place_named,
    place_of,
    require_project,
    unused_id,
)
from signet_mcp.core.summary import SHORTEST_EXCERPT, Summary, summarise
from signet_mcp.core.visibility import find_in_scope, viewer_of, visible_rows
from signet_mcp.errors import SignetError
from signet_mcp.schema import Reply, Request
from signet_mcp.text import counted, unbroken
from signet_store.records import Evidence
from signet_store.scopes import Project
from signet_store.sessions import Captures
from signet_store.store import Store

MOST_LISTED = 50
ALWAYS = datetime.min.replace(tzinfo=UTC)


class SplitRequest(Request):
    part: args.Sentence = "."
    move: args.Ids = Field(default_factory=list)


class Split(Reply):
    id: str
    name: str
    split_from: str | None = None
    moved: int
    # Rows that may belong to either project. They stay where they were.
    undecided: int = 0
    rows: list[Summary] = Field(default_factory=list)

    def text(self) -> str:
        outcome = f"{counted(self.moved, 'row')} moved to {self.name} ({self.id})."
        if not self.split_from:
            return unbroken(outcome)
        lines = [
            unbroken(f"{self.name} is no longer part of {self.split_from}. {outcome}"),
            "Sources, messages and what was forgotten stay with the project that they were in.",
        ]
        if self.undecided:
            lines.append(
                f"Signet cannot tell which project {counted(self.undecided, 'row')} came from, and "
                f"left them. Move any with `signet project split {self.id} --move ID`."
            )
        return "\n".join([*lines, *(row.line() for row in self.rows)])


@dataclass(frozen=True)
class _Part:
    whole: Project
    id: str
    name: str
    aliases: list[str]


@operation("project_split", "write", "admin", "split a project")
def split_project(call: Call, request: SplitRequest) -> Split:
    store = call.store
    named = [_movable(call, each) for each in dict.fromkeys(request.move)]
    part = _part_meant(call, request.part, may_swap=not named)
    if part is None:
        target = require_project(store, call.caller.cwd, request.part)
        if not named:
            raise SignetError(
                f"{request.part!r} names no merged part of {target.name}. Give the folder, remote "
                "or former name of what does not belong in it; `signet project list` shows them."
            )
        moved = _move(call, [row for row in named if row.project not in target.ids], target.id)
        return Split(id=target.id, name=target.name, moved=moved)
    theirs, undecided = _sort_rows(call, part)
    store.projects.split(part.whole, part.id, part.name, part.aliases)
    moving = {row.id: row for row in [*theirs, *named] if row.project != part.id}
    moved = _move(call, list(moving.values()), part.id)
    undecided = [row for row in undecided if row.id not in moving]
    visible = visible_rows(store.catalog, viewer_of(call, all_projects=True))
    listed = sorted((row for row in undecided if visible[row.number]), key=lambda row: row.kind)
    return Split(
        id=part.id,
        name=part.name,
        split_from=f"{part.whole.name} ({part.whole.id})",
        moved=moved,
        undecided=len(undecided),
        rows=[Summary(**summarise(store, row, SHORTEST_EXCERPT)) for row in listed[:MOST_LISTED]],
    )


def _part_meant(call: Call, named: str, *, may_swap: bool) -> _Part | None:
    projects = call.store.projects
    for merged in projects.merged():
        if named.casefold() in (merged.id, merged.name.casefold()):
            whole = require_project(call.store, "/", merged.id)
            return _Part(whole, merged.id, merged.name, merged.aliases)
    place = place_named(call.store, call.caller.cwd, named)
    if place is None or (found := projects.with_alias(place.aliases[0])) is None:
        return None
    if id_for(place) != found.id:
        return _part_at(call.store, found, place)
    # The project began here, so it is whatever joined it that goes.
    joined = [_Part(found, m.id, m.name, m.aliases) for m in projects.merged() if m.id in found.ids]
    joined = joined or [
        part
        for alias in found.aliases
        if alias.startswith("remote:") and alias != place.aliases[0]
        if (part := _part_at(call.store, found, Place(alias.rpartition("/")[2], [alias])))
    ]
    return joined[0] if may_swap and len(joined) == 1 else None


def _part_at(store: Store, whole: Project, place: Place) -> _Part | None:
    clones = [p for p in map(place_of, folders_of(whole)) if p.aliases[0] == place.aliases[0]]
    aliases = {*place.aliases, *(clone.aliases[-1] for clone in clones)}
    for merged in store.projects.merged():
        if merged.id in whole.ids and (aliases & {*merged.aliases} or merged.id == id_for(place)):
            return _Part(whole, merged.id, merged.name, sorted({*aliases, *merged.aliases}))
    if aliases >= set(whole.aliases):
        return None
    name = place.aliases[0].rpartition("/")[2].removesuffix(".git") or place.name
    return _Part(whole, unused_id(store, place), name, sorted(aliases))


def _sort_rows(call: Call, part: _Part) -> tuple[list[Evidence], list[Evidence]]:
    """Of the rows that carry the whole's id: those that are the part's, and those that may be."""
    store, catalog = call.store, call.store.catalog
    wanted = catalog.where("project", part.whole.id) & catalog.where("state", "active")
    rows = store.evidence.fetch(np.flatnonzero(wanted & ~catalog.where("kind", "document")))
    folders = [f for f in folders_of(part.whole) if place_of(f).aliases[-1] in part.aliases]
    times = [each for each in map(checkout_times, folders) if each]
    # A checkout has had its remote at least since its configuration last changed.
    earliest = min((made for made, _ in times), default=ALWAYS)
    settled = max((configured for _, configured in times), default=ALWAYS)
    was_merged = part.id in part.whole.ids
    is_only_place = times and not was_merged and len(folders) == len(folders_of(part.whole))
    if was_merged:  # Until the merge, its rows carried its own id.
        own = store.evidence.fetch(np.flatnonzero(catalog.where("project", part.id))[-1:])
        earliest = own[0].recorded_at if own else ALWAYS
    is_theirs = _sessions_by_place(store, part, rows)
    theirs, undecided = [], []
    for row in rows:
        # History may be imported long after it was said.
        when = row.occurred_at if row.kind == "turn" and not was_merged else row.recorded_at
        verdict = is_theirs.get(_conversation_of(row))
        if when < earliest or verdict is False:
            continue
        if (verdict or is_only_place) and when >= settled and not _is_withheld(store, row):
            theirs.append(row)
        else:
            undecided.append(row)
    return theirs, undecided


def _sessions_by_place(store: Store, part: _Part, rows: list[Evidence]) -> dict[str, bool]:
    """For each session whose hooks gave a folder that is still there: whether it is the part's."""
    known = Captures(store.database).conversations({_conversation_of(row) for row in rows})
    return {
        key: place_of(Path(each.cwd)).aliases[-1] in part.aliases
        for key, each in known.items()
        if each.cwd and Path(each.cwd).is_dir() and find_project(store, each.cwd)
    }


def _conversation_of(row: Evidence) -> str:
    return (row.session or "").rpartition("/")[0]


def _is_withheld(store: Store, row: Evidence) -> bool:
    """A copy in another project would be out of reach of the tombstone that withholds it."""
    return bool(store.catalog.passages["withheld"][store.catalog.passages_of(row.number)].any())


def _movable(call: Call, evidence_id: str) -> Evidence:
    row = find_in_scope(call, evidence_id)
    require_current(call.store, row)
    require_may_retire(call, row, "project split --move")
    if row.kind == "document" or _is_withheld(call.store, row):
        raise SignetError(f"{row.id} is withheld or is part of a source, so it cannot be moved.")
    return row


def _move(call: Call, rows: list[Evidence], project_id: str) -> int:
    """A row's project never changes, so a copy supersedes it. Claims and sync follow from that."""
    drafts = [
        replace(row, id=new_id(row.kind), number=-1, project=project_id, supersedes=row.id)
        for row in rows
    ]
    keep(call.store, admit(call.runtime, drafts))
    for row, draft in zip(rows, drafts, strict=True):
        call.store.evidence.update([row.number], state="superseded", superseded_by=draft.id)
    if rows:
        record_all(call, rows, "superseded", "moved to another project")
    return len(rows)
