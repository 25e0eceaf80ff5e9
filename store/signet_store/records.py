"""Evidence, and the passages that it is indexed in."""

from dataclasses import dataclass, field
from datetime import datetime
from typing import Literal

Kind = Literal["memory", "turn", "document"]
# Who vouches for a text: a person, the user's typed turn, an agent's save, or nobody.
Origin = Literal["person", "user", "agent", "other"]
State = Literal["active", "superseded", "forgotten", "purged"]


@dataclass(slots=True, kw_only=True)
class Evidence:
    number: int = -1  # Given by the store.
    id: str
    kind: Kind
    content: str
    content_hash: int = 0  # Given at intake.
    origin: Origin
    agent: str
    recorded_at: datetime
    occurred_at: datetime  # The text's own time: when it was said or happened.
    valid_from: datetime | None = None
    valid_until: datetime | None = None
    private: bool = False
    project: str | None = None  # None is global.
    harness: str | None = None
    session: str | None = None  # Unique, where the harness's own `session_key` need not be.
    session_key: str | None = None
    role: str | None = None
    speaker: str | None = None
    locator: str | None = None
    imported: bool = False  # From history, rather than seen as it happened.
    type: str | None = None
    hints: list[str] = field(default_factory=list)
    structured: str | None = None  # JSON.
    supersedes: str | None = None
    tags: list[str] = field(default_factory=list)
    importance: float = 0.5
    pinned: bool = False
    feedback: float = 0.0
    state: State = "active"
    superseded_by: str | None = None
    forgotten_at: datetime | None = None

    def settled_state(self) -> State:
        """The state that its lifecycle fields imply."""
        if self.forgotten_at:
            return "forgotten"
        return "superseded" if self.superseded_by else "active"

    @property
    def indexed_text(self) -> str:
        """What passages point into: the content, then the hints."""
        return "\n".join([self.content, *self.hints])


@dataclass(slots=True, kw_only=True)
class Passage:
    """The unit of indexing, embedding and withholding."""

    number: int = -1  # Given by the store, as is `evidence`.
    evidence: int = -1
    start: int
    stop: int
    hint: bool = False
    withheld_for: list[str] = field(default_factory=list)


@dataclass(slots=True)
class Entry:
    """Evidence with its passages, as intake hands it to the store."""

    evidence: Evidence
    passages: list[Passage]

    @property
    def withheld_for(self) -> list[str]:
        return sorted({reason for passage in self.passages for reason in passage.withheld_for})

    @property
    def is_withheld(self) -> bool:
        """Whether none of its content can be delivered."""
        return all(passage.withheld_for or passage.hint for passage in self.passages)
