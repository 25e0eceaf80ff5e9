"""Which project a folder, a name or an id means.

Git's files are read directly, since `git` may be absent.
"""

import hashlib
import os
import re
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from signet_mcp.errors import SignetError
from signet_mcp.text import storable
from signet_store.scopes import Project
from signet_store.store import Store

_SECTION = re.compile(r'\[(?P<name>[\w.-]+)(?:\s+"(?P<subsection>(?:[^"\\]|\\.)*+)")?\]')
_URL = re.compile(r"url\s*=(.*)", re.IGNORECASE)
_PIECE = re.compile(r'"((?:[^"\\]|\\.)*+)"?|((?:[^"\\#;]|\\.)++)|[#;].*')
LONGEST_URL = 2000


def remote_urls(config: str) -> dict[str, str]:
    """By the remote's name. Of several URLs, git fetches from the first."""
    urls: dict[str, str] = {}
    remote = None
    for line in map(str.strip, config.removeprefix("\ufeff").split("\n")):
        if section := _SECTION.match(line):
            remote = section["subsection"] if section["name"].lower() == "remote" else None
            line = line[section.end() :].lstrip()
        url = _value(setting[1]) if (setting := _URL.match(line)) else ""
        if remote and 0 < len(url) <= LONGEST_URL and "\0" not in url:
            urls.setdefault(remote, url)
    return urls


def _value(written: str) -> str:
    unquoted = "".join(quoted or bare for quoted, bare in _PIECE.findall(written))
    return re.sub(r"\\(.)", r"\1", unquoted).strip()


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
    checkout = checkout_at(folder)
    repository = checkout.repository if checkout else None
    root = folder if repository is None else _root_of(repository)
    aliases = [_folder_alias(root)]
    if repository is not None and (url := _remote_of(repository)):
        aliases.insert(0, _remote_alias(url, root))
    return Place(storable(root.name.removesuffix(".git") or "root"), aliases)


@dataclass(frozen=True)
class GitCheckout:
    root: Path
    git: Path  # This worktree's own git directory.
    repository: Path  # The one that a repository's worktrees share.

    def branch(self) -> str | None:
        return _read(self.git / "HEAD").partition("ref: refs/heads/")[2].strip() or None


def checkout_at(folder: Path) -> GitCheckout | None:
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
            return GitCheckout(parent, git, _real(git / _read(git / "commondir").strip()))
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


def find_project(store: Store, cwd: str, named: str | None = None) -> Project | None:
    """The project that `named` means, else the one at `cwd`; None if nothing is stored in it."""
    meant = _meant(store, cwd, named)
    return meant if isinstance(meant, Project) else _known_at(store, meant)


def follow_project(store: Store, cwd: str, named: str | None = None) -> Project | None:
    """Like `find_project`, but learns any new alias, such as a remote that was just added."""
    meant = _meant(store, cwd, named)
    if isinstance(meant, Project):
        return meant
    return _up_to_date(store, meant) if _known_at(store, meant) else None


def ensure_project(store: Store, cwd: str, named: str | None = None) -> Project:
    """Like `find_project`, but creates it if need be, and learns any new alias."""
    meant = _meant(store, cwd, named)
    return meant if isinstance(meant, Project) else _up_to_date(store, meant)


def require_project(store: Store, cwd: str, named: str) -> Project:
    if project := find_project(store, cwd, named):
        return project
    raise SignetError(f"There is no project {named!r}. `signet project list` shows them.")


def is_excluded(store: Store, cwd: str | None, named: str | None = None) -> bool:
    """Whether capture keeps out of a project. Excluding a folder excludes all that is under it."""
    if not (cwd or named) or not any(project.excluded for project in store.projects.all()):
        return False
    above = [str(folder) for folder in Path(cwd).parents] if cwd and not named else []
    found = [find_project(store, cwd or "/", named), *(find_project(store, f) for f in above)]
    return any(project and project.excluded for project in found)


def project_name(store: Store, project_id: str | None) -> str | None:
    project = store.projects.find(project_id) if project_id else None
    return project.name if project else project_id


def _meant(store: Store, cwd: str, named: str | None) -> Project | Place:
    if named is None:
        return place_of(Path(cwd))
    if project := store.projects.find(named):
        return project
    if named.startswith(("/", "~", ".")):
        return place_of(_folder(cwd, named))
    here = place_of(Path(cwd))
    if here.name.casefold() == named.casefold():
        return here
    if project := _by_name(store, named):
        return project
    folder = _folder(cwd, named)
    return place_of(folder) if folder.is_dir() else Place(named, [f"name:{named.casefold()}"])


def _folder(cwd: str, named: str) -> Path:
    try:
        folder = (cwd / Path(named).expanduser()).resolve()
        folder.is_dir()
    except (OSError, RuntimeError, ValueError) as error:
        raise SignetError(f"{named!r} is not a project's name or folder. Check it.") from error
    return folder


def _by_name(store: Store, name: str) -> Project | None:
    matches = [each for each in store.projects.all() if each.name.casefold() == name.casefold()]
    if len(matches) > 1:
        choices = ", ".join(f"{each.id} ({each.aliases[0]})" for each in matches)
        raise SignetError(f"Several projects are named {name!r}. Give an id or a path: {choices}.")
    return next(iter(matches), None)


def _known_at(store: Store, place: Place) -> Project | None:
    return next(filter(None, map(store.projects.with_alias, place.aliases)), None)


def _up_to_date(store: Store, place: Place) -> Project:
    project = _known_at(store, place)
    if project is None or not set(place.aliases) <= set(project.aliases):
        project = _learn(store, place, project)
    return project


def _learn(store: Store, place: Place, project: Project | None) -> Project:
    project_id = project.id if project else id_for(place)
    before = store.projects.with_alias(place.aliases[-1])
    with store.transaction():
        # A folder with memories of its own has just been given the remote of a known project.
        if project and before and before.id != project.id and not _has_remote(before):
            store.projects.merge(before, project)
        store.projects.save(project_id, place.name, place.aliases)
    return require_project(store, "/", project_id)


def _has_remote(project: Project) -> bool:
    return any(alias.startswith("remote:") for alias in project.aliases)


def id_for(place: Place) -> str:
    """Drawn from the remote where there is one, so that two machines agree on it."""
    return f"p_{hashlib.sha256(place.aliases[0].encode()).hexdigest()[:12]}"
