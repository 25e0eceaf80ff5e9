"""Agents, projects and their aliases. A merge only joins ids, so it rewrites no evidence."""

from collections.abc import Iterable, Sequence
from dataclasses import astuple, dataclass, field, replace
from typing import Literal

from signet_store.database import Database

ReadPolicy = Literal["isolated", "shared", "group"]


@dataclass(frozen=True)
class Agent:
    name: str
    read_policy: ReadPolicy = "isolated"
    policy_group: str | None = None
    member: bool = False  # Of a team, and so another person than this workspace's owner.


class Agents:
    def __init__(self, database: Database) -> None:
        self._database = database
        self._load()

    def all(self) -> list[Agent]:
        return list(self._by_name.values())

    def find(self, name: str) -> Agent | None:
        return self._by_name.get(name)

    def save(self, agent: Agent) -> None:
        """A member stays one, or what is personal to it would open to the workspace's owner."""
        with self._database.transaction():
            self._database.execute(
                "INSERT OR REPLACE INTO agents VALUES (?, ?, ?)", *astuple(agent)[:3]
            )
            if agent.member:
                self._database.execute("INSERT OR IGNORE INTO members VALUES (?)", agent.name)
            self._database.on_rollback(self._load)
            self._load()

    def _load(self) -> None:
        rows = self._database.rows(
            "SELECT name, read_policy, policy_group, name IN (SELECT agent FROM members) "
            "FROM agents ORDER BY 1"
        )
        self._by_name = {row[0]: Agent(*row) for row in rows}


@dataclass(frozen=True)
class Project:
    id: str
    name: str
    aliases: list[str] = field(default_factory=list)
    merged_ids: list[str] = field(default_factory=list)
    excluded: bool = False  # From capture.

    @property
    def ids(self) -> list[str]:
        """Every id that this project's evidence may carry."""
        return [self.id, *self.merged_ids]


@dataclass(frozen=True)
class Checkout:
    """The repository that was last seen in a folder."""

    folder: str
    remote: str
    made_at: int  # In nanoseconds; 0 if that is not known.
    has_commits: bool
    first_commits: str  # Their hashes, with spaces between.


