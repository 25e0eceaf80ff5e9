"""What a dreamer is given and gives back, how it can fail, and the record of a pass."""

import uuid
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from datetime import UTC, datetime
from typing import Literal, Protocol

from pydantic import Field

from signet_mcp.errors import SignetError
from signet_mcp.features.knowledge.log import Words
from signet_mcp.features.knowledge.operations import GraphOperation
from signet_mcp.features.knowledge.review import Finding, Flag
from signet_mcp.schema import Record, Timestamp, format_moment
from signet_store.records import Kind, Origin

Flaw = Literal[
    "malformed", "truncated", "reasoning_overrun", "prompt_cut", "declined", "too_long", "used_tool"
]
# Flaws that come back with other evidence too, until a limit is changed.
LIMIT_ADVICE = {
    "prompt_cut": "The endpoint read only part of the prompt. Give the model a larger context "
    "(start Ollama with OLLAMA_CONTEXT_LENGTH=16384), or lower dreaming.window_characters.",
    "reasoning_overrun": "The model spent its output on reasoning. Raise "
    "dreaming.max_output_tokens (to 25000, say), or lower dreaming.reasoning_effort.",
    "truncated": "The answer was cut off. Raise dreaming.max_output_tokens or the model's context, "
    "or lower dreaming.window_characters.",
}
FLAW_ADVICE = LIMIT_ADVICE | {
    "too_long": "The request was too long for the model. Lower dreaming.window_characters.",
    "declined": "The provider declined some text. It is tried in smaller parts, then skipped.",
}


@dataclass(frozen=True)
class Excerpt:
    """Evidence, as far as it may be delivered."""

    id: str
    kind: Kind
    origin: Origin
    time: datetime
    text: str
    speaker: str | None = None
    facts: Sequence[Mapping[str, str]] = ()
    session: str | None = None
    answers: str = ""  # What the agent had just said or done.


@dataclass(frozen=True)
class Window:
    """One agent's and one project's evidence or, in a hygiene pass, what may need tidying."""

    project: str | None
    excerpts: Sequence[Excerpt] = ()
    findings: Sequence[Finding] = ()
    flags: Sequence[Flag] = ()


class GraphAccess(Protocol):
    """What a dreamer may consult. Nothing here changes the graph."""

    def runbook(self, *chapters: str) -> str:
        """The rules for a model, and the user's DREAMING.md."""

    def related(self, text: str) -> list[Words]:
        """The active claims in the window's scope that a text may repeat or replace."""

    def waiting(self) -> list[Words]:
        """The latest proposals in the window's scope that a person has yet to decide."""

    def check(self, operations: Sequence[GraphOperation]) -> None:
        """Raise the Refusal that the gate would."""

    def reserve(self, tokens: int) -> None:
        """Count the most that a request can cost, before it is sent. Raises BudgetSpent."""

    def settle(self, tokens: int) -> None:
        """Replace the last reservation with what the request did cost."""


class Dreamer(Protocol):
    def dream(self, window: Window, access: GraphAccess) -> list[GraphOperation]:
        """The operations for the gate; often none. Raises Outage or Unusable."""


class Outage(SignetError):
    """The dreamer cannot work now, whatever it is given. The evidence waits."""

    def __init__(self, message: str, retry_seconds: float = 0) -> None:
        super().__init__(message)
        self.retry_seconds = retry_seconds


class BudgetSpent(Outage):
    pass


class Lost(Outage):
    """The request went out and no answer came, so it may have been charged for."""


class Unusable(Exception):
    """Nothing came of this window. It is excluded, and tried again in smaller parts."""

    def __init__(self, flaw: Flaw) -> None:
        super().__init__(flaw)
        self.flaw = flaw


PassKind = Literal["content", "hygiene"]
# A pass that was killed, or is under way, is `unfinished`.
Ending = Literal["unfinished", "done", "outage", "budget"]


class DreamTally(Record):
    read: int = 0
    applied: int = 0
    proposed: int = 0
    # By the gate's class for an operation, or the flaw of a whole answer.
    refused: dict[str, int] = Field(default_factory=dict)
    tokens: int = 0

    def add(self, other: "DreamTally") -> None:
        self.read += other.read
        self.applied += other.applied
        self.proposed += other.proposed
        self.tokens += other.tokens
        self.refused = dict(Counter(self.refused) + Counter(other.refused))

    def advice(self, by_flaw: Mapping[str, str] = FLAW_ADVICE) -> list[str]:
        return [advice for flaw, advice in by_flaw.items() if flaw in self.refused]

    def counts(self) -> str:
        classes = ", ".join(f"{fault} {count}" for fault, count in sorted(self.refused.items()))
        parts = [f"read {self.read:,}", f"applied {self.applied:,}", f"proposed {self.proposed:,}"]
        parts += [f"refused {sum(self.refused.values()):,} ({classes})"] * bool(classes)
        return ", ".join([*parts, f"spent {self.tokens:,} tokens"])


class PassRecord(DreamTally):
    id: str = Field(default_factory=lambda: uuid.uuid4().hex[:12])
    dreamer: str
    kind: PassKind
    time: Timestamp = Field(default_factory=lambda: datetime.now(UTC))
    ending: Ending = "unfinished"
    evidence: list[str] = Field(default_factory=list)
    written: list[str] = Field(default_factory=list)
    excluded: list[str] = Field(default_factory=list)

    def line(self) -> str:
        what = f"{self.dreamer} {self.kind}, {self.ending}"
        return "\n  ".join([f"{format_moment(self.time)} {what}: {self.counts()}", *self.advice()])
