"""The branch that machines share, reached through a bare repository.

Nothing is ever checked out or merged. Each commit is built on the remote's tip and pushed at once,
so history stays linear, and what was forgotten while offline is never committed at all.
"""

import hashlib
import shutil
import time
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path

from signet_sync.errors import SyncError
from signet_sync.git.command import Git, GitFailed

FETCHED, OUTGOING = "refs/signet/fetched", "refs/signet/outgoing"
LOGS = "log"
BLOBS_AT_ONCE = 16


class Overtaken(SyncError):
    """Another machine pushed first."""


class Exchange:
    def __init__(self, folder: Path, remote: str, branch: str) -> None:
        self.git = Git(folder)
        self._remote, self._branch = remote, f"refs/heads/{branch}"
        if not (folder / "objects").exists():  # The last thing that `git init` makes.
            shutil.rmtree(folder, ignore_errors=True)
            folder.mkdir(mode=0o700, exist_ok=True)
            self.git.run("init", "--bare", "--template=")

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
        except SyncError:
            if self.fetch() != tip:
                raise Overtaken("Other machines kept pushing first. Sync again.") from None
            raise
        self.git.run("update-ref", FETCHED, OUTGOING)
        return self.git.text("rev-parse", OUTGOING)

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
    if is_damaged := folder.exists() and not Git(folder).succeeds("--git-dir=.", "fsck"):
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
