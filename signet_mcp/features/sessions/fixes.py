"""What mended a failure: what was done between it and the same command's success."""

from collections.abc import Callable, Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np

from signet_mcp import prefilter
from signet_mcp.core.runtime import Runtime
from signet_mcp.core.visibility import deliverable_text
from signet_mcp.features.capture.actions import FAILURE, Action
from signet_mcp.features.sessions.commands import (
    hides_exit_code,
    is_variation,
    overlaps,
    repeats,
    work_in,
)
from signet_mcp.features.sessions.digest import HAS_RUN, Sessions, shown_path
from signet_mcp.features.sessions.signatures import (
    headline_of,
    is_same_failure,
    searchable,
    signatures_of,
)
from signet_mcp.language import reports
from signet_mcp.language.instructions import normalised
from signet_mcp.language.tasks import SAYS_IT_DID_NOT_HELP, subject_terms
from signet_mcp.text import one_line
from signet_store.catalog import Mask
from signet_store.files import publish
from signet_store.records import Evidence

MOST_FAILURES, SLICE = 3000, 100
MOST_SESSIONS = 4  # That had the same failure, and are read to find its fix.
# A call's siblings can lie between it and its output. A success much later proves little.
ROWS_BEFORE, ROWS_AFTER, ROWS_TO_REPLY = 20, 120, 3
MOST_CHANGES, CHANGE_LENGTH, WORDS_LENGTH = 4, 100, 240
PREFILTER_WORDS = 6


class Fix(NamedTuple):
    failure: Evidence
    changes: list[str]
    words: str  # What the agent said of it.

    def text(self) -> str:
        changes = self.changes[-MOST_CHANGES:]
        more = f"{len(self.changes) - len(changes)} earlier steps; " * (changes != self.changes)
        said = f' The agent said: "{self.words}"' * bool(self.words)
        return f"It passed after: {more}{'; '.join(changes)}.{said}"


class FailureIndex:
    """The signatures of the latest failures, by row. Use it under the store's lock."""

    def __init__(self, runtime: Runtime) -> None:
        self._runtime = runtime
        self._signatures: dict[int, tuple[str, ...]] = {}
        self._is_published = False

    def catch_up(self) -> bool:
        """Read one slice, newest first. Returns whether more is waiting."""
        store = self._runtime.store
        catalog = store.catalog
        rows = catalog.where("type", FAILURE) & catalog.where("kind", "turn")
        rows &= catalog.where("state", "active")
        rows[catalog.passages["evidence"][catalog.passages.flag("withheld")]] = False
        wanted = np.flatnonzero(rows)[-MOST_FAILURES:].tolist()
        known = {row: self._signatures[row] for row in wanted if row in self._signatures}
        unread = [row for row in wanted if row not in known]
        for row in store.evidence.fetch(unread[-SLICE:]):
            known[row.number] = signatures_of(deliverable_text(store, row))
        self._is_published &= known == self._signatures
        self._signatures = known
        if len(unread) <= SLICE:
            self._publish()
        return len(unread) > SLICE

    def like_output(self, output: str) -> list[int]:
        new = signatures_of(output)
        return self._where(lambda old: is_same_failure(new, old)) if new else []

    def pasted_in(self, prompt: str) -> list[int]:
        if not self._signatures:
            return []
        text = searchable(prompt)
        words = set(text.split())

        def is_pasted(signature: str) -> bool:
            return signature.rpartition(" ")[2] in words and f" {signature} " in text

        return self._where(lambda old: any(map(is_pasted, old)))

    def _where(self, matches: Callable[[tuple[str, ...]], bool]) -> list[int]:
        return [row for row, old in self._signatures.items() if matches(old)]

    def _publish(self) -> None:
        """The words that the post-tool hook looks for before it asks the leader."""
        path = Path(prefilter.path_of(str(self._runtime.workspace.root), "post-tool"))
        if not path.parent.is_dir() or (self._is_published and path.is_file()):
            return
        signatures = {each for own in self._signatures.values() for each in own}
        longest = (sorted(each.split(), key=len)[-PREFILTER_WORDS:] for each in signatures)
        lines = sorted({*map(prefilter.line_for, longest)} - {b""})
        content = b"".join(line + b"\n" for line in lines)
        if not (path.is_file() and path.read_bytes() == content):
            publish(path, content)
        self._is_published = True


