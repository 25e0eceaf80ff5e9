"""Capture's place in each transcript, its conversations, and what hooks gave each session."""

from collections.abc import Iterable
from dataclasses import astuple, dataclass, fields, replace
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

    def numbers_among(self, evidence_ids: Iterable[str]) -> dict[str, int]:
        """Those that are stored in any state, so that a forgotten turn is never added again."""
        query = f"SELECT id, number FROM evidence WHERE {_AMONG}"
        return dict(self._database.rows(query, " ".join(evidence_ids)))

    def turns_of(self, session_key: str) -> list[int]:
        query = "SELECT number FROM evidence WHERE kind = 'turn' AND session_key = ? ORDER BY 1"
        return [number for (number,) in self._database.rows(query, session_key)]


# A reset gives nothing: it opens the epoch that follows a clear or a compaction.
Event = Literal["start", "repeat", "prompt", "tool", "reset"]


@dataclass(frozen=True)
class Injection:
    agent: str
    harness: str
    session_key: str
    epoch: int
    event: Event
    project: str | None
    given_at: datetime
    size: int
    content: str


_COLUMNS = ", ".join(field.name for field in fields(Injection))


class Injections:
    def __init__(self, database: Database) -> None:
        self._database = database

    def add(self, injection: Injection) -> None:
        self._database.insert("injections", [vars(injection)])

    def of_session(self, agent: str, harness: str, session_key: str) -> list[Injection]:
        condition = "agent = ? AND harness = ? AND session_key = ? ORDER BY rowid"
        return self._select(condition, agent, harness, session_key)

    def latest(
        self, agent: str | None, harness: str | None, session_key: str | None, limit: int
    ) -> list[Injection]:
        """Those that gave something, newest first. None stands for any."""
        return self._select(
            "size > 0 AND agent = coalesce(?, agent) AND harness = coalesce(?, harness) "
            "AND session_key = coalesce(?, session_key) ORDER BY rowid DESC LIMIT ?",
            *(agent, harness, session_key, limit),
        )

    def since(self, agent: str | None, moment: datetime) -> list[Injection]:
        """Those that gave something. None stands for any agent."""
        condition = "size > 0 AND agent = coalesce(?, agent) AND given_at >= ?"
        return self._select(condition, agent, moment)

    def prune(self, before: datetime) -> None:
        self._database.execute("DELETE FROM injections WHERE given_at < ?", before)

    def _select(self, condition: str, *parameters: object) -> list[Injection]:
        query = f"SELECT {_COLUMNS} FROM injections WHERE {condition}"
        return [Injection(*row) for row in self._database.rows(query, *parameters)]
