"""What each tool call did and how it ended, and the checkout that a session was in."""

import json
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, fields, replace
from typing import Any, Literal

from signet_store.database import Database, number_list

_OF_ACTIVE_ROWS = "FROM actions a JOIN evidence e ON e.number = a.evidence WHERE e.state = 'active'"


@dataclass(frozen=True, slots=True)
class StoredAction:
    kind: Literal["command", "edit", "read", "todo", "other"] | None = None  # None: not a call.
    command: str = ""  # Empty where the row's own text holds all of it.
    paths: tuple[str, ...] = ()
    todos: tuple[tuple[str, bool | None, str], ...] = ()  # Text, done and id.
    amends: bool = False  # The todos change the earlier list, and do not replace it.
    outcome: Literal["ok", "failed", "refused", "interrupted", "blocked", "unknown"] = "unknown"
    exit_code: int | None = None
    failure: str | None = None  # An evidence id, as is `feedback`.
    feedback: str | None = None
    commit_hash: str | None = None
    branch: str | None = None
    worktree: str | None = None


_FIELDS = [field.name for field in fields(StoredAction)]


class Actions:
    """Keyed by evidence number."""

    def __init__(self, database: Database) -> None:
        self._database = database

    def of(self, numbers: Iterable[int]) -> dict[int, StoredAction]:
        query = f"SELECT * FROM actions WHERE evidence IN {number_list(numbers)}"
        return {number: _decoded(values) for number, *values in self._database.rows(query)}

    def add(self, actions: Mapping[int, StoredAction]) -> None:
        rows = [[number, *_encoded(action)] for number, action in actions.items()]
        self._database.insert_values("actions", ["evidence", *_FIELDS], rows)

    def replace(self, actions: Mapping[int, StoredAction]) -> None:
        with self._database.transaction():
            drop_actions(self._database, actions)
            self.add(actions)

    def todo_calls(self, sessions: Iterable[str]) -> list[int]:
        query = (
            f"SELECT e.number {_OF_ACTIVE_ROWS} AND a.kind = 'todo' "
            "AND list_contains(?, e.session) ORDER BY e.occurred_at, e.number"
        )
        return [number for (number,) in self._database.rows(query, list(sessions))]

    def latest_checkouts(self, sessions: Iterable[str]) -> list[tuple[str, str | None, str | None]]:
        """Each session with the branch and the worktree that it last named."""
        latest = "(e.occurred_at, e.number)"
        return self._database.rows(
            f"SELECT e.session, arg_max(a.branch, {latest}), arg_max(a.worktree, {latest}) "
            f"{_OF_ACTIVE_ROWS} AND e.session IN (SELECT unnest(?)) GROUP BY 1",
            [*sessions] or [""],
        )


def drop_actions(database: Database, numbers: Iterable[int]) -> None:
    database.execute(f"DELETE FROM actions WHERE evidence IN {number_list(numbers)}")


def _encoded(action: StoredAction) -> list[object]:
    todos = json.dumps(action.todos, ensure_ascii=False) if action.todos else None
    lists = {"paths": list(action.paths), "todos": todos}
    return [lists.get(name, getattr(action, name)) for name in _FIELDS]


def _decoded(values: list[Any]) -> StoredAction:
    action, todos = StoredAction(*values), json.loads(values[_FIELDS.index("todos")] or "[]")
    return replace(action, paths=tuple(action.paths), todos=tuple(map(tuple, todos)))
