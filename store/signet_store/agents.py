"""Agents and their read policies."""

from dataclasses import dataclass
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
