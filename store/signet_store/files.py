"""The one way that a file is replaced: a crash leaves the old bytes or the new, never a mix."""

import fcntl
import os
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path


@contextmanager
def publishing(target: Path) -> Iterator[Path]:
    """Yield an owner-only draft beside `target`, which takes its place if the block succeeds."""
    descriptor, name = tempfile.mkstemp(dir=target.parent, prefix=f".{target.name}.", suffix=".tmp")
    os.close(descriptor)
    draft = Path(name)
    try:
        yield draft
        flush(draft)
        draft.replace(target)
        flush(target.parent)
    finally:
        draft.unlink(missing_ok=True)


def publish(target: Path, content: bytes) -> None:
    with publishing(target) as draft:
        draft.write_bytes(content)


def discard_drafts(folder: Path, names: str = "*") -> None:
    """Remove what killed writers left of these files. Only their one writer may call this."""
    for draft in folder.glob(f".{names}.*.tmp*"):  # A database's draft has a log of its own.
        if not draft.is_dir():
            draft.unlink(missing_ok=True)


def flush(path: Path) -> None:
    """Force a file, or a directory's entries, to disk."""
    descriptor = os.open(path, os.O_RDONLY)
    try:
        # On macOS, fsync leaves the data in the drive's cache. Some filesystems offer no more.
        if full_fsync := getattr(fcntl, "F_FULLFSYNC", None):
            with suppress(OSError):
                fcntl.fcntl(descriptor, full_fsync)
                return
        os.fsync(descriptor)
    finally:
        os.close(descriptor)
