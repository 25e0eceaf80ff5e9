"""The branch and worktree that a turn happened in, and its files relative to that worktree."""

import posixpath
import re
from datetime import UTC, datetime, timedelta
from functools import cache
from pathlib import Path

from signet_mcp.core.projects import GitCheckout, checkout_at
from signet_store.actions import StoredAction
from signet_sync.tool_calls import Call
from signet_sync.transcripts import Turn

# Today's HEAD says nothing of the branch that an older turn was on.
RECENT = timedelta(minutes=2)
_DRIVE = re.compile(r"[A-Za-z]:[\\/]")
# Claude Code keeps worktrees inside the repository, and removes them when the work is done.
_NESTED_WORKTREE = re.compile(r".*/\.claude/worktrees/[^/]+")


class Checkouts:
    """Good for one write, during which it looks at each folder only once."""

    def __init__(self, default_folder: str | None) -> None:
        self._default = default_folder or ""
        self._git = cache(_checkout_on_disk)

    def action_of(self, turn: Turn) -> StoredAction:
        named = turn.project if turn.project.startswith("/") else ""
        began, folder = _plain(turn.cwd or named), _plain(turn.folder or turn.cwd or named)
        worktree = self._worktree(folder, began)
        git, call = self._git(worktree), turn.call or Call()
        is_recent = turn.time and abs(datetime.now(UTC) - turn.time) < RECENT
        branch = turn.branch or (git.branch() if git and is_recent else None)
        home = worktree or self._worktree(_plain(self._default), "")
        return StoredAction(
            kind=turn.call and call.kind,
            command=call.command,
            paths=tuple(dict.fromkeys(self._relative(path, folder, home) for path in call.paths)),
            todos=call.todos,
            amends=call.amends,
            branch=None if branch == "HEAD" else branch,
            worktree=worktree or None,
        )

    def _worktree(self, folder: str, began: str) -> str:
        """A shell that has wandered out of the repository has not moved the session."""
        if nested := _NESTED_WORKTREE.match(folder):
            return nested[0]
        here, first = self._git(folder), self._git(began)
        if here and (not first or here.repository == first.repository):
            return str(here.root)
        return str(first.root) if first else began or folder

    def _relative(self, path: str, folder: str, worktree: str) -> str:
        path = _plain(path)
        if not (_DRIVE.match(path) or path.startswith("~")):
            path = posixpath.normpath(posixpath.join(folder, path))
        # The file may lie in another worktree of the same repository.
        for root in (self._worktree(posixpath.dirname(path), worktree), worktree):
            if worktree and path.startswith(f"{root}/") and self._is_kin(root, worktree):
                return path[len(root) + 1 :]
        return path

    def _is_kin(self, root: str, worktree: str) -> bool:
        one, other = self._git(root), self._git(worktree)
        if one and other:
            return one.repository == other.repository
        return root == worktree or root.startswith(f"{worktree}/.claude/worktrees/")


def _plain(path: str) -> str:
    """With forward slashes, also for a transcript that was written on Windows."""
    path = path.replace("\\", "/") if "/" not in path or _DRIVE.match(path) else path
    return path and posixpath.normpath(path)


def _checkout_on_disk(folder: str) -> GitCheckout | None:
    return checkout_at(Path(folder)) if folder.startswith("/") and len(folder) < 1000 else None
