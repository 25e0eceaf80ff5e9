"""Which kind of source a location names: a path, `git:` and a path, or a service's prefix."""

from pathlib import Path
from pkgutil import resolve_name

from signet_sync.errors import SyncError
from signet_sync.sources.commits import PREFIX, CommitSource, repository_root
from signet_sync.sources.folder import FolderSource
from signet_sync.sources.remote import Access, RemoteSource
from signet_sync.sources.source import Source

# By name, so that a leader with no such source never loads an HTTP client.
SERVICES = {
    "github:": "signet_sync.sources.github.source:GitHubSource",
}


def is_remote(location: str) -> bool:
    return location.startswith(tuple(SERVICES))


def _service(location: str) -> type[RemoteSource]:
    kind: type[RemoteSource] = resolve_name(SERVICES[f"{location.partition(':')[0]}:"])
    return kind


def open_source(location: str, ignore_file: Path, access: Access) -> Source:
    if is_remote(location):
        return _service(location)(location, access)
    if location.startswith(PREFIX):
        return CommitSource(Path(location.removeprefix(PREFIX)))
    return FolderSource(Path(location), ignore_file)


def written_location(written: str, cwd: Path) -> str:
    """What a person typed, made absolute. It need not exist."""
    if is_remote(written):
        return written
    prefix = PREFIX if written.startswith(PREFIX) else ""
    return f"{prefix}{(cwd / Path(written.removeprefix(prefix)).expanduser()).resolve()}"


def locate(written: str, cwd: Path) -> str:
    """The one location of a source, however it was written. Raises SyncError if there is none."""
    if is_remote(written):
        return _service(written).locate(written, cwd)
    if "://" in written or written.startswith(f"{PREFIX}git@"):
        raise SyncError(
            "A folder or a history is on this machine. Download or clone it and give its path, "
            "or name a service as `signet source add --help` shows."
        )
    location = written_location(written, cwd)
    path = Path(location.removeprefix(PREFIX))
    if not path.exists():
        raise SyncError(f"{path} does not exist. Check the path.")
    return f"{PREFIX}{repository_root(path)}" if location.startswith(PREFIX) else location
