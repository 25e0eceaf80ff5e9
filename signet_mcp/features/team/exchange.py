"""The server's side: what a member's Signet reads from the team's store, and writes to it."""

import hashlib
from dataclasses import replace

from pydantic import Field

from signet_mcp.core.intake import admit, keep, require_plain_project
from signet_mcp.core.lifecycle import change, record, record_all
from signet_mcp.core.operation import Call, operation
from signet_mcp.core.projects import ensure_project
from signet_mcp.core.visibility import (
    RETIRED,
    Viewer,
    in_scope,
    is_copied,
    team_rows,
    viewer_of,
)
from signet_mcp.core.withholding import lift, recheck, release
from signet_mcp.errors import SignetError
from signet_mcp.features.memory.forget import write_tombstones
from signet_mcp.features.team.records import (
    PAGE_ROWS,
    Cursor,
    Pulled,
    Pushed,
    SharedRow,
    changed_since,
    draft_of,
    is_whole,
    mark_of,
    shared_row,
)
from signet_mcp.schema import Name, Request
from signet_store.evidence import Changes
from signet_store.records import Evidence

REASON = "on its owner's machine"


class PullRequest(Request):
    epoch: Name | None = None
    cursor: Cursor = Field(default_factory=Cursor)
    turns: bool = False  # The caller's own.


@operation("team_pull", "read", "readonly", remote=True)
def pull(call: Call, request: PullRequest) -> Pulled:
    store, catalog, viewer = call.store, call.store.catalog, viewer_of(call, all_projects=True)
    epoch = _epoch(call, viewer, request.turns)
    start = request.cursor if request.epoch == epoch else Cursor()
    own = catalog.where("agent", viewer.agent)
    among = catalog.where("kind", "memory") | (own & catalog.where("kind", "turn") & request.turns)
    among &= ~catalog.where("agent", *(a.name for a in store.agents.all() if is_copied(a)))
    rows, cursor = changed_since(store, start, among)
    theirs = team_rows(catalog) & catalog.where("state", "active")
    offered = in_scope(catalog, viewer) & (own | theirs)
    shown, gone = [], []
    for row in rows:
        if offered[row.number] and row.state in ("forgotten", "purged"):
            shown.append(SharedRow(id=row.id, state=row.state, author=row.agent))
        elif offered[row.number] and is_whole(store, row):
            shown.append(shared_row(call.runtime, row).model_copy(update={"author": row.agent}))
        elif row.number < start.rows and not own[row.number]:
            gone.append(mark_of(row.id))
    project = store.projects.find(call.caller.project or "")
    remotes = [alias for alias in project.aliases if alias.startswith("remote:")] if project else []
    return Pulled(
        agent=viewer.agent,
        may_write=call.caller.role != "readonly",
        projects=(remotes or [f"name:{project.name}"]) if project else None,
        generation=store.meta.generation,
        epoch=epoch,
        cursor=cursor,
        more=bool(rows) or cursor.revisions > start.revisions,
        rows=shown,
        gone=gone,
    )


def _epoch(call: Call, viewer: Viewer, turns: bool) -> str:
    """By whom the viewer cannot read, so that a new colleague changes nothing."""
    readable = {viewer.agent, *viewer.peers, *viewer.colleagues}
    closed = [agent.name for agent in call.store.agents.all() if agent.name not in readable]
    basis = [call.store.meta.generation, viewer.agent, viewer.projects, closed, turns]
    return hashlib.sha256(repr(basis).encode()).hexdigest()[:16]


class PushRequest(Request):
    rows: list[SharedRow] = Field(default_factory=list, max_length=PAGE_ROWS)


