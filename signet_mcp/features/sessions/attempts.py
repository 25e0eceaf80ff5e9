"""What a session tried that did not work."""

from dataclasses import dataclass, field

from signet_mcp.features.capture.actions import Action, actions_of
from signet_mcp.features.sessions.commands import work_in
from signet_mcp.features.sessions.digest import COMMAND_LENGTH, HAS_RUN, Digest, Quote, shown_path
from signet_mcp.language import reports
from signet_mcp.language.instructions import normalised
from signet_mcp.language.tasks import SAYS_IT_DID_NOT_HELP
from signet_mcp.text import one_line
from signet_store.records import Evidence

LAST_ROWS = 600
WORDS_LENGTH, VERDICT_LENGTH, MOST_CHANGES = 200, 80, 3


@dataclass
class _Attempt:
    words: str = ""  # What the agent said that it did, or would do.
    changes: list[str] = field(default_factory=list)

    def text(self, verdict: str) -> str:
        changes = ", ".join(list(dict.fromkeys(self.changes))[-MOST_CHANGES:])
        told = " ".join(filter(None, [self.words, changes and f"({changes})"]))
        return f"{told} → {verdict}" if told else verdict

    def note(self, action: Action) -> None:
        if action.kind == "edit":
            self.changes += map(shown_path, action.paths)
        elif work_in(action.command):
            self.changes.append(f"`{one_line(action.command, COMMAND_LENGTH)}`")


def failed_attempts(digest: Digest) -> list[Quote]:
    """In order. Each ends where a command fails after a change, or somebody says that it failed."""
    sessions = digest.sessions
    rows = sessions.store.evidence.fetch(digest.main_thread[-LAST_ROWS:])
    actions, found, attempt = actions_of(sessions.store, rows), list[Quote](), _Attempt()

    def close(row: Evidence, verdict: str) -> _Attempt:
        found.append(Quote(row, attempt.text(verdict)))
        return _Attempt()

    for row in rows:
        if action := actions.get(row.id):
            if action.outcome in HAS_RUN:
                attempt.note(action)
            elif action.outcome == "failed" and attempt.changes and work_in(action.command):
                attempt = close(row, f"`{one_line(action.command, COMMAND_LENGTH)}` failed")
        elif row.role == "assistant" and reports.says_setback(row.content):
            said = reports.intent_of(sessions.text(row), WORDS_LENGTH)
            is_verdict = not (attempt.words or attempt.changes or reports.describes_change(said))
            if is_verdict and found and found[-1].row.role == "tool":
                found[-1] = Quote(found[-1].row, f"{found[-1].text}. {said}")
            else:
                attempt = close(row, said)
        elif row.role == "assistant":
            # Words before a change say what it is for, and those after it may say no more.
            if not (attempt.changes and attempt.words) or reports.statements_in(row.content):
                attempt.words = reports.intent_of(sessions.text(row), WORDS_LENGTH) or attempt.words
        elif row.origin == "user":
            if attempt.words and SAYS_IT_DID_NOT_HELP.search(normalised(row.content[:200])):
                close(row, f'the user: "{one_line(sessions.text(row), VERDICT_LENGTH)}"')
            attempt = _Attempt()
    return found
