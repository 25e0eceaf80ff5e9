"""Which project a folder, a name or an id means.

Git's files are read directly, since `git` may be absent. It is run only to read a history's start.
"""

import hashlib
import os
import re
import subprocess
from contextlib import suppress
from dataclasses import dataclass
from datetime import UTC, datetime
from functools import lru_cache
from pathlib import Path
from urllib.parse import quote, unquote

from signet_mcp.errors import Forbidden, SignetError
from signet_mcp.text import storable
from signet_mcp.transport.remote import REMOTE_CWD
from signet_store.errors import StoreError
from signet_store.scopes import Checkout, Project
from signet_store.store import Store

_SECTION = re.compile(r'\[(?P<name>[\w.-]+)(?:\s+"(?P<subsection>(?:[^"\\]|\\.)*+)")?\]')
_URL = re.compile(r"url\s*=(.*)", re.IGNORECASE)
_PIECE = re.compile(r'"((?:[^"\\]|\\.)*+)"?|((?:[^"\\#;]|\\.)++)|[#;].*')
LONGEST_URL = 2000
MOST_FILE_CHARACTERS = 1024 * 1024
_NETWORK_URL = re.compile(
    r"(?:[\w+.-]+://(?:[^/]*@)?(?P<host>[^/:]+)(?::\d*)?/|(?:[^@/]+@)?(?P<scp>[^/:]+):(?!//))"
    r"(?P<path>[^?#]+)"
)
GIT_SECONDS = 1.0
# Two empty commits can have one hash by chance, so they say nothing of a shared history.
EMPTY_TREE = "4b825dc642cb6eb9a060e54bf8d69288fbee4904"

# After REMOTE_CWD: the project that the caller is in, or the only one that its token reaches.
_ANY, _ONLY = "in", "only"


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


@dataclass(frozen=True)
class Place:
    name: str
    # Strongest first: the remote, if there is one, then the folder.
    aliases: list[str]
    repository: Path | None = None

    @property
    def remote(self) -> str | None:
        return self.aliases[0] if len(self.aliases) > 1 else None


def place_of(folder: Path) -> Place:
    folder = _real(folder)
    checkout = checkout_at(folder)
    repository = checkout.repository if checkout else None
    root = folder if repository is None else _root_of(repository)
    aliases = [_folder_alias(root)]
    if repository is not None and (url := _remote_of(repository)):
        aliases.insert(0, _remote_alias(url, root))
    return Place(storable(root.name.removesuffix(".git") or "root"), aliases, repository)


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


def checkout_times(folder: Path) -> tuple[datetime, datetime] | None:
    """When the repository in a folder was made, and when its configuration last changed."""
    if (checkout := checkout_at(folder)) is None:
        return None
    made, configured = _made_at(checkout.repository), _changed_at(checkout.repository / "config")
    return datetime.fromtimestamp(made / 1e9, UTC), datetime.fromtimestamp(configured / 1e9, UTC)


def _made_at(repository: Path) -> int:
    """Git writes this file at `init` or `clone`, and never again."""
    return _changed_at(repository / "description")


def _changed_at(path: Path) -> int:
    try:
        return path.stat().st_mtime_ns
    except OSError:
        return 0


def _describe(place: Place, repository: Path, last: Checkout | None) -> Checkout:
    has_commits = os.path.lexists(repository / "logs" / "HEAD")
    seen = (place.remote or "", _made_at(repository), has_commits)
    if last and seen == (last.remote, last.made_at, last.has_commits):
        return last
    return Checkout(place.aliases[-1], *seen, _first_commits(repository, seen))


@lru_cache(maxsize=64)
def _first_commits(repository: Path, cache_key: object) -> str:
    """Nothing if git is absent or slow, or if the history is cut short."""
    if os.path.lexists(repository / "shallow"):
        return ""
    words = ["rev-list", "--max-parents=0", "--format=%H %T", "HEAD", "--"]
    try:
        done = subprocess.run(
            ["git", f"--git-dir={repository}", *words],
            stdin=subprocess.DEVNULL,
            capture_output=True,
            timeout=GIT_SECONDS,
            env={"PATH": os.environ.get("PATH", os.defpath), "GIT_NO_LAZY_FETCH": "1"},
        )
    except (OSError, subprocess.TimeoutExpired):
        return ""
    pairs = re.findall(r"^(\w{40,}) (\w+)$", done.stdout.decode(errors="replace"), re.MULTILINE)
    return " ".join(commit for commit, tree in pairs if tree != EMPTY_TREE)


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
    if project := _known_at(store, meant):
        with suppress(StoreError):  # A full disk must not stop a read.
            return _up_to_date(store, meant)
    return project