@operation("team_push", "write", "agent", remote=True)
def push(call: Call, request: PushRequest) -> Pushed:
    """Each row is told as it now stands, so telling it twice changes nothing."""
    store, sent = call.store, {row.id: row for row in request.rows}
    stored = store.evidence.find_all([*sent, *_named_by(request.rows)])
    own = in_scope(store.catalog, viewer_of(call, all_projects=True))
    own &= store.catalog.where("agent", call.caller.agent)
    foreign = {row.id for row in stored.values() if not own[row.number] or row.kind == "document"}
    drafts, refused = [], {}
    for row in sent.values():
        try:
            if foreign.intersection([row.id, *_named_by([row])]):
                raise SignetError("It names a row that is not this token's to change.")
            if row.id in stored:
                _update(call, stored[row.id], row)
            elif draft := _draft(call, row):
                drafts.append(draft)
        except SignetError as error:
            refused[row.id] = str(error)
    admissions = admit(call.runtime, drafts)
    for each in admissions:
        if not each.entry.evidence.content:
            refused[each.entry.evidence.id] = "It has no text."
        elif each.forgotten and each.entry.evidence.kind == "memory":
            refused[each.entry.evidence.id] = "It repeats wording that was forgotten on the server."
    admissions = [each for each in admissions if each.entry.evidence.id not in refused]
    keep(store, admissions)
    added = (each.entry.evidence for each in admissions)
    if memories := [row for row in added if row.kind == "memory"]:
        record_all(call, memories, "stored", None)
    return Pushed(refused=refused)


def _named_by(rows: list[SharedRow]) -> list[str]:
    links = ((row.superseded_by, row.text and row.text.supersedes) for row in rows)
    return [each for pair in links for each in pair if each]


def _draft(call: Call, row: SharedRow) -> Evidence | None:
    if (text := row.text) is None or row.state != "active":
        return None
    if not row.id.startswith(f"{text.kind[0]}_"):
        raise SignetError(f"That is not the id of a {text.kind}.")
    if call.caller.project and not text.project:
        raise SignetError("It is global, and this token is for one project.")
    require_plain_project(call.runtime, text.project)
    project = ensure_project(call.store, call.caller.cwd, text.project) if text.project else None
    return draft_of(
        row,
        text,
        agent=call.caller.agent,
        origin="agent" if text.kind == "memory" else "other",  # A token is not a person.
        project=project and project.id,
        recorded_at=call.now,
        # Or two people's sessions could be taken for one.
        session=text.session and mark_of(f"{call.caller.agent} {text.session}"),
    )


def _update(call: Call, old: Evidence, row: SharedRow) -> None:
    store = call.store
    if old.state == "purged":
        return
    if old.pinned and row.state != "active":
        raise SignetError("It is pinned on the server, so only a person there can retire it.")
    if row.state in ("forgotten", "purged"):
        if old.state != "forgotten":
            change(call, old, "forgotten", REASON, state="forgotten", forgotten_at=call.now)
            if old.kind == "memory" and not (old.superseded_by or row.superseded_by):
                write_tombstones(call, [old])
        if row.state == "purged":
            store.evidence.purge([old.number])
            record(call, old, "purged", REASON)
        return
    if old.state == "forgotten":
        if not row.recovered:
            return
        lift(store, [old.id], call.now)
        release(store)
        recheck(store, old)
        old.forgotten_at = None
        old.state = old.settled_state()
        change(call, old, "recovered", REASON, state=old.state, forgotten_at=None)
    if row.superseded_by and old.state == "active":
        change(call, old, "superseded", REASON, state="superseded", superseded_by=row.superseded_by)
    if changes := annotations_of(call, old, row):
        change(call, old, "modified", REASON, **changes)
        recheck(store, replace(old, **changes))


def annotations_of(call: Call, old: Evidence, row: SharedRow) -> Changes:
    """Those that differ. Each store decides for itself which rules have ended."""
    tags = [tag for tag in row.tags if tag != RETIRED] + [RETIRED] * (RETIRED in old.tags)
    changes = Changes()
    if set(tags) != set(old.tags):
        [admission] = admit(call.runtime, [replace(old, content="", hints=[], tags=tags)])
        if set(admission.entry.evidence.tags) != set(old.tags):
            changes["tags"] = admission.entry.evidence.tags
    if abs(row.importance - old.importance) > 1e-6:
        changes["importance"] = row.importance
    return changes
