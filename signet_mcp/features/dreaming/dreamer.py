"""What a dreamer is given, what it gives back, and the two ways in which it can fail."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from datetime import datetime
from typing import Literal, Protocol

from signet_mcp.errors import SignetError
from signet_mcp.knowledge.attention import Finding, Flag
from signet_mcp.knowledge.entries import Words
from signet_mcp.knowledge.operations import GraphOperation
from signet_store.records import Kind, Origin

Flaw = Literal["malformed", "truncated", "declined", "too_long", "used_tool"]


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


@dataclass(frozen=True)
class Window:
    """One agent's and one project's evidence or, in a hygiene pass, what may need tidying."""

    project: str | None
    excerpts: Sequence[Excerpt] = ()
    findings: Sequence[Finding] = ()
    flags: Sequence[Flag] = ()


class Desk(Protocol):
    """What a dreamer may consult. Nothing here changes the graph."""

    def runbook(self) -> str:
        """The rules for a model, and the user's DREAMING.md."""

    def related(self, text: str) -> list[Words]:
        """The active claims in the window's scope that a text may repeat or replace."""

    def check(self, operations: Sequence[GraphOperation]) -> None:
        """Raise the Refusal that the gate would."""

    def reserve(self, tokens: int) -> None:
        """Count the most that a request can cost, before it is sent. Raises BudgetSpent."""

    def settle(self, tokens: int) -> None:
        """Replace the last reservation with what the request did cost."""


class Dreamer(Protocol):
    def dream(self, window: Window, desk: Desk) -> list[GraphOperation]:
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
