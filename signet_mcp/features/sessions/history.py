"""The `file_history` operation: the sessions and commits that changed a file, and why."""

import os
import re
from collections.abc import Sequence
from contextlib import suppress
from itertools import islice
from pathlib import Path

from pydantic import Field

from signet_mcp import schema as args
from signet_mcp.core.intake import clean
from signet_mcp.core.operation import Call, operation
from signet_mcp.core.projects import checkout_at, find_project, require_project
from signet_mcp.core.summary import Summary, footnotes, summarise
from signet_mcp.core.visibility import (
    Viewer,
    deliverable_note,
    deliverable_text,
    viewer_of,
    visible_rows,
)
from signet_mcp.errors import SignetError
from signet_mcp.features.knowledge.knowledge_base import KnowledgeBase
from signet_mcp.features.rules import triggers
from signet_mcp.features.rules.rulebook import Rule, Rulebook
from signet_mcp.features.sessions.digest import Digest, Sessions
from signet_mcp.features.sessions.operations import OUTCOME_LENGTH, SessionSummary
from signet_mcp.features.sessions.repository import Commit, Repository
from signet_mcp.language.reports import gist_of
from signet_mcp.schema import Record, Reply, Request
from signet_mcp.text import one_line, unbroken
from signet_store.catalog import Mask
from signet_store.lookups import Lookups
from signet_store.records import Evidence
from signet_store.sources import SourceTable
from signet_sync.errors import SyncError

FOLLOWED_COMMITS = 200  # To learn a file's earlier names.
MESSAGE_LENGTH, MEMORY_LENGTH, COMMENT_LENGTH = 240, 300, 500
ROWS_TO_REPLY = 60
NO_GIT = "git_unavailable"


class HistoryRequest(Request):
    """Why a file is as it is: the sessions and commits that changed it, and its rules and
    memories."""

    path: args.Sentence = Field(description="Relative to the repository, or absolute.")
    limit: args.Limit = 5


class Change(SessionSummary):
    turn: str  # The id of its last change to the file.
    asked: str | None  # The request that led to the change, if that was not the goal.
    reported: str | None  # The reply to that, if the session went on to other things.

    def line(self) -> str:
        told = {"For this file": self.asked, "Reported": self.reported}
        return "\n".join([super().line(), *(f"  {k}: {v}" for k, v in told.items() if v)])


class CommitSummary(Record):
    hash: str
    time: args.Timestamp
    message: str


class RuleSummary(Record):
    id: str
    text: str


class FileHistory(Reply):
    path: str
    earlier_paths: list[str]
    sessions: list[Change]
    commits: list[CommitSummary]
    rules: list[RuleSummary]
    memories: list[Summary]
    review_comments: list[Summary]
    degraded: list[str]

    def text(self) -> str:
        parts = {
            "Rules": [f"{rule.id}: {rule.text}" for rule in self.rules],
            "Memories": [memory.line() for memory in self.memories],
            "Sessions": [session.line() for session in self.sessions],
            "Review comments (unverified)": [comment.line() for comment in self.review_comments],
            "Commits": [f"{c.hash} ({c.time:%Y-%m-%d}) {c.message}" for c in self.commits],
        }
        lines = [line for name, own in parts.items() if own for line in (f"\n{name}:", *own)]
        title = self.path + f" (earlier {', '.join(self.earlier_paths)})" * bool(self.earlier_paths)
        nothing = "No session, commit or memory names it. Check the path."
        notes = footnotes([*self.memories, *self.review_comments], self.degraded)
        return "\n".join([unbroken(title), *(lines or [nothing]), *notes])


@operation("file_history", "free", "readonly", remote=True)
def file_history(call: Call, request: HistoryRequest, knowledge: KnowledgeBase) -> FileHistory:
    if call.caller.is_remote:
        root, path = None, _within_repository(request.path)
    else:
        root, path = locate(call.caller.cwd, request.path)
    with call.store.lock:
        viewer = _viewer_at(call, root) if root else viewer_of(call)
    return _history(call, knowledge, viewer, root, path, request.limit)


