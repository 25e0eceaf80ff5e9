"""What a kind of reviewable item has to offer."""

from collections.abc import Callable
from dataclasses import dataclass

from signet_mcp.arguments import Timestamp
from signet_mcp.operation import Call, Record
from signet_mcp.text import unbroken


class Item(Record):
    id: str
    kind: str
    status: str
    reasons: list[str]
    time: Timestamp
    project: str | None = None
    content: str | None = None

    def line(self) -> str:
        labels = [f"{self.time:%Y-%m-%d}", self.project or "global", self.status]
        body = [f"  {line}" for line in (self.content or "").splitlines()]
        return "\n".join(
            [unbroken(f"{self.id} ({', '.join(labels)}: {', '.join(self.reasons)})"), *body]
        )


@dataclass(frozen=True)
class Decision:
    id: str
    approve: bool
    reason: str | None


@dataclass(frozen=True)
class ReviewQueue:
    kind: str
    # Given a limit: that many of the waiting items, newest first, and how many there are in all.
    pending: Callable[[Call, int], tuple[list[Item], int]]
    # Returns False if the id is not of this kind.
    decide: Callable[[Call, Decision], bool]
