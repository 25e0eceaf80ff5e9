"""What a folder says about its project. Git's files are read directly: `git` may be absent."""

import os
import re
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from signet_mcp.scope.git_config import remote_urls
from signet_mcp.text import storable

MOST_FILE_CHARACTERS = 1024 * 1024
_NETWORK_URL = re.compile(
    r"(?:[\w+.-]+://(?:[^/]*@)?(?P<host>[^/:]+)(?::\d*)?/|(?:[^@/]+@)?(?P<scp>[^/:]+):(?!//))"
    r"(?P<path>[^?#]+)"
)


@dataclass(frozen=True)
class Place:
    name: str
    # Strongest first: the remote, if there is one, then the folder.
    aliases: list[str]


def place_of(folder: Path) -> Place:
    folder = _real(folder)
    repository = _common_directory(folder)
    root = folder if repository is None else _root_of(repository)
    aliases = [_folder_alias(root)]
    if repository is not None and (url := _remote_of(repository)):
        aliases.insert(0, _remote_alias(url, root))
    return Place(storable(root.name.removesuffix(".git") or "root"), aliases)


def _common_directory(folder: Path) -> Path | None:
    """The directory that a repository's worktrees share."""
    home = Path.home()
    for parent in (folder, *folder.parents):
        # A dotfiles repository at home would otherwise swallow every folder under it.
        if parent != folder and parent == home:
            return None
        git = parent / ".git"
        if not os.path.lexists(git):  # Every request comes this way, so the usual case is cheap.
            continue
        if pointer := _read(git).removeprefix("gitdir:").strip():
            git = parent / pointer
        if _read(git / "HEAD"):
            return _real(git / _read(git / "commondir").strip())
    return None


def _root_of(repository: Path) -> Path:
    return repository.parent if repository.name == ".git" else repository


def _remote_of(repository: Path) -> str | None:
    """Just one: repositories that merely share an `upstream` or a template are not one project."""
    remotes = remote_urls(_read(repository / "config"))
    return remotes.get("origin") or next(iter(remotes.values()), None)


def _remote_alias(url: str, root: Path) -> str:
    """The same for ssh, https and scp-like spellings, and without any credential."""
    if match := _NETWORK_URL.match(url):
        path = match["path"].strip("/").removesuffix(".git")
        return storable(f"remote:{match['host'] or match['scp']}/{path}".lower())
    return _folder_alias(_root_of(_real(root / url.removeprefix("file://"))))


def _folder_alias(folder: Path) -> str:
    return storable(f"folder:{folder}")


def _real(path: Path) -> Path:
    try:
        return path.resolve()
    except (OSError, RuntimeError, ValueError):  # A loop of links, or not a path at all.
        return path


def _read(path: Path) -> str:
    """Only a regular file: an unpacked archive can hold a pipe, or a link to a device."""
    with suppress(OSError, ValueError):
        if path.is_file():
            with path.open(encoding="utf-8", errors="surrogateescape") as file:
                return file.read(MOST_FILE_CHARACTERS)
    return ""
