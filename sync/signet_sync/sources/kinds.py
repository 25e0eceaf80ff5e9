"""Which kind of source a location names: a path, `git:` and a path, or a service's prefix."""

import os
import re
from pathlib import Path
from pkgutil import resolve_name

from signet_sync.errors import SyncError
from signet_sync.paths import expanded
from signet_sync.sources.commits import PREFIX, CommitSource, repository_root
from signet_sync.sources.discord.export import ExportSource
from signet_sync.sources.discord.export_files import is_export
from signet_sync.sources.folder import FolderSource
from signet_sync.sources.remote import Access, RemoteSource
from signet_sync.sources.source import Source

# By name, so that a leader with no such source never loads an HTTP client.
SERVICES = {
    "github:": "signet_sync.sources.github.source:GitHubSource",
    "discord:": "signet_sync.sources.discord.server:DiscordSource",
}
# Before the path of files that were exported from Discord. A person need not type it.
EXPORT = "discord-export:"
_DISCORD_ID_OR_LINK = re.compile(
    r"discord:[\d/]*$|(?:discord:)?https://[\w.]*discord(?:app)?\.com/"
)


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
    if location.startswith(EXPORT):
        return ExportSource(Path(location.removeprefix(EXPORT)))
    return FolderSource(Path(location), ignore_file)


def written_location(written: str, cwd: Path) -> str:
    """What a person typed, made absolute. It need not exist."""
    if is_remote(written := _with_discord_prefix(written, cwd)):
        return written
    prefix = next((each for each in (PREFIX, EXPORT) if written.startswith(each)), "")
    try:
        return f"{prefix}{(cwd / expanded(written.removeprefix(prefix))).resolve()}"
    except (ValueError, RuntimeError) as error:  # A NUL, or links that form a loop.
        raise SyncError(f"{written[:80]!r} leads to no file. Check the path.") from error


def locate(written: str, cwd: Path) -> str:
    """The one location of a source, however it was written. Raises SyncError if there is none."""
    if is_remote(written := _with_discord_prefix(written, cwd)):
        return _service(written).locate(written, cwd)
    if written.startswith("https://github.com/"):
        raise SyncError(
            "For a repository's issues and pull requests, add github:OWNER/REPO. "
            "For its files or commits, clone it and give its path."
        )
    if "://" in written or written.startswith(f"{PREFIX}git@"):
        raise SyncError(
            "A folder or a history is on this machine. Download or clone it and give its path, "
            "or name a service as `signet source add --help` shows."
        )
    location = written_location(written, cwd)
    path = Path(location.removeprefix(PREFIX).removeprefix(EXPORT))
    if not os.path.exists(path):  # noqa: PTH110 (`Path.exists` raises for a name too long)
        raise SyncError(f"{path} does not exist. Check the path.")
    if location.startswith(PREFIX):
        return f"{PREFIX}{repository_root(path)}"
    return f"{EXPORT}{path}" if is_export(path) else location


def _with_discord_prefix(written: str, cwd: Path) -> str:
    """`discord:` stands before a server's id, a channel's link or an export's path."""
    rest = written.removeprefix("discord:")
    if _DISCORD_ID_OR_LINK.match(written):
        return f"discord:{rest}"
    is_path = rest.startswith(("~", ".", "/")) or Path(rest).suffix or os.path.lexists(cwd / rest)
    return f"{EXPORT}{rest}" if rest != written and is_path else written
