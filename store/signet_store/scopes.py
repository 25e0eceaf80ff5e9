"""Agents, projects and their aliases. A merge only joins ids, so it rewrites no evidence."""

from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import Literal

from signet_store.database import Database

ReadPolicy = Literal["isolated", "shared", "group"]


@dataclass(frozen=True)
class Agent:
    name: str
    read_policy: ReadPolicy = "isolated"
    policy_group: str | None = None


class Agents:
    def __init__(self, database: Database) -> None:
        self._database = database
        self._load()

    def all(self) -> list[Agent]:
        return list(self._by_name.values())

    def find(self, name: str) -> Agent | None:
        return self._by_name.get(name)

    def save(self, agent: Agent) -> None:
        self._database.execute(
            "INSERT OR REPLACE INTO agents VALUES (?, ?, ?)", *vars(agent).values()
        )
        self._database.on_rollback(self._load)
        self._load()

    def _load(self) -> None:
        rows = self._database.rows("SELECT name, read_policy, policy_group FROM agents ORDER BY 1")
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


class Projects:
    def __init__(self, database: Database) -> None:
        self._database = database
        self._load()

    def all(self) -> list[Project]:
        return [project for key, project in self._by_id.items() if key == project.id]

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
        return self._by_alias.get(alias)

    def save(self, project_id: str, name: str, aliases: Iterable[str]) -> None:
        """Create the project unless it exists, and point the aliases at it."""
        with self._database.transaction():
            self._database.execute(
                "INSERT OR IGNORE INTO projects (id, name) VALUES (?, ?)", project_id, name
            )
            for alias in aliases:
                self._database.execute(
                    "INSERT OR REPLACE INTO project_aliases VALUES (?, ?)", alias, project_id
                )
            self._changed()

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

    def _changed(self) -> None:
        self._database.on_rollback(self._load)
        self._load()

    def _load(self) -> None:
        by_id: dict[str, Project] = {}
        by_alias: dict[str, Project] = {}
        for project_id, name, merged_into, excluded in self._database.rows(
            "SELECT id, name, merged_into, excluded FROM projects "
            "ORDER BY merged_into NULLS FIRST, name, id"
        ):
            if merged_into is None:
                by_id[project_id] = Project(project_id, name, excluded=excluded)
            else:
                by_id[project_id] = by_id[merged_into]
                by_id[merged_into].merged_ids.append(project_id)
        for alias, project_id in self._database.rows("SELECT * FROM project_aliases ORDER BY 1"):
            by_alias[alias] = by_id[project_id]
            by_id[project_id].aliases.append(alias)
        # Only now, since intake reads them without the lock.
        self._by_id, self._by_alias = by_id, by_alias
