"""Git with no prompts: the workspace's own history, and the branch that machines share.

The shared branch is never checked out or merged. Each commit is built on the remote's tip and
pushed at once, so history stays linear, and what was forgotten offline is never committed.
"""

import hashlib
import os
import re
import shutil
import signal
import subprocess
import time
from collections.abc import Collection, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path

from signet_sync.errors import SyncError

DEADLINE_SECONDS = 120
# A harness that was started from a git hook passes these on, and they name its repository.
_OTHER_REPOSITORY = (
    "GIT_DIR",
    "GIT_WORK_TREE",
    "GIT_INDEX_FILE",
    "GIT_COMMON_DIR",
    "GIT_NAMESPACE",
    "GIT_OBJECT_DIRECTORY",
    "GIT_ALTERNATE_OBJECT_DIRECTORIES",
    "GIT_QUARANTINE_PATH",
)
_UNATTENDED = {
    "GIT_TERMINAL_PROMPT": "0",
    "GIT_ASKPASS": "false",
    "SSH_ASKPASS_REQUIRE": "never",
    "GCM_INTERACTIVE": "never",
    "GIT_LITERAL_PATHSPECS": "1",
    "GIT_GLOB_PATHSPECS": "0",
    "GIT_ICASE_PATHSPECS": "0",
    "LC_ALL": "C",
}
# The user's settings for reaching a remote apply. These would fail, wait or change what git prints.
_SETTINGS = (
    *("gc.autoDetach=false", "maintenance.autoDetach=false", "core.fsmonitor=false"),
    *("commit.gpgSign=false", "push.gpgSign=false", "log.showSignature=false"),
    *(f"core.hooksPath={os.devnull}", "core.safecrlf=false", "push.pushOption="),
    *("push.recurseSubmodules=no", "fetch.recurseSubmodules=no"),
    *("color.ui=never", "color.diff=never", "log.follow=false", f"diff.orderFile={os.devnull}"),
)
_ID_LENGTHS = {"sha1": 40, "sha256": 64}
_OTHER_HASH = re.compile("hash algorithm|mismatched algorithms|object format")

FETCHED, OUTGOING = "refs/signet/fetched", "refs/signet/outgoing"
LOGS = "log"
BLOBS_AT_ONCE = 16
AUTHOR = ("-c", "user.name=Signet", "-c", "user.email=signet@localhost")

_PERSONAL = r"(AGENTS|SOUL|USER|IDENTITY|DREAMING)(\.conflict-[0-9a-f]{8})?\.md"
_ALLOWED = re.compile(
    rf"(agents/[A-Za-z0-9][\w.-]*/)?{_PERSONAL}|\.sigignore(\.conflict-[0-9a-f]{{8}})?"
)
# The allowlist already leaves these out. This holds even if it is widened, or a link leads there.
DENIED = (".secrets", ".run", "memory", "signet.toml")


class GitFailed(SyncError):
    pass


class Git:
    def __init__(self, folder: Path, *, bare: bool = False) -> None:
        self.folder = folder
        # Under safe.bareRepository=explicit, git uses a bare repository only if it is named.
        self._location = ["-C", str(folder), *(["--git-dir=."] if bare else [])]
        self.environment: Mapping[str, str] = {}

    def run(self, *words: str, stdin: bytes = b"") -> bytes:
        inherited = {k: v for k, v in os.environ.items() if k not in _OTHER_REPOSITORY}
        settings = [word for setting in _SETTINGS for word in ("-c", setting)]
        try:
            # In a session of its own it has no terminal to ask on, and can be ended whole.
            process = subprocess.Popen(
                ["git", *self._location, *settings, *words],
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
                stderr=subprocess.PIPE,
                env={**inherited, **self.environment, **_UNATTENDED},
                start_new_session=True,
            )
        except OSError as error:
            raise SyncError(f"git cannot be run ({error.strerror}). Install git.") from error
        with process, _ending_with_us(process.pid):
            output, errors = _finish(process, stdin)
        if process.returncode:
            raise GitFailed(_cause(errors or output))
        return output

    def text(self, *words: str) -> str:
        return self.run(*words).decode(errors="replace").strip()

    def succeeds(self, *words: str) -> bool:
        try:
            self.run(*words)
        except GitFailed:
            return False
        return True


@contextmanager
def _ending_with_us(group: int) -> Iterator[None]:
    """If this process dies, nothing else would enforce the deadline on a remote that hangs."""
    with subprocess.Popen(
        ["/bin/sh", "-c", f"read -r _ || kill -s TERM -- -{group}"],
        stdin=subprocess.PIPE,
        start_new_session=True,
    ) as guard:
        yield
        guard.communicate(b"\n")


