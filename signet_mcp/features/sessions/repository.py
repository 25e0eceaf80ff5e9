"""What git knows of a user's repository. Nothing here changes it."""

from collections.abc import Collection
from datetime import UTC, datetime
from pathlib import Path
from typing import NamedTuple
from uuid import uuid4

from signet_sync.errors import SyncError
from signet_sync.git import Git, GitFailed
from signet_sync.sources.commits import time_of

TRUNKS = ("main", "master", "trunk", "develop")
SEARCHED_COMMITS = 1000
MOST_SQUASHED_FILES = 500


class Commit(NamedTuple):
    hash: str
    time: datetime
    message: str
    paths: list[str]  # What the file was called before and after it.


class Repository:
    """Methods raise SyncError where git is absent or fails, unless they say otherwise."""

    def __init__(self, root: Path) -> None:
        self._git = Git(root)
        self._git.environment = {"GIT_OPTIONAL_LOCKS": "0", "GIT_NO_LAZY_FETCH": "1"}

    def has_ended(self, branch: str, *, is_checked_out: bool) -> bool:
        """Whether it was merged, squashed or deleted. False if git cannot tell."""
        if branch in TRUNKS:
            return False
        try:
            refs = self._git.text(
                "for-each-ref", "--format=%(refname)", "refs/heads", "refs/remotes"
            )
            own, trunks = _named(refs, [branch]), _named(refs, TRUNKS)
            if not own:
                return bool(refs) and not is_checked_out
            is_merged = any(self._is_merged(own[0], trunk) for trunk in trunks)
            return is_merged and not (is_checked_out and self._git.text("status", "-suno"))
        except SyncError:
            return False

    def commits_of(self, path: str, limit: int) -> list[Commit]:
        """Newest first, through renames."""
        if not self.head():
            return []
        mark = uuid4().hex  # A message or a path may hold any character but NUL.
        options = ("--follow", "--name-status", "-z", f"-n{limit}", f"--format={mark}%H %at %B%x00")
        return [*map(_commit, self._git.text("log", *options, "--", path).split(mark)[1:])]

    def head(self) -> str:
        try:
            return self._git.text("rev-parse", "--verify", "--quiet", "HEAD")
        except GitFailed:
            return ""

    def files(self) -> list[str]:
        """Tracked or new, and perhaps deleted since."""
        return self._git.text("ls-files", "-z", "-co", "--exclude-standard").split("\0")

    def deleted_files(self) -> list[str]:
        options = ("--diff-filter=D", "--no-renames", "--name-only", "-z")
        log = ("log", f"-n{SEARCHED_COMMITS}", "--format=", *options)
        listed = f"{self._git.text(*log)}\0{self._git.text('diff', *options, 'HEAD')}"
        return [path.strip() for path in listed.split("\0")]

    def words_present(self, words: Collection[str]) -> set[str]:
        """Those of the words that some file in the working tree holds."""
        options = ("-ohIwF", "--untracked", "--no-color", "--no-line-number", "--no-column")
        try:
            found = self._git.run("grep", *options, "-f", "-", stdin="\n".join(words).encode())
        except GitFailed as error:
            if str(error) != "git failed":  # Finding nothing fails too, but without a word.
                raise
            return set()
        return set(found.decode(errors="replace").split())

    def once_held(self, word: str, since: str = "") -> bool:
        """Whether a recent commit, or one after `since`, added or removed the word."""
        oldest = since or self._git.text("rev-list", "-n1", f"--skip={SEARCHED_COMMITS}", "HEAD")
        span = f"{oldest}..HEAD" if oldest else "HEAD"
        pattern = f"-S(^|[^A-Za-z0-9_]){word}([^A-Za-z0-9_]|$)"
        options = ("-n1", "--format=%h", "--no-textconv", "--pickaxe-regex")
        return bool(self._git.text("log", *options, pattern, span, "--"))

    def _is_merged(self, ref: str, trunk: str) -> bool:
        if self._git.succeeds("merge-base", "--is-ancestor", ref, trunk):
            # So is a branch on which nothing has been committed yet.
            moves = self._git.text("log", "--walk-reflogs", "--format=%gs", ref, "--").splitlines()
            return not moves or any(each.startswith(("commit", "cherry-pick")) for each in moves)
        changed = self._git.text("diff", "--name-only", "-z", f"{trunk}...{ref}", "--").split("\0")
        files = list(filter(None, changed))[:MOST_SQUASHED_FILES]
        return bool(files) and not self._git.text("diff", "--name-only", trunk, ref, "--", *files)


def _named(refs: str, names: Collection[str]) -> list[str]:
    """The local branches of these names, then the remotes'."""
    depths = ((ref, 2 if ref.startswith("refs/heads/") else 3) for ref in refs.splitlines())
    return [ref for ref, depth in depths if ref.split("/", depth)[-1] in names]


def _commit(entry: str) -> Commit:
    told, _, changes = entry.partition("\0")
    commit, seconds, message = [*told.split(" ", 2), "", ""][:3]
    status, *paths = [*filter(None, changes.lstrip("\0\n").split("\0"))] or [""]
    time = time_of(seconds) or datetime.fromtimestamp(0, UTC)
    return Commit(commit, time, message.strip(), paths if status.startswith("R") else [])
