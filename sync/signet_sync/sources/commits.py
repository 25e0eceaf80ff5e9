"""A git repository's commit messages: one document for each commit on a local branch or HEAD."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from datetime import UTC, datetime
from pathlib import Path

from signet_sync.errors import SyncError
from signet_sync.git import Git, GitFailed
from signet_sync.sources.source import Chunk, Document, Listing, SourceUnavailable

PREFIX = "git:"
MOST_COMMIT_BYTES = 1024 * 1024
# Plumbing, so no `log.*`, `format.*`, colour or notes setting changes what is printed.
_READ = ("rev-list", "--no-walk=unsorted", "--encoding=UTF-8", "--stdin")
_FIELDS = "--format=%x00%H%x00%an%x00%at%x00%B%x00"


class CommitSource:
    noun = "commit"

    def __init__(self, root: Path) -> None:
        self._root = root

    def walk(self, known: Mapping[str, str], cursor: str) -> Iterator[Listing]:
        yield self.listing(known)

    def listing(self, known: Mapping[str, str]) -> Listing:
        """Newest first. A commit never changes, so its fingerprint is free to hold its time."""
        try:
            items = dict(self._times("--branches", *self._head()))
            items = self._behind_shallow_boundary(known) | items if self._is_shallow() else items
        except SyncError as error:
            raise SourceUnavailable(
                f"The commits of {self._root} cannot be listed ({str(error).rstrip('.')}), so what "
                "it gave is kept. Bring the repository back, or remove the source."
            ) from error
        if known and not items:
            raise SourceUnavailable(
                f"{self._root} has no commits any more, so what it gave is kept. Bring them back, "
                "or remove the source."
            )
        return Listing(items)

    def read(self, keys: Sequence[str]) -> Iterator[Document | SyncError]:
        try:
            sizes = self._run("cat-file", "--batch-check=%(objectsize)", stdin=_lines(keys))
            too_large = {
                key
                for key, size in zip(keys, sizes.splitlines(), strict=True)
                if size.isdigit() and int(size) > MOST_COMMIT_BYTES
            }
            wanted = [key for key in keys if key not in too_large]
            output = self._run(*_READ, _FIELDS, "--", stdin=_lines(wanted)) if wanted else ""
        except SyncError as error:
            raise SourceUnavailable(
                f"The commits of {self._root} cannot be read ({error}). Run `git fsck` there."
            ) from error
        fields = output.split("\0")  # Git's own header line, then the four fields.
        commits = {fields[at]: fields[at + 1 : at + 4] for at in range(1, len(fields), 5)}
        for key in keys:
            if key in too_large:
                yield SyncError("its message is over the limit of 1 MB")
                continue
            author, seconds, message = commits[key]
            chunks = [Chunk(message.strip(), span="")] if message.strip() else []
            yield Document(chunks, author=author or None, time=time_of(seconds))

    def address(self, key: str) -> str:
        return f"{PREFIX}{self._root}/{key}"

    def watched(self) -> list[Path]:
        names = ("HEAD", "packed-refs", "refs/heads", "reftable")
        return [self._git_folder() / name for name in names]

    def is_affected_by(self, path: Path) -> bool:
        return path.suffix != ".lock"

    def _head(self) -> list[str]:
        with suppress(GitFailed):  # A branch with no commit yet.
            return [self._run("rev-parse", "--quiet", "--verify", "HEAD").strip()]
        return []

    def _times(self, *starts: str) -> Iterator[tuple[str, str]]:
        for line in self._run("rev-list", "--timestamp", *starts, "--").splitlines():
            seconds, commit = line.split()
            yield commit, seconds

    def _is_shallow(self) -> bool:
        return self._run("rev-parse", "--is-shallow-repository").strip() == "true"

    def _behind_shallow_boundary(self, known: Mapping[str, str]) -> dict[str, str]:
        """A clone that was cut short no longer lists its older commits, but they are not gone."""
        ends = self._times("--max-parents=0", "--branches", *self._head())
        boundary = max((int(seconds) for _, seconds in ends), default=0)
        return {key: time for key, time in known.items() if time and int(time) <= boundary}

    def _git_folder(self) -> Path:
        if (inner := self._root / ".git").is_file():  # A submodule's is kept elsewhere.
            with suppress(SyncError):
                return Path(self._run("rev-parse", "--absolute-git-dir").strip())
        return inner if inner.exists() else self._root

    def _run(self, *words: str, stdin: bytes = b"") -> str:
        git = Git(self._root)
        git.environment = {
            # If the repository is deleted, one that encloses it must not answer in its place.
            "GIT_CEILING_DIRECTORIES": str(self._root.parent),
            # A damaged branch is an error, and not a branch whose commits are gone.
            "GIT_REF_PARANOIA": "1",
            "GIT_NO_LAZY_FETCH": "1",
        }
        place = [f"--git-dir={self._root}"] if _is_bare(self._root) else []
        return git.run(*place, *words, stdin=stdin).decode(errors="replace")


def repository_root(path: Path) -> Path:
    """The main checkout, so that a subfolder or a linked worktree names the same source."""
    if _is_bare(path):
        return path.parent if path.name == ".git" else path
    git = Git(path)
    try:
        common = (path / git.text("rev-parse", "--git-common-dir")).resolve()
        if common.name == ".git":
            return common.parent
        return Path(git.text("rev-parse", "--show-toplevel"))
    except GitFailed as error:
        raise SyncError(
            f"{path} is not a git repository that can be read ({error}). Check the path."
        ) from error


def _lines(keys: Sequence[str]) -> bytes:
    return "".join(f"{key}\n" for key in keys).encode()


def _is_bare(folder: Path) -> bool:
    return (folder / "HEAD").is_file() and (folder / "objects").is_dir()


def time_of(seconds: str) -> datetime | None:
    with suppress(ValueError, OverflowError, OSError):
        return datetime.fromtimestamp(int(seconds), UTC)
    return None
