"""Which project a folder, a name or an id means."""

import hashlib
from pathlib import Path

from signet_mcp.errors import SignetError
from signet_mcp.scope.place import Place, place_of
from signet_store.projects import Project
from signet_store.store import Store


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
