"""A member's side: keeping this store and the team's in step. Any step is safe to repeat.

The local store is the queue. What the server has acknowledged is recorded with a cursor, so what
was saved while it was away is simply what lies past the cursor.
"""

import hashlib
from collections.abc import Iterable, Sequence
from contextlib import suppress
from dataclasses import replace
from typing import TYPE_CHECKING

from pydantic import Field

from signet_mcp.core.intake import admit, keep, new_id
from signet_mcp.core.lifecycle import change
from signet_mcp.core.operation import Call, Caller
from signet_mcp.core.projects import ensure_project, find_project, remote_cwd
from signet_mcp.core.runtime import Runtime
from signet_mcp.core.visibility import (
    COLLEAGUE,
    NOT_SHARED,
    SHARED,
    enrol,
    team_rows,
)
from signet_mcp.core.withholding import lift, recheck, release
from signet_mcp.errors import SignetError
from signet_mcp.features.team.exchange import annotations_of
from signet_mcp.features.team.records import (
    Cursor,
    Pulled,
    Pushed,
    SharedRow,
    Wire,
    changed_since,
    draft_of,
    is_whole,
    mark_of,
    shared_row,
)
from signet_mcp.settings import TeamSettings
from signet_store.catalog import Mask
from signet_store.records import Evidence
from signet_store.store import Store
from signet_store.team import Exchanged, ExchangedRows

if TYPE_CHECKING:
    from signet_mcp.features.team.server_client import TeamServer

STATE = "team"  # A key of `meta`.
REASON = "on the team's server"
# Digests that stand for no content: the server may lack the row, or has it as forgotten.
UNSENT, FORGOTTEN = 0, 1
MOST_REFUSALS_KEPT = 20
LONGEST_AGENT = 64


class Progress(Wire):
    # The server's word on itself and on the token.
    url: str = ""
    generation: str = ""
    agent: str | None = None
    may_write: bool = False
    projects: list[str] | None = None
    epoch: str | None = None
    pulled: Cursor = Cursor()
    # What decided which rows are sent, when `pushed` was reached.
    choice: str = ""
    pushed: Cursor = Cursor()
    refused: dict[str, str] = Field(default_factory=dict)

    @property
    def is_read_only(self) -> bool:
        return self.agent is not None and not self.may_write