def ensure_project(store: Store, cwd: str, named: str | None = None) -> Project:
    """Like `find_project`, but creates it if need be, and learns any new alias."""
    if has_no_project(cwd) and named is None:
        raise SignetError(
            "A remote call has no folder to take its project from. "
            "Send the header Signet-Project, or use a token that has a project."
        )
    meant = _meant(store, cwd, named)
    return meant if isinstance(meant, Project) else _up_to_date(store, meant)


def ensure_project_or_remote(store: Store, cwd: str, named: str) -> Project:
    """Like `ensure_project`, but a remote that no folder here has names a project too."""
    is_remote = _remote_named(named) and not _folder(cwd, named).is_dir()
    return ensure_project(store, remote_cwd(store, None) if is_remote else cwd, named)


def project_key(folder: Path) -> str:
    """What names a folder's project to another machine."""
    place = place_of(folder)
    is_hosted = place.remote and place.remote.startswith("remote:")
    return place.aliases[0] if is_hosted else f"name:{place.name}"


def remote_cwd(store: Store, key: str | None, only: str | None = None) -> str:
    """The `cwd` of a caller on another machine, in the project `key` or held to the id `only`."""
    if only:
        _only_project(store, only, key)
        return f"{REMOTE_CWD}{_ONLY}={only}"
    return f"{REMOTE_CWD}{_ANY}={quote(key, safe='')}" if key else REMOTE_CWD


def is_remote_cwd(cwd: str) -> bool:
    return cwd.startswith(REMOTE_CWD)


def has_no_project(cwd: str) -> bool:
    """Whether a remote caller has named none."""
    return cwd == REMOTE_CWD


def ensure_project_of_remote(store: Store, cwd: str, url: str) -> Project:
    """The checkout here if it has that remote, as a fork has its upstream. Else the remote's own
    project, which a later clone joins."""
    here, alias = place_of(Path(cwd)), _remote_alias(url, Path(cwd))
    urls = remote_urls(_read(here.repository / "config")).values() if here.repository else ()
    if any(_remote_alias(each, Path(cwd)) == alias for each in urls):
        return _up_to_date(store, here)
    known = store.projects.with_alias(alias)
    return known or _up_to_date(store, Place(alias.rpartition("/")[2], [alias]))


def require_project(store: Store, cwd: str, named: str) -> Project:
    if project := find_project(store, cwd, named):
        return project
    raise SignetError(f"There is no project {named!r}. `signet project list` shows them.")


def is_excluded(store: Store, cwd: str | None, named: str | None = None) -> bool:
    """Whether capture keeps out of a project. Excluding a folder excludes all that is under it."""
    if not (cwd or named) or not store.projects.any_excluded:
        return False
    if cwd and is_remote_cwd(cwd):
        return bool((project := find_project(store, cwd, named)) and project.excluded)
    above = [str(folder) for folder in Path(cwd).parents] if cwd and not named else []
    found = [find_project(store, cwd or "/", named), *(find_project(store, f) for f in above)]
    if cwd and not named:  # A folder stays excluded whatever repository is put in it.
        folders = (place_of(Path(folder)).aliases[-1] for folder in (cwd, *above))
        found += map(store.projects.with_alias, folders)
    return any(project and project.excluded for project in found)


def folders_of(project: Project) -> list[Path]:
    return [Path(a.removeprefix("folder:")) for a in project.aliases if a.startswith("folder:")]


def place_named(store: Store, cwd: str, named: str) -> Place | None:
    """For a folder, or a known remote as git or `project list` spells it."""
    bare = named.removeprefix("remote:")
    alias = _remote_alias(bare, Path(cwd)) if _NETWORK_URL.match(bare) else f"remote:{bare.lower()}"
    if store.projects.with_alias(alias):
        return Place(alias.rpartition("/")[2], [alias])
    folder = _folder(cwd, named.removeprefix("folder:"))
    return place_of(folder) if named.startswith(("/", "~", ".")) or folder.is_dir() else None


