"""What every reader yields, and the protocol that it follows."""

import hashlib
from collections.abc import Iterator
from dataclasses import dataclass, field
from datetime import datetime
from pathlib import Path
from typing import Any, Literal, Protocol

from signet_sync.transcripts.text import tool_line, without_injections

Role = Literal["user", "assistant", "tool"]
Cursor = dict[str, Any]
"""Where a reader stopped. It is plain JSON and holds no conversation text, which is unscrubbed."""

BATCH_TURNS = 2000
BATCH_BYTES = 4 * 2**20


@dataclass(frozen=True, slots=True)
class Turn:
    key: str
    """The same each time this turn is read, so that storing by key makes a second read harmless."""
    harness: str
    session_key: str
    thread: str
    """Tells apart the conversations under one session key, such as a subagent's."""
    locator: str
    role: Role
    text: str
    typed: bool
    """Whether the person wrote it. A subagent's prompt has the user role, and is not typed."""
    time: datetime | None = None
    speaker: str = ""
    cwd: str = ""
    project: str = ""


@dataclass(slots=True)
class Batch:
    """A bounded run of turns. Reading on from its cursor gives what comes after them."""

    turns: list[Turn] = field(default_factory=list)
    problems: list[str] = field(default_factory=list)
    cursor: Cursor = field(default_factory=dict)
    progress: float = 1.0
    more: bool = False
    """Whether another batch follows."""


class Reader(Protocol):
    def recognises(self, path: Path) -> bool:
        """Say whether the file's content is in this reader's format."""

    def read(self, path: Path, harness: str, cursor: Cursor) -> Iterator[Batch]:
        """Yield at least one batch. An empty cursor, or one that no longer fits, starts over."""


@dataclass(slots=True)
class Session:
    """What a reader knows about the conversation it is in; makes that conversation's turns."""

    harness: str
    key: str = ""
    cwd: str = ""
    thread: str = ""
    delegated: bool = False
    """The user role is played by another model."""

    def said(
        self, role: Role, text: str, own_id: str, time: datetime | None, *, typed: bool = True
    ) -> list[Turn]:
        """Return the turn for a message, or nothing if only injected text or space is left."""
        text = without_injections(text)
        if not text:
            return []
        # A fork copies messages into a new session with their ids and times: they are not new.
        key = digest(self.harness, own_id if own_id and time else self.key + own_id, time, text)
        typed = typed and role == "user" and not self.delegated
        place = (self.harness, self.key, self.thread, own_id or key[:12])
        return [Turn(key, *place, role, text, typed, time, cwd=self.cwd)]

    def called(
        self, tool: str, arguments: object, own_id: str, time: datetime | None
    ) -> list[Turn]:
        return self.said("tool", tool_line(tool, arguments), own_id, time)


def digest(*parts: object) -> str:
    joined = "\x1f".join(map(str, parts)).encode(errors="replace")
    return hashlib.blake2b(joined, digest_size=16).hexdigest()
