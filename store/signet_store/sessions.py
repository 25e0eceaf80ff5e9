"""What capture remembers: its place in each transcript, and what it knows of each conversation."""

from collections.abc import Iterable
from dataclasses import astuple, dataclass, replace
from datetime import datetime
from typing import Literal

from signet_store.database import Database

# One text binds much faster than a list does.
_AMONG = "id IN (SELECT unnest(string_split(?, ' ')))"

# announced: a hook has named it. passed: it is history, which live capture has stepped over.
State = Literal["announced", "passed", "forgotten"]


@dataclass
class Transcript:
    path: str
    harness: str
    signature: str | None = None  # Of the file when it was last read to its end.
    cursor: str | None = None  # JSON.
    turns: int = 0
    problem: str | None = None
    read_at: datetime | None = None
    captured_at: datetime | None = None


@dataclass(frozen=True)
class Conversation:
    id: str
    state: State
    agent: str | None = None
    cwd: str | None = None
    decided_at: datetime | None = None  # When it was last forgotten or recovered.


class Captures:
    def __init__(self, database: Database) -> None:
        self._database = database

    def transcript(self, path: str) -> Transcript | None:
        rows = self._database.rows("SELECT * FROM transcripts WHERE path = ?", path)
        return Transcript(*rows[0]) if rows else None

    def signatures(self, harness: str) -> dict[str, str | None]:
        query = "SELECT path, signature FROM transcripts WHERE harness = ?"
        return dict(self._database.rows(query, harness))

    def save_transcript(self, transcript: Transcript) -> None:
        self._database.execute(
            "INSERT OR REPLACE INTO transcripts VALUES (?, ?, ?, ?, ?, ?, ?, ?)",
            *astuple(transcript),
        )

    def last_captures(self) -> dict[str, datetime]:
        return dict(
            self._database.rows(
                "SELECT harness, max(captured_at) FROM transcripts "
                "WHERE captured_at IS NOT NULL GROUP BY 1 ORDER BY 1"
            )
        )

    def current_problems(self) -> list[str]:
        """Each harness's problem, if the last of its files that held anything had one."""
        rows = self._database.rows(
            "SELECT arg_max_null(problem, read_at) FROM transcripts "
            "WHERE turns > 0 OR problem IS NOT NULL GROUP BY harness ORDER BY harness"
        )
        return [problem for (problem,) in rows if problem]

    def conversation(self, conversation_id: str) -> Conversation | None:
        return self.conversations([conversation_id]).get(conversation_id)

    def conversations(self, ids: Iterable[str]) -> dict[str, Conversation]:
        rows = self._database.rows(f"SELECT * FROM conversations WHERE {_AMONG}", " ".join(ids))
        return {row[0]: Conversation(*row) for row in rows}

    def save_conversation(self, conversation: Conversation) -> None:
        self._database.execute(
            "INSERT OR REPLACE INTO conversations VALUES (?, ?, ?, ?, ?)", *astuple(conversation)
        )

    def decided_conversations(self) -> list[Conversation]:
        query = "SELECT * FROM conversations WHERE decided_at IS NOT NULL ORDER BY decided_at, id"
        return [Conversation(*row) for row in self._database.rows(query)]

    def decide(self, conversation_id: str, *, forgotten: bool, at: datetime) -> None:
        """Keep a conversation out from now on, or let it in again."""
        known = self.conversation(conversation_id) or Conversation(conversation_id, "announced")
        state: State = "forgotten" if forgotten else "announced"
        self.save_conversation(replace(known, state=state, decided_at=at))

    def stored_among(self, evidence_ids: Iterable[str]) -> set[str]:
        """Those that are stored in any state, so that a forgotten turn is never added again."""
        query = f"SELECT id FROM evidence WHERE {_AMONG}"
        return {found for (found,) in self._database.rows(query, " ".join(evidence_ids))}

    def turns_of(self, session_key: str) -> list[int]:
        query = "SELECT number FROM evidence WHERE kind = 'turn' AND session_key = ? ORDER BY 1"
        return [number for (number,) in self._database.rows(query, session_key)]