class Replica:
    def __init__(self, runtime: Runtime) -> None:
        self._runtime, self._store = runtime, runtime.store
        self.exchanged = ExchangedRows(runtime.store.database)
        self.progress = self._saved_progress()

    def pull(self, server: "TeamServer", settings: TeamSettings) -> None:
        epoch = self.progress.epoch if server.url == self.progress.url else None
        cursor = self.progress.pulled
        # While everything is read anew, the ids that have come. The copies that remain are stale.
        seen: set[str] | None = None
        more = True
        while more and not self._runtime.activity.stopping.is_set():
            page = server.call(
                "team_pull", Pulled, epoch=epoch, cursor=dict(cursor), turns=settings.personal
            )
            seen = set() if page.epoch != epoch else seen
            more = page.more and (page.epoch, page.cursor) != (epoch, cursor)
            epoch, cursor = page.epoch, page.cursor
            with self._store.transaction():
                if self._runtime.settings.team.url != settings.url:
                    return  # The user has just left.
                self._meet(server.url, page)
                self._take(settings, page)
                if seen is not None:
                    seen.update(row.id for row in page.rows)
                    if more:
                        continue
                    self._drop_copies(self.exchanged.by_team_id.keys() - seen)
                self._advance(epoch=epoch, pulled=cursor)

    def push(self, server: "TeamServer", settings: TeamSettings) -> None:
        while self.progress.may_write and not self._runtime.activity.stopping.is_set():
            with self._store.lock:
                if self._runtime.settings.team != settings:
                    return
                start, choice = self._start(settings)
                own = self._store.catalog.where("agent", settings.agent)
                chosen = self._chosen(settings)
                among = own & self._store.catalog.where("kind", "memory")
                if settings.personal or any(each[0] == "t" for each in self.exchanged.by_id):
                    among |= own & self._store.catalog.where("kind", "turn")
                rows, cursor = changed_since(self._store, start, among)
                news = [each for row in rows if (each := self._news(settings, row, chosen))]
                if not rows and cursor.revisions == start.revisions:
                    return
                # Before they go: if the reply is lost, a later forgetting must still follow them.
                unsent = (replace(each, digest=UNSENT) for _, each in news)
                self.exchanged.save([e for e in unsent if e.evidence not in self.exchanged.by_id])
            refused = self._send(server, [row for row, _ in news]) if news else {}
            with self._store.transaction():
                self.exchanged.save([each for _, each in news])
                sent = {row.id for row, _ in news}
                kept = [(k, v) for k, v in self.progress.refused.items() if k not in sent]
                latest = dict([*kept, *refused.items()][-MOST_REFUSALS_KEPT:])
                self._advance(pushed=cursor, choice=choice, refused=latest)

    def unsent(self, settings: TeamSettings) -> int:
        """The new rows that wait for the server. Hold the store's lock."""
        return int(self._chosen(settings)[self._start(settings)[0].rows :].sum())

    def leave(self) -> int:
        """Drop the colleagues' memories, and return how many there were."""
        with self._store.transaction():
            dropped = self._drop_copies(self.exchanged.by_team_id)
            self._advance(epoch=None, pulled=Cursor(), refused={})
        return dropped

    def _saved_progress(self) -> Progress:
        return Progress.model_validate_json(self._store.meta.get(STATE) or "{}")

    def _advance(self, **changes: object) -> None:
        before = self.progress
        if (progress := before.model_copy(update=changes)) != before:
            self._store.meta.set(STATE, progress.model_dump_json())
            self._store.database.on_rollback(lambda: setattr(self, "progress", before))
            self.progress = progress

    def _call(self, settings: TeamSettings) -> Call:
        return Call(self._runtime, Caller(settings.agent, remote_cwd(self._store, None), "team"))

    def _meet(self, url: str, page: Pulled) -> None:
        if (url, page.agent) != (self.progress.url, self.progress.agent):
            # What one team was given is not thereby another's.
            self._drop_copies(self.exchanged.by_team_id)
            self.exchanged.drop(list(self.exchanged.by_id))
            self._advance(url=url, agent=page.agent, pushed=Cursor(), refused={})
        if page.generation != self.progress.generation:  # Restored, so it may have missed anything.
            self.exchanged.save([replace(e, digest=UNSENT) for e in self.exchanged.by_id.values()])
            self._advance(generation=page.generation, pushed=Cursor())
        self._advance(may_write=page.may_write, projects=page.projects)

    def _take(self, settings: TeamSettings, page: Pulled) -> None:
        call, by_team_id = self._call(settings), self.exchanged.by_team_id
        if gone := set(page.gone):
            self._drop_copies([each for each in by_team_id if mark_of(each) in gone])
        rows = {row.id: row for row in page.rows}
        stored = self._store.evidence.find_all(map(self._local_id, rows))
        drafts, notes = {}, []
        for row in rows.values():
            is_own, old = row.author == page.agent, stored.get(self._local_id(row.id))
            known = by_team_id.get(row.id)
            if old and not known and is_own and old.agent == settings.agent:
                known = Exchanged(old.id, old.id, is_copy=False)  # It came by sync, or an import.
                notes.append(known)
            if old and known:
                notes += self._follow(call, old, known, row)
            elif draft := self._draft(call, row, is_own=is_own):
                draft.id = new_id(draft.kind) if old else draft.id
                drafts[row.id] = draft
        admitted = zip(drafts, admit(self._runtime, list(drafts.values())), strict=True)
        admissions = {team_id: each for team_id, each in admitted if each.entry.evidence.content}
        keep(self._store, list(admissions.values()))
        for team_id, each in admissions.items():
            copy = each.entry.evidence
            notes.append(Exchanged(copy.id, team_id, is_copy=True, digest=_digest(copy)))
        self.exchanged.save(notes)

    def _draft(self, call: Call, row: SharedRow, *, is_own: bool) -> Evidence | None:
        """Its origin is `other`, from which no rule is learned: nobody here vouches for it."""
        text = row.text
        if not (text and row.author and row.state == "active" and row.id[0] == text.kind[0]):
            return None
        if text.kind != "memory" and not is_own:
            return None
        project = self._project(call, text.project) if text.project else None
        agent = call.caller.agent if is_own else f"{COLLEAGUE}{row.author}"[:LONGEST_AGENT]
        if not is_own:
            enrol(self._store, agent)
        return draft_of(
            row,
            text,
            agent=agent,
            origin="other",
            project=project,
            recorded_at=call.now,
            supersedes=self._local_id(text.supersedes) if is_own and text.supersedes else None,
        )

    def _project(self, call: Call, key: str) -> str:
        with suppress(SignetError):
            return ensure_project(self._store, call.caller.cwd, key).id
        # Several folders here have the name. `signet project merge` says which one is meant.
        return ensure_project(self._store, call.caller.cwd, f"team-{mark_of(key)[:8]}").id

    def _follow(
        self, call: Call, old: Evidence, known: Exchanged, row: SharedRow
    ) -> list[Exchanged]:
        """What has changed here and is yet to be sent comes first, unless the row was forgotten."""
        store, is_own = self._store, old.agent == call.caller.agent
        is_settled = known.digest == _digest(old)
        if old.state == "purged":
            return []
        if row.state in ("forgotten", "purged"):
            if old.state == "forgotten" or known.digest == FORGOTTEN or old.pinned:
                return []
            change(call, old, "forgotten", REASON, state="forgotten", forgotten_at=call.now)
            return [replace(known, digest=FORGOTTEN)]
        if is_own and not is_settled:
            return []
        if old.state == "forgotten":
            if not (is_own and old.kind == "memory"):  # The user chose to do without it.
                return []
            lift(store, [old.id], call.now)
            release(store)
            old.forgotten_at = None
            old.state = old.settled_state()
            change(call, old, "recovered", REASON, state=old.state, forgotten_at=None)
        if row.superseded_by and old.state == "active" and not old.pinned:
            old.state, old.superseded_by = "superseded", self._local_id(row.superseded_by)
            change(
                call, old, "superseded", REASON, state=old.state, superseded_by=old.superseded_by
            )
        if known.is_copy and (changes := annotations_of(call, old, row)):
            change(call, old, "modified", REASON, **changes)
            recheck(store, old := replace(old, **changes))
        return [replace(known, digest=_digest(old))]

    def _drop_copies(self, team_ids: Iterable[str]) -> int:
        """Colleagues' rows only. Their text goes at once, since it is not the user's to keep."""
        known = (self.exchanged.by_team_id[each] for each in team_ids)
        found = self._store.evidence.find_all(each.evidence for each in known if each.is_copy)
        rows = [row for row in found.values() if row.agent.startswith(COLLEAGUE)]
        if numbers := [row.number for row in rows if row.state != "purged"]:
            self._store.evidence.purge(numbers)
        self.exchanged.drop([row.id for row in rows])
        return len(numbers)

    def _local_id(self, team_id: str) -> str:
        known = self.exchanged.by_team_id.get(team_id)
        return known.evidence if known else team_id

    def _team_id(self, evidence_id: str | None) -> str | None:
        known = self.exchanged.by_id.get(evidence_id or "")
        return known.team_id if known else evidence_id

    def _start(self, settings: TeamSettings) -> tuple[Cursor, str]:
        """Another choice of rows starts from the first row again."""
        basis = [settings.model_dump_json(exclude={"wait_seconds"}), self._project_ids(settings)]
        choice = mark_of(repr(basis))
        return self.progress.pushed if choice == self.progress.choice else Cursor(), choice

    def _project_ids(self, settings: TeamSettings) -> list[str] | None:
        """Those that both the settings and the token allow. None if neither names any."""
        limits = [keys for keys in (settings.projects, self.progress.projects) if keys]
        allowed = [{id_ for key in keys for id_ in _ids_named(self._store, key)} for keys in limits]
        return sorted(set.intersection(*allowed)) if allowed else None

    def _chosen(self, settings: TeamSettings) -> Mask:
        """The rows that may go to the server, if they are not there yet."""
        catalog = self._store.catalog
        rows = team_rows(catalog)
        if settings.personal:
            rows |= catalog.where("kind", "memory", "turn")
        if (projects := self._project_ids(settings)) is not None:
            everywhere = catalog.where("project", None) & (self.progress.projects is None)
            rows &= catalog.where("project", *projects) | everywhere
        return rows & catalog.where("agent", settings.agent) & catalog.where("state", "active")

    def _news(
        self, settings: TeamSettings, row: Evidence, chosen: Mask
    ) -> tuple[SharedRow, Exchanged] | None:
        """What the server should be told of a row, and what to record once it has been."""
        known = self.exchanged.by_id.get(row.id)
        is_standing = row.state in ("active", "superseded")
        is_clear = is_standing and is_whole(self._store, row)
        if known is None:
            is_due = settings.since is None or row.recorded_at >= settings.since
            is_due = is_due or SHARED in row.tags or row.supersedes in self.exchanged.by_id
            if not (chosen[row.number] and is_due and is_clear):
                return None
            known = Exchanged(row.id, row.id, is_copy=False)
        digest = _digest(row) + (is_standing and not is_clear)
        if digest == known.digest and row.state != "purged":
            return None
        told = SharedRow(id=known.team_id, state=row.state, importance=row.importance)
        if is_clear:
            told = shared_row(self._runtime, row)
            told.id = known.team_id
            if told.text and chosen[row.number] and known.digest == UNSENT:
                told.text.supersedes = self._team_id(row.supersedes)
            else:
                told.text = None
        if is_standing and not is_clear:
            told.tags = [NOT_SHARED]
        told.superseded_by = self._team_id(row.superseded_by)
        told.recovered = is_standing and known.digest == FORGOTTEN
        return told, replace(known, digest=digest)

    def _send(self, server: "TeamServer", rows: Sequence[SharedRow]) -> dict[str, str]:
        """Why each row that was refused was. One that is too large holds up no other."""
        from signet_mcp.features.team.server_client import Rejected

        sent = [row.model_dump(mode="json", exclude_none=True) for row in rows]
        try:
            return server.call("team_push", Pushed, rows=sent).refused
        except Rejected as error:
            if len(rows) == 1:
                return {rows[0].id: str(error)}
            half = len(rows) // 2
            return self._send(server, rows[:half]) | self._send(server, rows[half:])


def _digest(row: Evidence) -> int:
    if row.state in ("forgotten", "purged"):
        return FORGOTTEN
    changeable = repr([row.superseded_by, sorted(row.tags), round(row.importance, 4)])
    return FORGOTTEN + 1 + int(hashlib.sha256(changeable.encode()).hexdigest()[:15], 16)


def _ids_named(store: Store, key: str) -> list[str]:
    with suppress(SignetError):  # Several have the name, and none is sent.
        if project := find_project(store, remote_cwd(store, None), key):
            return project.ids
    return []
