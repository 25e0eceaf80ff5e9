"""What every reader yields, and the protocol that it follows."""

import hashlib
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from datetime import datetime
from pathlib import Path
from typing import Any, Literal, NamedTuple, Protocol

from signet_sync.tool_calls import Call, Outcome

Role = Literal["user", "assistant", "tool"]
Cursor = dict[str, Any]
"""Where a reader stopped. It is plain JSON and holds no conversation text, which is unscrubbed."""

BATCH_TURNS = 2000
BATCH_BYTES = 4 * 2**20


class Thread(NamedTuple):
    """Turns that agree in this belong to the same conversation, agent and project."""

    harness: str
    session_key: str
    name: str
    cwd: str
    project: str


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
    """Where the session began, which settles its project."""
    project: str = ""
    folder: str = ""
    """Where the session was by now, if it has moved."""
    branch: str = ""
    call: Call | None = None
    result_of: str = ""
    """The key of the call that this came back from: with the tool role, as its failure."""
    replaces: tuple[str, ...] = ()
    """Keys under which an earlier reading may have stored this message, wrongly."""
    part_of: str = ""
    """The key of the whole turn, if this is a part of one that is too long to store at once."""

    @property
    def place(self) -> Thread:
        return Thread(self.harness, self.session_key, self.thread, self.cwd, self.project)

    @property
    def is_failure(self) -> bool:
        return self.role == "tool" and bool(self.result_of)


@dataclass(frozen=True, slots=True)
class Result:
    """How a call ended. It may come in a later read than the call. Turns are named by key."""

    place: Thread
    call: str
    outcome: Outcome
    exit_code: int | None = None
    failure: str = ""
    feedback: str = ""
    commit: str = ""
    todo_id: str = ""


@dataclass(frozen=True, slots=True)
class Boilerplate:
    """A harness's own text. It is stored only to replace a row that credits it to the person."""

    turn: Turn


Item = Turn | Result | Boilerplate


@dataclass(slots=True)
class Batch:
    """A bounded run of turns. Reading on from its cursor gives what comes after them."""

    items: list[Item] = field(default_factory=list)
    problems: list[str] = field(default_factory=list)
    cursor: Cursor = field(default_factory=dict)
    progress: float = 1.0
    more: bool = False
    """Whether another batch follows."""
    unfinished_line: int | None = None
    """The file's last line, if it is cut short. The harness may still be writing it."""

    @property
    def turns(self) -> list[Turn]:
        return turns_among(self.items)


class Reader(Protocol):
    def recognises(self, path: Path) -> bool:
        """Say whether the file's content is in this reader's format."""

    def read(self, path: Path, harness: str, cursor: Cursor) -> Iterator[Batch]:
        """Yield at least one batch. An empty cursor, or one that no longer fits, starts over."""


def turns_among(items: Iterable[Item]) -> list[Turn]:
    return [item for item in items if isinstance(item, Turn)]


def digest(*parts: object) -> str:
    joined = "\x1f".join(map(str, parts)).encode(errors="replace")
    return hashlib.blake2b(joined, digest_size=16).hexdigest()
