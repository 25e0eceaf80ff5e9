"""Lines from a session's digest. Each is made from one row, so that it can be shown again."""

from collections.abc import Callable

from signet_mcp.core.visibility import viewer_of
from signet_mcp.features.context.compose import Item, Recipient, Ref
from signet_mcp.features.sessions.attempts import failed_attempts
from signet_mcp.features.sessions.digest import (
    RESULT_LENGTH,
    Digest,
    Sessions,
    failure_text,
    open_todos,
    shown_path,
)
from signet_mcp.features.sessions.fixes import fix_of
from signet_mcp.features.sessions.resuming import checkout_of
from signet_mcp.language.reports import gist_of
from signet_mcp.text import one_line
from signet_store.records import Evidence

TASK_LENGTH, TODOS_LENGTH, FILES_LENGTH, OUTCOME_LENGTH = 700, 300, 160, 160
MOST_FILES = 4


def sessions_of(recipient: Recipient) -> Sessions:
    store, knowledge = recipient.call.store, recipient.parts.knowledge
    return Sessions.seen_by(store, knowledge, recipient.viewer, recipient.rulebook)


def line(digest: Digest, kind: str, row: Evidence) -> Item | None:
    """Only a result that is given whole counts as its row: the rest may yet bear on a prompt."""
    if not (text := _KINDS[kind](digest, row)):
        return None
    is_whole = kind == "result" and text.endswith(" ".join(digest.sessions.text(row).split()))
    item = as_item(kind, row, text)
    return item._replace(ref=Ref(row.id)) if is_whole else item


def as_item(kind: str, row: Evidence, text: str) -> Item:
    labels = [row.id, f"{row.occurred_at:%Y-%m-%d}"]
    labels += [f"in {row.harness}"] * (kind in ("goal", "session"))
    shown = ", ".join(one_line(label, 60).replace("]", ")") for label in labels)
    return Item(Ref(f"{kind}:{row.id}"), f"- [{shown}] {text}")


def show_line(recipient: Recipient, ref: Ref) -> str | None:
    call, (kind, _, row_id) = recipient.call, ref.id.rpartition(":")
    viewer, row = viewer_of(call, all_projects=True), call.store.evidence.find(row_id)
    sessions = Sessions.seen_by(call.store, recipient.parts.knowledge, viewer)
    if row is None or not sessions.turns[row.number]:
        return None
    item = line(sessions.around(row.number), kind or "result", row)
    return item.text if item else None


def _labelled(label: str, text: str) -> str:
    return text and f"{label}: {text}"


def _task(digest: Digest, row: Evidence) -> str:
    sessions = digest.sessions
    return _labelled("Task", one_line(sessions.unretracted(sessions.text(row)), TASK_LENGTH))


def _result(digest: Digest, row: Evidence) -> str:
    return _labelled("Last result", gist_of(digest.sessions.text(row), RESULT_LENGTH))


def _failure(digest: Digest, row: Evidence) -> str:
    failed = (failure_text(digest.sessions, step.action) for step in digest.sessions.steps([row]))
    return _labelled("Still failing", "".join(failed))


def _todos(digest: Digest, row: Evidence) -> str:
    todos = [each for step in digest.sessions.steps([row]) for each in open_todos(step.action)]
    return _labelled("Open todos", one_line("; ".join(todos), TODOS_LENGTH))


def _files(digest: Digest, row: Evidence) -> str:
    named, rest = digest.files[:MOST_FILES], digest.files[MOST_FILES:]
    more = f" and {len(rest)} more" * bool(rest)
    return _labelled("Changed", one_line(", ".join(map(shown_path, named)), FILES_LENGTH) + more)


def _session(digest: Digest, row: Evidence) -> str:
    branch, goal = checkout_of(digest).branch, digest.sessions.task(row)
    outcome = gist_of(digest.result.text, OUTCOME_LENGTH) if digest.result else ""
    told = " → ".join(filter(None, [one_line(goal, OUTCOME_LENGTH), outcome]))
    return told and told + f" (on {one_line(branch or '', 60)})" * bool(branch)


def _attempt(digest: Digest, row: Evidence) -> str:
    return next((each.text for each in failed_attempts(digest) if each.row.id == row.id), "")


def _fix(digest: Digest, row: Evidence) -> str:
    return fix.text() if (fix := fix_of(digest.sessions, row.number)) else ""


_KINDS: dict[str, Callable[[Digest, Evidence], str]] = {
    "goal": lambda digest, row: _labelled("Goal", digest.sessions.task(row)),
    "request": lambda digest, row: _labelled("Last request", digest.sessions.task(row)),
    "added": lambda digest, row: _labelled("Added", digest.sessions.constraints(row)),
    "task": _task,
    "result": _result,
    "failure": _failure,
    "todos": _todos,
    "files": _files,
    "session": _session,
    "attempt": _attempt,
    "fix": _fix,
}
