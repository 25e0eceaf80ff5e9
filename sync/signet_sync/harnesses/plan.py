"""A set of file changes that can be shown first, and then made all together or not at all."""

import difflib
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path

from signet_sync.errors import SyncError
from signet_sync.harnesses import textfile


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
        self.add(Change(path, textfile.read(path), content, bookkeeping))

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
                textfile.write(change.path, change.before)
            _remove_empty(list(new_folders))
            raise
        _remove_empty(self.folders_to_remove)


def _apply(change: Change) -> None:
    if not textfile.replace(change.path, change.before, change.after):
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