class ProjectHistoryRequest(HistoryRequest):
    project: args.Sentence


@operation("project_file_history", "free", "person", "read the files of any project")
def project_file_history(
    call: Call, request: ProjectHistoryRequest, knowledge: KnowledgeBase
) -> FileHistory:
    """For the dashboard, which is in no project. One whose folder is gone has no commits."""
    with call.store.lock:
        project = require_project(call.store, call.caller.cwd, request.project)
        viewer = viewer_of(call, project.id)
    folders = (
        each.removeprefix("folder:") for each in project.aliases if each.startswith("folder:")
    )
    folder = next(filter(os.path.isdir, folders), None)
    root, path = None, request.path
    with suppress(SignetError):  # A file outside the repository is known by its whole path.
        root, path = locate(folder, path) if folder else (root, path)
    return _history(call, knowledge, viewer, root, path, request.limit)


def _history(
    call: Call, knowledge: KnowledgeBase, viewer: Viewer, root: Path | None, path: str, limit: int
) -> FileHistory:
    try:  # Git is too slow for the store's lock.
        repository = Repository(root) if root and checkout_at(root) else None
        commits = repository.commits_of(path, FOLLOWED_COMMITS) if repository else []
        degraded = [] if root else [NO_GIT]
    except SyncError:
        commits, degraded = [], [NO_GIT]
    paths = list(dict.fromkeys([path, *(each for commit in commits for each in commit.paths)]))
    with call.store.lock:
        rulebook = Rulebook(knowledge, viewer)
        sessions = Sessions.seen_by(call.store, knowledge, viewer, rulebook)
        edits = edits_of(sessions, paths, [commit.hash for commit in commits])
        rules = [rule for rule in rulebook.with_status("active") if _concerns(rule, paths)]
        return FileHistory(
            path=path,
            earlier_paths=paths[1:],
            sessions=[_change(each, edits) for each in islice(sessions.latest(edits), limit)],
            commits=[_commit(call, viewer, each) for each in commits[:limit]],
            rules=[
                RuleSummary(id=rule.id, text=one_line(rule.text, MEMORY_LENGTH)) for rule in rules
            ],
            memories=_memories(call, viewer, rulebook, paths, limit),
            review_comments=_review_comments(call, viewer, paths, limit),
            degraded=degraded,
        )


def locate(cwd: str, given: str) -> tuple[Path, str]:
    """The checkout that holds a path, and the path within it. The file need not exist."""
    here, named = Path(cwd), Path(os.path.expanduser(given))  # noqa: PTH111
    root = own.root if (own := checkout_at(here)) else here
    is_from_here = given.startswith(("./", "../")) or not os.path.lexists(root / named)
    base = here if is_from_here and os.path.lexists(here / named) else root
    whole = Path(os.path.normpath((here if given.startswith("../") else base) / named))
    whole = Path(os.path.realpath(whole.parent)) / whole.name
    root = Path(os.path.realpath(found.root if (found := checkout_at(whole.parent)) else root))
    if whole == root or not whole.is_relative_to(root):
        raise SignetError(
            f"{given!r} is not a file in a repository. Give its path from the repository's root."
        )
    return root, whole.relative_to(root).as_posix()


def _within_repository(given: str) -> str:
    """For a remote caller, whose checkout is not here to look at."""
    path = os.path.normpath(given)
    if path.startswith(("/", "~")) or path.partition("/")[0] in (".", ".."):
        raise SignetError(
            f"The team's server cannot see {given!r}. Give its path from the repository's root."
        )
    return path


def edits_of(sessions: Sessions, paths: Sequence[str], commits: Sequence[str] = ()) -> Mask:
    """A session that changed the file with a shell command is known by its commit."""
    lookups = Lookups(sessions.store.database)
    return sessions.mask_of([*lookups.edits_of(paths), *lookups.making_commits(commits)])


def _viewer_at(call: Call, root: Path) -> Viewer:
    own, named = checkout_at(Path(call.caller.cwd)), checkout_at(root)
    if named is None or (own and own.repository == named.repository):
        return viewer_of(call)
    if find_project(call.store, str(root)) is None:
        raise SignetError(f"Signet knows no project at {root}. Ask again from inside it.")
    return viewer_of(call, str(root))