def project_name(store: Store, project_id: str | None) -> str | None:
    project = store.projects.find(project_id) if project_id else None
    return project.name if project else project_id


def project_label(store: Store, project_id: str | None) -> str | None:
    """For a person: its name, and if another has that too, enough of its place to tell which."""
    project = store.projects.find(project_id) if project_id else None
    if project is None:
        return project_id
    own = _place_parts(project)
    others = [_place_parts(p) for p in store.projects.named(project.name) if p.id != project.id]
    if not others:
        return project.name
    apart = (n for n in range(2, len(own) + 1) if all(own[-n:] != each[-n:] for each in others))
    length = next(apart, 0)
    return "/".join(own[-length:]) if length else f"{project.name} ({project.id})"


def _place_parts(project: Project) -> list[str]:
    """Of its folder, or else of its remote."""
    return min(project.aliases, default="").partition(":")[2].split("/")


def _meant(store: Store, cwd: str, named: str | None) -> Project | Place:
    if is_remote_cwd(cwd):
        return _meant_remotely(store, cwd, named)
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


def _meant_remotely(store: Store, cwd: str, named: str | None) -> Project | Place:
    reach, _, quoted = cwd.removeprefix(REMOTE_CWD).partition("=")
    if reach == _ONLY:
        return _only_project(store, unquote(quoted), named)
    if not (quoted or named):
        return Place("", ["name:"])  # No project has this alias.
    here = _by_key(store, unquote(quoted)) if quoted else None
    if here and (named is None or here.name.casefold() == named.casefold()):
        return here
    return _by_key(store, named or "")


def _by_key(store: Store, key: str) -> Project | Place:
    """An id, a remote or a name. A folder is the caller's, so only its name means anything here."""
    if project := store.projects.find(key):
        return project
    if alias := _remote_named(key):
        return Place(alias.rpartition("/")[2], [alias])
    name = _name_in(key)
    if len(matches := store.projects.named(name)) > 1:
        raise SignetError(f"Several projects are named {name!r}. Give its git remote instead.")
    return matches[0] if matches else Place(name, [f"name:{name.casefold()}"])


def _only_project(store: Store, project_id: str, key: str | None) -> Project:
    """The answer does not depend on what other projects there are."""
    project = store.projects.find(project_id)
    if project is None:
        raise Forbidden("This token's project is gone. Ask the server's owner for a new token.")
    if key is None or key in project.ids:
        return project
    alias = _remote_named(key)
    name = alias.rpartition("/")[2] if alias else _name_in(key)
    is_so_named = name.casefold() == project.name.casefold()
    if alias in project.aliases or (is_so_named and not (alias and _has_remote(project))):
        return project
    raise Forbidden(
        f"This token is for the project {project.name} only. "
        "Ask the server's owner for one that reaches others."
    )


def _remote_named(key: str) -> str | None:
    """The alias of a remote, as git or `project list` spells it, or as `host.tld/owner/name`."""
    if key.startswith(("name:", "folder:", "/", "~", ".")) or re.match(r"[A-Za-z]:[\\/]", key):
        return None
    bare = key.removeprefix("remote:")
    if _NETWORK_URL.match(bare):
        return _remote_alias(bare, Path("/"))
    host, _, path = bare.strip("/").removesuffix(".git").partition("/")
    is_remote = path and ("." in host or bare != key)
    return storable(f"remote:{host}/{path}".lower()) if is_remote else None


def _name_in(key: str) -> str:
    last = re.split(r"[\\/]", key.removeprefix("name:").rstrip("/\\"))[-1].strip()
    if not last.strip(".~"):
        raise SignetError(f"{key[:80]!r} names no project here. Give its name or its git remote.")
    return storable(last)


def _folder(cwd: str, named: str) -> Path:
    try:
        folder = (cwd / Path(named).expanduser()).resolve()
        folder.is_dir()
    except (OSError, RuntimeError, ValueError) as error:
        raise SignetError(f"{named!r} is not a project's name or folder. Check it.") from error
    return folder