class Projects:
    def __init__(self, database: Database) -> None:
        self._database = database
        self._load()

    def all(self) -> list[Project]:
        found = (project for key, project in list(self._by_id.items()) if key == project.id)
        return sorted(found, key=lambda project: (project.name, project.id))

    def merged(self) -> Sequence[Project]:
        """Each project that was merged into another, with its own name and aliases."""
        return self._merged

    def homes(self) -> dict[str | None, str]:
        """By a merged project's id, the id that it goes by now."""
        return {each.id: self._by_id[each.id].id for each in self._merged}

    def named(self, name: str) -> list[Project]:
        return [self._by_id[each] for each in self._ids_by_name.get(name.casefold(), ())]

    def find(self, project_id: str) -> Project | None:
        return self._by_id.get(project_id)

    def ids_of(self, project_id: str | None) -> list[str]:
        """Every id of the project that this one is, or was merged into. Global memory has none."""
        project = self._by_id.get(project_id) if project_id else None
        return project.ids if project else []

    def survivor(self, project_id: str | None) -> str | None:
        """The id that a project goes by since any merge."""
        return next(iter(self.ids_of(project_id)), project_id)

    def with_alias(self, alias: str) -> Project | None:
        return self._by_id.get(self._id_by_alias.get(alias, ""))

    def checkout(self, folder: str) -> Checkout | None:
        return self._checkouts.get(folder)

    def were_split(self, one: Project, other: Project) -> bool:
        return any({a, b} & {*one.ids} and {a, b} & {*other.ids} for a, b in self._splits)

    def save(self, project_id: str, name: str, aliases: Iterable[str]) -> None:
        """Create the project unless it exists, and point the aliases at it."""
        with self._database.transaction():
            self._reload_on_rollback()
            if project_id not in self._by_id:
                self._database.insert("projects", [{"id": project_id, "name": name}])
                self._by_id[project_id] = Project(project_id, name)
                self._ids_by_name.setdefault(name.casefold(), []).append(project_id)
            for alias in aliases:
                self._point(alias, project_id)

    def save_checkout(self, checkout: Checkout) -> None:
        self._database.execute(
            "INSERT OR REPLACE INTO checkouts VALUES (?, ?, ?, ?, ?)", *astuple(checkout)
        )
        self._reload_on_rollback()
        self._checkouts[checkout.folder] = checkout

    def drop_checkout(self, folder: str) -> None:
        self._database.execute("DELETE FROM checkouts WHERE folder = ?", folder)
        self._reload_on_rollback()
        self._checkouts.pop(folder, None)

    def split(self, whole: Project, part_id: str, name: str, aliases: Iterable[str]) -> None:
        """Make a merged id a project again, or a new id one, with these aliases."""
        with self._database.transaction():
            self._database.execute("UPDATE projects SET merged_into = NULL WHERE id = ?", part_id)
            self._database.execute("INSERT INTO project_splits VALUES (?, ?)", whole.id, part_id)
            self._changed()
            self.save(part_id, name, aliases)
            self.set_excluded(self._by_id[part_id], whole.excluded)

    def merge(self, source: Project, target: Project) -> None:
        self._database.execute(
            "UPDATE projects SET merged_into = ? WHERE list_contains(?, id)", target.id, source.ids
        )
        self.set_excluded(target, source.excluded or target.excluded)

    def set_excluded(self, project: Project, excluded: bool) -> None:
        self._database.execute(
            "UPDATE projects SET excluded = ? WHERE id = ?", excluded, project.id
        )
        self._changed()

    def _point(self, alias: str, project_id: str) -> None:
        """Updates memory in place, since an import may create thousands of projects."""
        before, project = self.with_alias(alias), self._by_id[project_id]
        if before and before.id == project.id:
            return
        self._database.execute(
            "INSERT OR REPLACE INTO project_aliases VALUES (?, ?)", alias, project_id
        )
        if before or project.merged_ids:
            self._load()
        else:
            self._by_id[project_id] = replace(project, aliases=sorted([*project.aliases, alias]))
            self._id_by_alias[alias] = project_id

    def _changed(self) -> None:
        self._reload_on_rollback()
        self._load()

    def _reload_on_rollback(self) -> None:
        self._is_loaded_since_rollback = False
        self._database.on_rollback(self._reload_once)

    def _reload_once(self) -> None:
        if not self._is_loaded_since_rollback:
            self._load()
            self._is_loaded_since_rollback = True

    def _load(self) -> None:
        by_id: dict[str, Project] = {}
        merged: dict[str, Project] = {}
        ids_by_name: dict[str, list[str]] = {}
        for project_id, name, merged_into, excluded in self._database.rows(
            "SELECT id, name, merged_into, excluded FROM projects "
            "ORDER BY merged_into NULLS FIRST, name, id"
        ):
            if merged_into is None:
                by_id[project_id] = Project(project_id, name, excluded=excluded)
                ids_by_name.setdefault(name.casefold(), []).append(project_id)
            else:
                merged[project_id] = Project(project_id, name)
                by_id[project_id] = by_id[merged_into]
                by_id[merged_into].merged_ids.append(project_id)
        id_by_alias = dict(self._database.rows("SELECT * FROM project_aliases ORDER BY 1"))
        for alias, project_id in id_by_alias.items():
            by_id[project_id].aliases.append(alias)
            if project_id in merged:
                merged[project_id].aliases.append(alias)
        checkouts = [Checkout(*row) for row in self._database.rows("SELECT * FROM checkouts")]
        self._checkouts = {each.folder: each for each in checkouts}
        self._splits = self._database.rows("SELECT * FROM project_splits")
        # Only now, since intake reads them without the lock.
        self._by_id, self._merged = by_id, list(merged.values())
        self._id_by_alias: dict[str, str] = id_by_alias
        self._ids_by_name = ids_by_name
        self.any_excluded = any(project.excluded for project in by_id.values())