def _change(digest: Digest, edits: Mask) -> Change:
    sessions, summary = digest.sessions, SessionSummary.of(digest)
    edit = int(digest.numbers[edits[digest.numbers]][-1])
    later = digest.numbers[digest.numbers.tolist().index(edit) :]
    before = [row for row in reversed(digest.prompts) if row.number not in later]
    asked = next(filter(None, map(sessions.task, before)), None)
    rows = sessions.store.evidence.fetch(later[:ROWS_TO_REPLY])
    reply = _closing_reply(rows)
    is_other = reply and not (digest.result and digest.result.row.id == reply.id)
    return Change(
        **dict(summary),
        turn=rows[0].id,
        asked=None if asked == summary.goal else asked,
        reported=gist_of(sessions.text(reply), OUTCOME_LENGTH) if reply and is_other else None,
    )


def _closing_reply(rows: list[Evidence]) -> Evidence | None:
    stop = next((at for at, row in enumerate(rows) if row.origin == "user"), None)
    return rows[stop - 1] if stop and rows[stop - 1].role == "assistant" else None


def _commit(call: Call, viewer: Viewer, commit: Commit) -> CommitSummary:
    """A message is scrubbed and screened as if it were stored."""
    scope = Evidence(
        id="",
        kind="document",
        content="",
        origin="other",
        agent=viewer.agent,
        project=next(iter(viewer.projects or ()), None),
        recorded_at=call.now,
        occurred_at=call.now,
    )
    message = clean(call.runtime, commit.message.replace("\n\n", ": ", 1)[: 20 * MESSAGE_LENGTH])
    told = one_line(deliverable_note(call.store, scope, message) or "", MESSAGE_LENGTH)
    return CommitSummary(hash=commit.hash[:12], time=commit.time, message=told)


def _concerns(rule: Rule, paths: list[str]) -> bool:
    is_triggered = any(triggers.matches(each, [], paths) for each in rule.triggers)
    return is_triggered or _names(rule.text, paths)


def _memories(
    call: Call, viewer: Viewer, rulebook: Rulebook, paths: list[str], limit: int
) -> list[Summary]:
    store, lookups = call.store, Lookups(call.store.database)
    visible = visible_rows(store.catalog, viewer)
    visible[[row for rule in rulebook.rules if rule.status != "candidate" for row in rule.rows]] = 0
    found = {row for path in paths for row in lookups.memories_containing(Path(path).name)}
    rows = store.evidence.fetch(sorted((row for row in found if visible[row]), reverse=True)[:500])
    naming = islice((row for row in rows if _names(deliverable_text(store, row), paths)), limit)
    return [Summary(**summarise(store, row, MEMORY_LENGTH)) for row in naming]


def _review_comments(call: Call, viewer: Viewer, paths: list[str], limit: int) -> list[Summary]:
    """The newest, in the order in which they were written, so that a reply follows its question."""
    store = call.store
    if not (about := SourceTable(store.database).chunks_about(paths)):
        return []
    visible, times = visible_rows(store.catalog, viewer), store.catalog.rows["occurred_at"]
    newest = sorted((row for row in about if visible[row]), key=lambda row: -times[row])
    rows = store.evidence.fetch(newest[:500])
    # A global source is some other repository, whose files may have the same names.
    own = sorted((row for row in rows if row.project), key=lambda row: row.occurred_at)
    return [Summary(**summarise(store, row, COMMENT_LENGTH)) for row in own[-limit:]]


def _names(text: str, paths: list[str]) -> bool:
    """By its path or the end of that: "db/engine.py", but not "cache/engine.py"."""
    named = {each.rstrip("./").removeprefix("./") for each in re.findall(r"[\w./@+-]+", text)}
    return any(
        each == path
        or (f"/{path}".endswith(f"/{each}") and "." in each)
        or each.endswith(f"/{path}")
        for each in named
        for path in paths
    )