def _by_name(store: Store, name: str) -> Project | None:
    matches = store.projects.named(name)
    if len(matches) > 1:
        choices = ", ".join(f"{each.id} ({', '.join(each.aliases[:1])})" for each in matches)
        raise SignetError(f"Several projects are named {name!r}. Give an id or a path: {choices}.")
    return next(iter(matches), None)


def _known_at(store: Store, place: Place) -> Project | None:
    if place.remote and (project := store.projects.with_alias(place.remote)):
        return project
    project = store.projects.with_alias(place.aliases[-1])
    if project and not _is_replaced(store, place, project):
        return project
    return _only_named(store, place)


def _only_named(store: Store, place: Place) -> Project | None:
    """A project that is only a name, as an import makes, belongs to the first folder so named."""
    project = store.projects.with_alias(f"name:{place.name.casefold()}")
    return project if project and all(a.startswith("name:") for a in project.aliases) else None


def _is_replaced(store: Store, place: Place, project: Project) -> bool:
    """Whether the folder now holds a repository that is unrelated to the project's."""
    last = store.projects.checkout(place.aliases[-1])
    if place.repository is None or not (last or (place.remote and _has_remote(project))):
        return False
    root, config = _root_of(place.repository), _read(place.repository / "config")
    if any(_remote_alias(url, root) in project.aliases for url in remote_urls(config).values()):
        return False  # A fork that names its upstream.
    now = _describe(place, place.repository, last)
    is_same_checkout = last is not None and last.made_at == now.made_at
    if last and last.first_commits and now.first_commits:
        is_related = set(last.first_commits.split()) & set(now.first_commits.split())
        return not (is_related or (is_same_checkout and not place.remote))
    if not place.remote:
        return not is_same_checkout
    # With no history to compare, a fork keeps the name, and a rename the owner and the checkout.
    owner, _, name = place.remote.rpartition("/")
    known = [last.remote] if last else [a for a in project.aliases if a.startswith("remote:")]
    return not any(
        name == known_name or (owner == known_owner and is_same_checkout)
        for known_owner, _, known_name in (alias.rpartition("/") for alias in known)
    )


def _up_to_date(store: Store, place: Place) -> Project:
    project = _known_at(store, place)
    if project is None or not set(place.aliases) <= set(project.aliases):
        project = _learn(store, place, project)
    if place.remote and place.repository:
        last = store.projects.checkout(place.aliases[-1])
        if (now := _describe(place, place.repository, last)) != last:
            store.projects.save_checkout(now)
    named = _only_named(store, place)
    # Where several folders have the name, nothing says which one the import meant.
    if named and {each.id for each in store.projects.named(place.name)} - {named.id} == {
        project.id
    }:
        _join(store, named, project)
    return require_project(store, "/", project.id)


def _learn(store: Store, place: Place, project: Project | None) -> Project:
    projects, folder = store.projects, place.aliases[-1]
    project_id, before = (
        project.id if project else unused_id(store, place),
        projects.with_alias(folder),
    )
    with store.transaction():
        if before and before.id != project_id:
            # A folder with memories of its own has just been given the remote of a known project.
            if project and place.remote and not (_has_remote(before) or projects.checkout(folder)):
                _join(store, before, project)
            projects.drop_checkout(folder)
        projects.save(project_id, place.name, place.aliases)
        project = require_project(store, "/", project_id)
        if before and before.excluded and not project.excluded:
            projects.set_excluded(project, True)
    return project


def _join(store: Store, source: Project, target: Project) -> None:
    if not store.projects.were_split(source, target):
        with store.transaction():
            store.projects.merge(source, target)


def _has_remote(project: Project) -> bool:
    return any(alias.startswith("remote:") for alias in project.aliases)


def id_for(place: Place) -> str:
    """Drawn from the remote where there is one, so that two machines agree on it."""
    return f"p_{hashlib.sha256(place.aliases[0].encode()).hexdigest()[:12]}"


def unused_id(store: Store, place: Place) -> str:
    """A folder that is used again must not take the id of the project that was there."""
    while store.projects.find(project_id := id_for(place)):
        place = Place(place.name, [project_id])
    return project_id
