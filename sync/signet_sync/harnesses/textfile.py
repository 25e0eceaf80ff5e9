"""Changing a user's files: only their text, shown first, and all together or not at all."""

import codecs
import difflib
import os
import stat
import tempfile
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from pathlib import Path

from signet_sync.errors import SyncError

# Many editors save by emptying the file and then filling it.
_REFILL_SECONDS = 0.25


@dataclass(frozen=True)
class Text:
    """A file's text without its byte order mark and, if all lines end in CRLF, with LF."""

    body: str
    mark: bytes = b""
    newline: str = "\n"

    @classmethod
    def decode(cls, content: bytes, path: Path) -> "Text":
        mark = codecs.BOM_UTF8 if content.startswith(codecs.BOM_UTF8) else b""
        if b"\0" in content or content.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)):
            raise SyncError(f"{path} is not UTF-8 text. Save it as UTF-8, then try again.")
        body = content.removeprefix(mark).decode(errors="surrogateescape")
        if 0 < body.count("\r\n") == body.count("\n"):
            return cls(body.replace("\r\n", "\n"), mark, "\r\n")
        return cls(body, mark)

    def encode(self, body: str) -> bytes:
        """`body`, saved the way that this text was."""
        return self.mark + body.replace("\n", self.newline).encode(errors="surrogateescape")


def read(path: Path) -> bytes | None:
    """The file's bytes, or None if there is no such file."""
    try:
        if not stat.S_ISREG(path.stat().st_mode):
            raise SyncError(f"{path} is not a regular file. Move it away, then try again.")
        return path.read_bytes()
    except FileNotFoundError:
        return None
    except OSError as error:
        raise SyncError(f"Cannot read {path}: {error.strerror}. Fix that, then retry.") from error


def write(path: Path, content: bytes | None) -> None:
    """Replace the file that `path` leads to in one step, or delete it if `content` is None."""
    with _prepared(path, content) as publish:
        publish()


def replace(path: Path, before: bytes | None, after: bytes | None) -> bool:
    """Write `after`, unless someone has saved the file since it held `before`."""
    if before == b"":
        time.sleep(_REFILL_SECONDS)
    with _prepared(path, after) as publish:
        if unchanged := read(path) == before:
            publish()
    return unchanged


@contextmanager
def _prepared(path: Path, content: bytes | None) -> Iterator[Callable[[], object]]:
    """Does the slow part of a write, and gives the last step."""
    target = Path(os.path.realpath(path))
    try:
        before = target.stat() if target.exists() else None
        if content is None:
            yield lambda: target.unlink(missing_ok=True)
        elif before and not (before.st_mode & stat.S_IWUSR and os.access(target, os.W_OK)):
            raise PermissionError(0, "it is read-only")
        elif before and before.st_nlink > 1:  # Renaming would cut it off from its other names.
            yield lambda: target.write_bytes(content)
        else:
            with _draft(target, content, before) as draft:
                yield lambda: draft.replace(target)
    except OSError as error:
        raise SyncError(f"Cannot write {path}: {error.strerror}. Fix that, then retry.") from error


@contextmanager
def _draft(target: Path, content: bytes, like: os.stat_result | None) -> Iterator[Path]:
    """Named after its target, by which a leader knows one that a kill left of MEMORY.md."""
    (folder := target.parent).mkdir(parents=True, exist_ok=True)
    descriptor, draft = tempfile.mkstemp(
        dir=folder, prefix=f".{target.name}.signet-", suffix=".tmp"
    )
    try:
        with os.fdopen(descriptor, "wb") as file:
            if like:
                with suppress(PermissionError):
                    os.fchown(descriptor, like.st_uid, like.st_gid)
                os.fchmod(descriptor, stat.S_IMODE(like.st_mode))
            file.write(content)
            file.flush()
            os.fsync(descriptor)
        yield Path(draft)
    finally:
        Path(draft).unlink(missing_ok=True)


@dataclass(frozen=True)
class Change:
    """`before` and `after` are None where the file does not exist."""

    path: Path
    before: bytes | None
    after: bytes | None
    bookkeeping: bool = False

    @property
    def verb(self) -> str:
        return "create" if self.before is None else "delete" if self.after is None else "change"

    def diff(self) -> str:
        name = str(self.path)
        lines = difflib.unified_diff(_lines(self.before), _lines(self.after), name, name, n=1)
        return "".join(lines)


@dataclass
class Plan:
    changes: list[Change] = field(default_factory=list)
    folders_to_remove: list[Path] = field(default_factory=list)

    def write(self, path: Path, content: bytes | None, *, bookkeeping: bool = False) -> None:
        self.add(Change(path, read(path), content, bookkeeping))

    def add(self, change: Change) -> None:
        if change.before != change.after:
            self.changes.append(change)

    def visible(self) -> list[Change]:
        """The changes that the harness will notice: not backups or the receipt."""
        return [change for change in self.changes if not change.bookkeeping]

    def new_folders(self) -> set[Path]:
        parents = (parent for change in self.changes for parent in change.path.parents)
        return {parent for parent in parents if not parent.exists()}

    def apply(self) -> None:
        new_folders, done = self.new_folders(), []
        try:
            for change in self.changes:
                _apply(change)
                done.append(change)
        except BaseException:
            for change in reversed(done):
                write(change.path, change.before)
            _remove_empty(list(new_folders))
            raise
        _remove_empty(self.folders_to_remove)


def _apply(change: Change) -> None:
    if not replace(change.path, change.before, change.after):
        raise SyncError(f"{change.path} changed just now, so nothing was done. Try again.")


def _remove_empty(folders: list[Path]) -> None:
    for folder in sorted(folders, reverse=True):
        with suppress(OSError):
            for leftover in _bytecode(folder):
                leftover.rmdir() if leftover.is_dir() else leftover.unlink()
            folder.rmdir()


def _bytecode(folder: Path) -> Iterator[Path]:
    """What Python left behind after running a plugin."""
    yield from folder.glob("__pycache__/*.pyc")
    yield from folder.glob("__pycache__")


def _lines(content: bytes | None) -> list[str]:
    return [f"{line}\n" for line in (content or b"").decode(errors="replace").splitlines()]
