"""A batch on its way through the gate: who sent it, and what it would write."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal

from signet_mcp.knowledge.claims import Slot
from signet_mcp.knowledge.entries import Body, Hold, LogEntry
from signet_mcp.knowledge.keeper import GraphKeeper
from signet_mcp.knowledge.operations import GraphOperation
from signet_mcp.knowledge.statements import Statement
from signet_mcp.knowledge.view import View
from signet_mcp.memory.visibility import agent_viewer
from signet_mcp.operation import Record
from signet_mcp.runtime import Runtime

LEAST_CONFIDENCE = 0.5


@dataclass(frozen=True)
class Author:
    agent: str  # Whose reading rights apply.
    name: str  # The dreamer, as explanations name it.
    # The projects whose graph it may tidy, besides the global one; None for all.
    projects: Sequence[str] | None = None


class OperationOutcome(Record):
    operation: str
    # `unchanged` is in the log already, and `rejected` was turned down by a person before.
    result: Literal["applied", "proposed", "unchanged", "rejected"]
    id: str  # Of the claim, the proposal, the flag or the entry.
    held: Hold | None = None


class OperationBatch:
    def __init__(self, runtime: Runtime, author: Author) -> None:
        self.runtime = runtime
        self.author = author
        self.view = View(runtime, agent_viewer(runtime.store, author.agent, author.projects))
        self.graph = self.view.graph
        self.entries: list[LogEntry] = []
        self.outcomes: list[OperationOutcome] = []
        self.statements: defaultdict[Slot, list[Statement]] = defaultdict(list)

    def draft(self, body: Body) -> LogEntry:
        return self.runtime.shared(GraphKeeper).draft(self.author.agent, body)

    def said_in(self, slot: Slot) -> list[Statement]:
        """In the graph, or earlier in this batch."""
        return [*self.graph.said_in(slot), *self.statements[slot]]


def asked_hold(operation: GraphOperation) -> Hold | None:
    """The doubts that the dreamer itself has."""
    if operation.risk in ("review_required", "high"):
        return "review_required"
    return "low_confidence" if operation.confidence < LEAST_CONFIDENCE else None