def _finish(process: "subprocess.Popen[bytes]", stdin: bytes) -> tuple[bytes, bytes]:
    try:
        return process.communicate(stdin, timeout=DEADLINE_SECONDS)
    except subprocess.TimeoutExpired as error:
        with suppress(ProcessLookupError):
            os.killpg(process.pid, signal.SIGKILL)
        raise GitFailed(f"no answer within {DEADLINE_SECONDS} s") from error


def _cause(errors: bytes) -> str:
    lines = [line.strip() for line in errors.decode(errors="replace").splitlines()]
    telling = [line for line in lines if line and not line.startswith(("hint:", "To "))]
    cause = "; ".join(line.removeprefix("fatal: ").rstrip(".") for line in telling[:2])
    return re.sub(r"://[^/@\s]*@", "://", cause)[:300] or "git failed"


class Overtaken(SyncError):
    """Another machine pushed first, or the round must begin again for another reason."""


class Exchange:
    def __init__(self, folder: Path, remote: str, branch: str) -> None:
        self.git = Git(folder, bare=True)
        self._remote, self._branch = remote, f"refs/heads/{branch}"
        if not (folder / "objects").exists():  # The last thing that `git init` makes.
            self._create("sha1")

    def default_branch(self) -> str | None:
        listing = self._reach("ls-remote", "--symref", "--", self._remote, "HEAD").split()
        return listing[1].removeprefix("refs/heads/") if listing[:1] == ["ref:"] else None

    def fetch(self) -> str | None:
        """The remote's tip, or None while the branch is empty."""
        listing = self._reach("ls-remote", "--", self._remote, self._branch).split()
        if not listing:
            return None
        if self.git.succeeds("merge-base", "--is-ancestor", listing[0], FETCHED):
            return listing[0]
        self._clear_locks()
        if len(listing[0]) != _ID_LENGTHS[self._hash()]:
            self._switch_hash()
        self._reach("fetch", "--no-tags", "--", self._remote, f"+{self._branch}:{FETCHED}")
        return self.git.text("rev-parse", FETCHED)

    def descends(self, tip: str, earlier: str) -> bool:
        return self.git.succeeds("merge-base", "--is-ancestor", earlier, tip)

    def logs_since(self, earlier: str | None, tip: str) -> list[tuple[str, str]]:
        """The path and blob of each log file that was added, oldest first."""
        span = f"{earlier}..{tip}" if earlier else tip
        options = ["--raw", "--root", "--no-abbrev", "--no-renames", "--diff-filter=AM"]
        listing = self.git.text(
            "log", "--reverse", "--topo-order", "--format=", *options, span, "--", LOGS
        )
        entries = (line.split(None, 5) for line in listing.splitlines() if line.startswith(":"))
        return [(entry[5], entry[3]) for entry in entries]

    def files(self, tip: str | None) -> dict[str, str]:
        """Name -> blob, for the plain files at the top and under `agents/`."""
        if tip is None:
            return {}
        listing = self.git.run("ls-tree", "-z", tip) + self.git.run("ls-tree", "-zr", tip, "agents")
        entries = (e.split(None, 3) for e in listing.decode(errors="replace").split("\0") if e)
        return {name: blob for mode, _, blob, name in entries if mode.startswith("100")}

    def read(self, blobs: Sequence[str]) -> Iterator[bytes]:
        for start in range(0, len(blobs), BLOBS_AT_ONCE):
            wanted = blobs[start : start + BLOBS_AT_ONCE]
            data, at = self.git.run("cat-file", "--batch", stdin="\n".join(wanted).encode()), 0
            for _ in wanted:
                body = data.index(b"\n", at) + 1
                at = body + int(data[at:body].split()[2]) + 1
                yield data[body : at - 1]

    def publish(self, tip: str | None, files: Mapping[str, bytes | None], message: str) -> str:
        """Push one commit on `tip` that writes the files, or deletes those that are None."""
        self._clear_locks()
        self.git.run("fast-import", "--force", "--quiet", stdin=_commit(tip, files, message))
        try:
            self._reach("push", "--no-verify", "--", self._remote, f"{OUTGOING}:{self._branch}")
        except SyncError as error:
            if tip is None and _OTHER_HASH.search(str(error)):  # An empty remote shows no ids.
                self._switch_hash()
                raise Overtaken(str(error)) from None
            if self.fetch() != tip:
                raise Overtaken("Other machines kept pushing first. Sync again.") from None
            raise
        self.git.run("update-ref", FETCHED, OUTGOING)
        return self.git.text("rev-parse", OUTGOING)

    def _create(self, hash_name: str) -> None:
        shutil.rmtree(self.git.folder, ignore_errors=True)
        self.git.folder.mkdir(mode=0o700, exist_ok=True)
        refs = ("-c", "init.defaultRefFormat=files")  # Whose locks `_clear_locks` knows.
        self.git.run(*refs, "init", "--bare", "--template=", f"--object-format={hash_name}")

    def _hash(self) -> str:
        return self.git.text("rev-parse", "--show-object-format")

    def _switch_hash(self) -> None:
        """The repository must use the remote's hash, whatever the user's default is."""
        self._create("sha256" if self._hash() == "sha1" else "sha1")

    def _reach(self, *words: str) -> str:
        try:
            return self.git.text(*words)
        except GitFailed as error:
            raise SyncError(
                f"Sync with {self._remote} failed ({error}). Memory still works here. "
                "Check that git can push there without asking for anything, then run `signet sync`."
            ) from error

    def _clear_locks(self) -> None:
        """Only the leader uses this repository, so any lock is left from a kill."""
        for lock in self.git.folder.glob("refs/signet/*.lock"):
            lock.unlink(missing_ok=True)


