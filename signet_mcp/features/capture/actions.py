"""What the tool calls of a session did, for the features that learn from it.

Hold the store's lock. Nothing is told of a row that is forgotten or withheld.
"""

import re
from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from typing import NamedTuple

from signet_mcp.core.intake import clean_note
from signet_mcp.core.runtime import Runtime
from signet_mcp.core.tombstones import find_in_text
from signet_mcp.safety.policy import scan
from signet_store.actions import Actions, StoredAction
from signet_store.records import Evidence
from signet_store.sessions import Captures
from signet_store.store import Store
from signet_sync.tool_calls import Call, Kind, Outcome, describe

FAILURE = "failure"  # The type of a row that holds an excerpt of a failed command's output.
COMMAND_CHARACTERS = 4000
LABEL_CHARACTERS = 500  # For a path, a branch or a todo.
MOST_ITEMS = 200  # Paths or todos, in one call.
_SHELL_WRAPPER = re.compile(r"^\S*sh -l?c ")


class Todo(NamedTuple):
    text: str
    done: bool


class Checkout(NamedTuple):
    branch: str | None
    worktree: str | None


@dataclass
class Action:
    kind: Kind = "other"
    command: str = ""
    paths: list[str] = field(default_factory=list)  # Relative to the repository, if inside it.
    outcome: Outcome = "unknown"
    exit_code: int | None = None
    failure: str | None = None  # The evidence id of the excerpt.
    feedback: str | None = None  # The evidence id of what the user typed on refusing the call.
    commit: str | None = None
    todos: list[Todo] = field(default_factory=list)  # The whole list, after this call.
    branch: str | None = None
    worktree: str | None = None


def actions_of(store: Store, rows: Sequence[Evidence]) -> dict[str, Action]:
    """By evidence id, for those of the rows that are tool calls."""
    calls = [row for row in rows if is_call(row) and _is_deliverable(store, row.number)]
    stored = exportable_actions(store, calls)
    linked = [id for action in stored.values() for id in (action.failure, action.feedback) if id]
    numbers = Captures(store.database).numbers_among(linked) if linked else {}
    deliverable = {id for id, number in numbers.items() if _is_deliverable(store, number)}
    amended = {str(row.session) for row in calls if row.id in stored and stored[row.id].amends}
    todo_lists = _todo_lists(store, amended) if amended else {}
    actions = {}
    for row in calls:
        shown = _call_in(row)
        action = stored.get(row.id) or StoredAction(shown.kind, paths=shown.paths)
        actions[row.id] = Action(
            kind=action.kind or shown.kind,
            command=action.command or (shown.command if action.kind == "command" else ""),
            paths=list(action.paths),
            outcome=action.outcome,
            exit_code=action.exit_code,
            failure=action.failure if action.failure in deliverable else None,
            feedback=action.feedback if action.feedback in deliverable else None,
            commit=action.commit_hash,
            todos=todo_lists.get(row.id, [Todo(t, bool(done)) for t, done, _ in action.todos if t]),
            branch=action.branch,
            worktree=action.worktree,
        )
    return actions


def checkouts_of(store: Store, sessions: Iterable[str]) -> dict[str, Checkout]:
    """Where each session (an `Evidence.session`) last worked, if that is known."""
    latest = Actions(store.database).latest_checkouts(sessions)
    return {session: Checkout(*checkout) for session, *checkout in latest if any(checkout)}


def in_order(rows: Iterable[Evidence]) -> list[Evidence]:
    """A session's rows as they happened. Those that a second reading added are numbered late."""
    return sorted(rows, key=lambda row: (row.occurred_at, row.number))


def is_call(row: Evidence) -> bool:
    return row.kind == "turn" and row.role == "tool" and row.type != FAILURE


def exportable_actions(store: Store, rows: Sequence[Evidence]) -> dict[str, StoredAction]:
    """The rows' actions as stored, by evidence id, without any text that was since forgotten."""
    turns = [row for row in rows if row.kind == "turn"]
    stored = Actions(store.database).of(row.number for row in turns) if turns else {}
    if store.tombstones.standing.by_evidence:
        for row in (row for row in turns if row.number in stored):
            stored[row.number] = _with_texts(stored[row.number], partial(_unforgotten, store, row))
    return {row.id: stored[row.number] for row in turns if row.number in stored}


def admit_action(runtime: Runtime, row: Evidence, action: StoredAction) -> StoredAction:
    """Pass an action's texts through intake. One that policy would withhold is dropped."""

    def admitted(text: str, limit: int) -> str:
        if text in row.content:  # It has been through intake as part of the row.
            return text[:limit]
        text = (clean_note(runtime, row, text) or "")[:limit]
        return "" if scan(text) else text

    action = replace(action, paths=action.paths[:MOST_ITEMS], todos=action.todos[:MOST_ITEMS])
    is_shown = action.command == _call_in(row).command
    return _with_texts(replace(action, command="") if is_shown else action, admitted)


def _with_texts(action: StoredAction, revise: Callable[[str, int], str]) -> StoredAction:
    """Apply `revise` to each text and its length limit."""

    def label(text: str | None) -> str:
        return revise(text, LABEL_CHARACTERS) if text else ""

    return replace(
        action,
        command=action.command and revise(action.command, COMMAND_CHARACTERS),
        paths=tuple(filter(None, map(label, action.paths))),
        todos=tuple((label(text), done, label(id)) for text, done, id in action.todos),
        branch=label(action.branch) or None,
        worktree=label(action.worktree) or None,
    )


def _unforgotten(store: Store, row: Evidence, text: str, limit: int) -> str:
    return "" if find_in_text(store, row, text) else text


def _call_in(row: Evidence) -> Call:
    """As much of a call as the row's one line shows."""
    tool, _, target = row.content.partition(": ")
    return describe(tool, _SHELL_WRAPPER.sub("", target.removesuffix(" …")))


def _is_deliverable(store: Store, number: int) -> bool:
    catalog = store.catalog
    is_withheld = catalog.passages["withheld"][catalog.passages_of(number)].any()
    return catalog.label("state", number) == "active" and not is_withheld


def _todo_lists(store: Store, sessions: set[str]) -> dict[str, list[Todo]]:
    """Some tools add or tick off one item a call. Give the list as it stood after each."""
    numbers = Actions(store.database).todo_calls(sessions)
    rows = store.evidence.fetch(n for n in numbers if _is_deliverable(store, n))
    stored, after = exportable_actions(store, rows), dict[str, list[Todo]]()
    lists: defaultdict[str | None, dict[str, Todo]] = defaultdict(dict)
    for row in rows:
        action, todos = stored[row.id], lists[row.session]
        if action.outcome in ("ok", "unknown"):
            if not action.amends:
                todos.clear()
            for text, done, id in action.todos:
                earlier = todos.get(id := id or str(len(todos) + 1), Todo("", False))
                todos[id] = Todo(text or earlier.text, earlier.done if done is None else done)
        after[row.id] = [todo for todo in todos.values() if todo.text]
    return after
