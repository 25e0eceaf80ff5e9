"""Which kind of source a location names: a path, or `git:` and a path."""

from pathlib import Path

from signet_sync.errors import SyncError
from signet_sync.sources.commits import PREFIX, CommitSource, repository_root
from signet_sync.sources.folder import FolderSource
from signet_sync.sources.source import Source


def open_source(location: str, ignore_file: Path) -> Source:
    if location.startswith(PREFIX):
        return CommitSource(Path(location.removeprefix(PREFIX)))
    return FolderSource(Path(location), ignore_file)


def written_location(written: str, cwd: Path) -> str:
    """What a person typed, made absolute. It need not exist."""
    prefix = PREFIX if written.startswith(PREFIX) else ""
    return f"{prefix}{(cwd / Path(written.removeprefix(prefix)).expanduser()).resolve()}"


def locate(written: str, cwd: Path) -> str:
    """The one location of a source, however it was written. Raises SyncError if there is none."""
    if "://" in written or written.startswith(f"{PREFIX}git@"):
        raise SyncError("A source is on this machine. Download or clone it, and give its path.")
    location = written_location(written, cwd)
    path = Path(location.removeprefix(PREFIX))
    if not path.exists():
        raise SyncError(f"{path} does not exist. Check the path.")
    return f"{PREFIX}{repository_root(path)}" if location.startswith(PREFIX) else location