def discard_if_damaged(folder: Path) -> bool:
    """All that an exchange's repository holds is also on the remote or in the store."""
    if is_damaged := folder.exists() and not Git(folder, bare=True).succeeds("fsck"):
        shutil.rmtree(folder)
    return is_damaged


def digest_of(content: bytes) -> str:
    return hashlib.sha256(content).hexdigest()


def _commit(tip: str | None, files: Mapping[str, bytes | None], message: str) -> bytes:
    def data(content: bytes) -> bytes:
        return b"data %d\n%b\n" % (len(content), content)

    head = f"reset {OUTGOING}\ncommit {OUTGOING}\n"
    head += f"committer Signet <signet@localhost> {int(time.time())} +0000\n"
    parts = [head.encode(), data(message.encode()), f"from {tip}\n".encode() if tip else b""]
    for name, content in files.items():
        if content is None:
            parts.append(f"D {name}\n".encode())
        else:
            parts += [f"M 100644 inline {name}\n".encode(), data(content)]
    return b"".join(parts)


def commit_own_files(root: Path, held_back: Collection[str]) -> list[str]:
    """Returns the files that changed. What else is staged stays staged, and out of the commit."""
    git = Git(root)
    try:
        if not (root / ".git").exists():
            _start(git)
        tracked = git.run("ls-files", "-z").decode(errors="replace").split("\0")
        names = {*own_files(root), *(name for name in tracked if is_own(root, name))}
        changed = _changed(git, sorted(names - set(held_back)))
        if changed:
            git.run("add", "--", *changed)
            is_known = git.succeeds("config", "user.email") and git.succeeds(
                "var", "GIT_AUTHOR_IDENT"
            )
            author = () if is_known else AUTHOR
            message = f"Update {', '.join(changed)}"
            git.run(*author, "commit", "--only", "-m", message, "--", *changed)
    except GitFailed as error:
        raise SyncError(f"Auto-commit failed ({error}). Run `git status` in {root}.") from error
    return changed


def _start(git: Git) -> None:
    git.run("init")
    # So that the user's own `git add -A` cannot take the vault or the store either.
    exclude = git.folder / ".git" / "info" / "exclude"
    exclude.parent.mkdir(exist_ok=True)
    with exclude.open("a", encoding="utf-8") as file:
        file.write("/.secrets/\n/.run/\n/memory/\n")


def _changed(git: Git, names: list[str]) -> list[str]:
    if not names:
        return []
    listing = git.run("status", "--porcelain", "-z", "--no-renames", "-uall", "--", *names)
    entries = [entry for entry in listing.decode().split("\0") if entry]
    if any("U" in entry[:2] for entry in entries):
        raise GitFailed("a merge is unfinished")
    return [entry[3:] for entry in entries]


def is_own(root: Path, name: str) -> bool:
    """`name` is relative to the workspace, and need not exist."""
    if not _ALLOWED.fullmatch(name):
        return False
    target = (root / name).resolve()
    return not any(target.is_relative_to((root / denied).resolve()) for denied in DENIED)


def own_files(root: Path) -> list[str]:
    found = [*root.glob("*.md"), *root.glob(".sigignore*"), *root.glob("agents/*/*.md")]
    names = (path.relative_to(root).as_posix() for path in found if path.is_file())
    return sorted(name for name in names if is_own(root, name))


def variant_of(name: str, label: str) -> str:
    """The name of another version that is kept beside a file."""
    return f"{name[:-3]}.{label}.md" if name.endswith(".md") else f"{name}.{label}"