def find_fix(sessions: Sessions, failures: Mask) -> Fix | None:
    """The latest fix for these failures, unless a later session tried it in vain."""
    catalog, in_vain = sessions.store.catalog, set[str]()
    by_session: dict[int, list[int]] = {}
    for row in catalog.newest_first(failures & sessions.turns).tolist():
        by_session.setdefault(catalog.rows["session"][row], []).append(row)
    for rows in list(by_session.values())[:MOST_SESSIONS]:
        fix = fix_of(sessions, rows[0])
        if fix and not in_vain.issuperset(fix.changes):
            return fix
        if len(rows) > 1:
            in_vain.update(_changes_between(sessions, rows[-1], rows[0]))
    return None


def fix_of(sessions: Sessions, failure: int) -> Fix | None:
    thread = _thread_of(sessions, failure)
    at = thread.index(failure)
    rows = sessions.store.evidence.fetch(thread[max(at - ROWS_BEFORE, 0) : at + ROWS_AFTER])
    excerpt, steps = rows[min(at, ROWS_BEFORE)], sessions.steps(rows)
    failed = next((step for step in steps if step.action.failure == excerpt.id), None)
    if failed is None:
        return None
    command, changes = failed.action.command, list[str]()
    for row, action in steps[steps.index(failed) + 1 :]:
        if action.outcome not in HAS_RUN:
            continue
        if not repeats(action.command, command):
            is_probe = action.kind == "command" and overlaps(action.command, command)
            changes += [] if is_probe else _changes_in(action)
            continue
        after = rows[rows.index(row) + 1 :]
        is_sure = action.outcome == "ok" and not hides_exit_code(action.command)
        if not _is_borne_out(after, is_sure):
            continue
        if is_variation(action.command, command):
            changes += _changes_in(action)
        # Up to the first reply after the success, unless other work comes before that.
        stop = rows.index(row) + 1 + _reply_within(after)
        subject = subject_terms(" ".join([headline_of(excerpt.content), *changes]))
        words = _explanation(sessions, rows[rows.index(excerpt) : stop], subject)
        # With nothing changed, it failed by chance.
        return Fix(excerpt, list(dict.fromkeys(changes)), words) if changes else None
    return None


def _thread_of(sessions: Sessions, row: int) -> list[int]:
    catalog = sessions.store.catalog
    rows = sessions.turns & catalog.where("session", catalog.label("session", row))
    return list(catalog.newest_first(rows)[::-1].tolist())


def _changes_between(sessions: Sessions, first: int, last: int) -> list[str]:
    thread = _thread_of(sessions, last)
    between = thread[thread.index(first) : thread.index(last)][-ROWS_AFTER:]
    steps = sessions.steps(sessions.store.evidence.fetch(between))
    return [
        each for _, action in steps if action.outcome in HAS_RUN for each in _changes_in(action)
    ]


def _changes_in(action: Action) -> list[str]:
    if action.kind == "edit":
        return [f"editing {one_line(shown_path(path), CHANGE_LENGTH)}" for path in action.paths]
    return [f"`{one_line(action.command, CHANGE_LENGTH)}`"] if work_in(action.command) else []


def _is_borne_out(after: Sequence[Evidence], is_sure: bool) -> bool:
    """By what was said next. With no exit code, the agent must say that it passed."""
    reply = next((row.content for row in after if row.role == "assistant"), "")
    prompt = next((row.content for row in after if row.origin == "user"), "")
    if SAYS_IT_DID_NOT_HELP.search(normalised(prompt[:100])):
        return False
    return is_sure or (reports.says_finished(reply) and not reports.says_setback(reply))


def _reply_within(after: Sequence[Evidence]) -> int:
    roles = [row.role for row in after[:ROWS_TO_REPLY]]
    return roles.index("assistant") + 1 if "assistant" in roles else 0


def _explanation(sessions: Sessions, rows: Sequence[Evidence], subject: set[str]) -> str:
    """The reply that says most about the error and the remedy. Of equals, the last."""
    replies = [row for row in rows if row.role == "assistant" and not sessions.outdated[row.number]]
    texts = [sessions.text(row) for row in reversed(replies)]
    causes = [one_line(reports.explanation_in(text), WORDS_LENGTH) for text in texts]
    said = [*filter(None, causes)] or [reports.gist_of(text, WORDS_LENGTH) for text in texts]
    return max(filter(None, said), key=lambda text: len(subject & subject_terms(text)), default="")
