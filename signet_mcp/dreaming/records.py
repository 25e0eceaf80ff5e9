"""What a pass did. Ids and classes only, so that no record repeats what was said."""

import uuid
from collections import Counter
from datetime import UTC, datetime
from typing import Literal

from pydantic import Field

from signet_mcp.arguments import Timestamp, format_moment
from signet_mcp.operation import Record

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
        return f"{format_moment(self.time)} {what}: {self.counts()}"
