"""What a folder says about its project. Git's files are read directly: `git` may be absent."""

import os
import re
from dataclasses import dataclass
from pathlib import Path

_REMOTE_URL = re.compile(r'^\s*\[remote "([^"]+)"\][^\[]*?^\s*url\s*=\s*"?([^"\n]+)', re.MULTILINE)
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
    folder = folder.resolve()
    repository = _common_directory(folder)
    root = folder if repository is None else _root_of(repository)
    aliases = [_folder_alias(root)]
    if repository is not None and (url := _remote_of(repository)):
        aliases.insert(0, _remote_alias(url, root))
    return Place(_storable(root.name.removesuffix(".git") or "root"), aliases)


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
            return (git / _read(git / "commondir").strip()).resolve()
    return None


def _root_of(repository: Path) -> Path:
    return repository.parent if repository.name == ".git" else repository


def _remote_of(repository: Path) -> str | None:
    """Just one: repositories that merely share an `upstream` or a template are not one project."""
    remotes: dict[str, str] = dict(_REMOTE_URL.findall(_read(repository / "config")))
    return remotes.get("origin") or next(iter(remotes.values()), None)


def _remote_alias(url: str, root: Path) -> str:
    """The same for ssh, https and scp-like spellings, and without any credential."""
    if match := _NETWORK_URL.match(url.strip()):
        path = match["path"].strip("/").removesuffix(".git")
        return _storable(f"remote:{match['host'] or match['scp']}/{path}".lower())
    return _folder_alias(_root_of((root / url.strip().removeprefix("file://")).resolve()))


def _folder_alias(folder: Path) -> str:
    return _storable(f"folder:{folder}")


def _storable(text: str) -> str:
    return text.encode("utf-8", "backslashreplace").decode()


def _read(path: Path) -> str:
    try:
        return path.read_text(encoding="utf-8", errors="surrogateescape")
    except (OSError, ValueError):
        return ""
