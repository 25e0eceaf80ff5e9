"""The `session_list` and `session_get` operations."""

from typing import Self

from pydantic import Field, model_validator

from signet_mcp import schema as args
from signet_mcp.core.operation import Call, operation
from signet_mcp.core.projects import project_name
from signet_mcp.core.summary import footnotes
from signet_mcp.core.visibility import Filters, viewer_of
from signet_mcp.errors import SignetError
from signet_mcp.features.capture.actions import checkouts_of
from signet_mcp.features.knowledge.knowledge_base import KnowledgeBase
from signet_mcp.features.sessions.attempts import failed_attempts
from signet_mcp.features.sessions.digest import Digest, Sessions, Status, failure_text, open_todos
from signet_mcp.features.sessions.resuming import checkout_of
from signet_mcp.language.reports import gist_of
from signet_mcp.schema import Record, Reply, Request
from signet_mcp.text import one_line, unbroken
from signet_store.lookups import Lookups

OUTCOME_LENGTH, ITEM_LENGTH = 240, 200
MOST_ITEMS = 20
SHORTEST_KEY_PREFIX = 6


class SessionSummary(Record):
    session_key: str | None
    harness: str | None
    time: args.Timestamp  # When it was last active.
    branch: str | None
    goal: str
    outcome: str
    status: Status
    project: str | None

    @classmethod
    def of(cls, digest: Digest) -> "SessionSummary":
        store, last = digest.sessions.store, digest.tail[-1]
        return cls(
            session_key=last.session_key,
            harness=last.harness,
            time=digest.ended,
            branch=checkout_of(digest).branch,
            goal=digest.title,
            outcome=gist_of(digest.result.text, OUTCOME_LENGTH) if digest.result else "",
            status=digest.status,
            project=project_name(store, last.project),
        )

    def line(self) -> str:
        when = f"{self.time.astimezone():%Y-%m-%d %H:%M}"
        labels = ", ".join(
            filter(None, [when, self.harness, self.project, self.branch, self.status])
        )
        told = {"Goal": self.goal, "Outcome": self.outcome}
        lines = [f"  {name}: {text}" for name, text in told.items() if text]
        return "\n".join([unbroken(f"session {self.session_key} ({labels})"), *lines])


class ListRequest(Request):
    """List past sessions, newest first, with the goal and outcome of each."""

    since: args.Moment | None = Field(None, description="ISO date or time.")
    until: args.ClosingMoment | None = None
    branch: args.Name | None = None
    limit: args.Limit = 10
    project: args.Sentence | None = None
    all_projects: bool = False

    @model_validator(mode="after")
    def _in_order(self) -> Self:
        if self.since and self.until and self.since > self.until:
            raise ValueError("`since` is later than `until`; swap them")
        return self


class SessionList(Reply):
    sessions: list[SessionSummary]
    more: int
    hint: str
    degraded: list[str]

    def text(self) -> str:
        lines = [session.line() for session in self.sessions]
        return "\n".join([*lines, self.hint, *footnotes([], self.degraded)])


@operation("session_list", "read", "readonly", remote=True)
def list_sessions(call: Call, request: ListRequest, knowledge: KnowledgeBase) -> SessionList:
    filters = Filters.model_validate(
        request.model_dump(exclude={"branch", "limit"}, exclude_none=True)
    )
    viewer = viewer_of(call, request.project, all_projects=request.all_projects)
    sessions = Sessions.seen_by(call.store, knowledge, viewer)
    found = sessions.threads(filters.rows(call))
    if request.branch and found:
        known = checkouts_of(call.store, [name for threads in found for name in threads])
        on_branch = {name for name, there in known.items() if there.branch == request.branch}
        found = [threads for threads in found if on_branch.intersection(threads)]
    shown = [SessionSummary.of(sessions.digest(each)) for each in found[: request.limit]]
    more = len(found) - len(shown)
    hint = f"{more:,} earlier ones need a higher `limit` or an `until`. " * bool(more)
    hint += "session_get (`signet sessions --key KEY`) tells more of one."
    return SessionList(
        sessions=sorted(shown, key=lambda each: each.time, reverse=True),
        more=more,
        hint=hint if shown else "No session matches. `all_projects` looks in every project.",
        degraded=filters.degraded(call),
    )


class GetRequest(Request):
    """Read a session's digest: goal, result, files, open todos, and attempts that failed."""

    session_key: args.Name


class SessionDigest(SessionSummary, Reply):
    started: args.Timestamp
    worktree: str | None
    added: list[str]  # What the user asked for, or of it, on the way.
    files: list[str]
    commits: list[str]
    todos: list[str]
    failure: str | None
    attempts: list[str]
    turns: int
    first_turn: str
    last_turn: str
    hint: str

    def text(self) -> str:
        lists = {
            "The user added": self.added,
            "Tried without success": self.attempts,
            "Open todos": self.todos,
        }
        values = {
            "Still failing": self.failure,
            "Files changed": ", ".join(self.files),
            "Commits": ", ".join(self.commits),
            "Worktree": self.worktree,
        }
        lines = [self.line()]
        for name, items in lists.items():
            lines += [f"  {name}:"] * bool(items) + [f"  - {item}" for item in items]
        lines += [unbroken(f"  {name}: {value}") for name, value in values.items() if value]
        return "\n".join([*lines, self.hint])


@operation("session_get", "read", "readonly", remote=True)
def get_session(call: Call, request: GetRequest, knowledge: KnowledgeBase) -> SessionDigest:
    sessions = Sessions.seen_by(call.store, knowledge, viewer_of(call, all_projects=True))
    digest = _named(sessions, request.session_key)
    [first], last = call.store.evidence.fetch(digest.main_thread[:1]), digest.tail[-1]
    summary = dict(SessionSummary.of(digest))
    todos = open_todos(digest.todos.action) if digest.todos else []
    return SessionDigest(
        **summary | {"outcome": digest.result.text if digest.result else ""},
        started=digest.started,
        worktree=checkout_of(digest).worktree,
        added=[one_line(each.text, ITEM_LENGTH) for each in digest.additions[-MOST_ITEMS:]],
        files=digest.files[: 2 * MOST_ITEMS],
        commits=digest.commits[-MOST_ITEMS:],
        todos=[one_line(each, ITEM_LENGTH) for each in todos[:MOST_ITEMS]],
        failure=digest.failure and failure_text(sessions, digest.failure.action),
        attempts=[each.text for each in failed_attempts(digest)[-MOST_ITEMS // 2 :]],
        turns=len(digest.numbers),
        first_turn=first.id,
        last_turn=last.id,
        hint=f"To read its {len(digest.numbers):,} turns, call memory_get (`signet show`) with "
        f"`context` 20 and the id {first.id} (the first) or {last.id} (the last).",
    )


def _named(sessions: Sessions, key: str) -> Digest:
    """By its key, the start of that, or the id of one of its turns."""
    store = sessions.store
    keys = {n: k for n, k in Lookups(store.database).with_session_key(key) if sessions.turns[n]}
    rows = [number for number, whole in keys.items() if whole == key]
    if not rows and len(key) >= SHORTEST_KEY_PREFIX:
        if len(choices := sorted(set(keys.values()))) > 1:
            raise SignetError(f"Several sessions begin so. Give one of: {', '.join(choices[:5])}.")
        rows = [*keys, *store.evidence.numbers_of([key]).values()]
    if digest := next(sessions.latest(sessions.mask_of(rows)), None):
        return digest
    raise SignetError(
        f"No session has the key {key!r}. session_list (`signet sessions`) shows the keys."
    )
