"""What a feature declares: tools, prompts, jobs, review items and its part of `status`."""

from collections.abc import Callable, Sequence
from contextlib import AbstractContextManager
from dataclasses import dataclass
from typing import Any

from pydantic import Field

from signet_mcp.core.operation import Call, Operation
from signet_mcp.core.runtime import Runtime
from signet_mcp.schema import LocalOperation, Record, Reply, Timestamp, format_moment
from signet_mcp.text import unbroken


class Leader(Record):
    pid: int
    version: str
    servers: int


class Spend(Record):
    dreamer: str
    tokens_today: int
    daily_tokens: int

    def line(self) -> str:
        return f"{self.dreamer}, {self.tokens_today:,} of {self.daily_tokens:,} tokens today"


class Status(Reply):
    workspace: str
    leader: Leader
    frozen: bool
    counts: dict[str, int] = Field(default_factory=dict)
    pending: dict[str, int] = Field(default_factory=dict)
    last_capture: dict[str, Timestamp] = Field(default_factory=dict)
    dreaming: Spend | None = None
    degraded: list[str] = Field(default_factory=list)
    advice: dict[str, str] = Field(default_factory=dict)

    def degrade(self, code: str, advice: str) -> None:
        self.degraded.append(code)
        self.advice[code] = advice

    def text(self) -> str:
        leader = self.leader
        lines = {
            "Workspace": self.workspace + (" (frozen)" if self.frozen else ""),
            "Leader": f"pid {leader.pid}, version {leader.version}, servers {leader.servers}",
            "Holds": _tally(self.counts),
            "Pending": _tally(self.pending),
        }
        if captured := [f"{name} {format_moment(at)}" for name, at in self.last_capture.items()]:
            lines["Captured"] = ", ".join(captured)
        if self.dreaming:
            lines["Dreaming"] = self.dreaming.line()
        faults = [f"Degraded   {code}: {advice}" for code, advice in self.advice.items()]
        return "\n".join([*(f"{name:<10} {value}" for name, value in lines.items()), *faults])


def _tally(counts: dict[str, int]) -> str:
    return ", ".join(f"{name} {count:,}" for name, count in counts.items() if count) or "nothing"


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


@dataclass(frozen=True)
class Tool:
    """An operation that is offered to models. After a change, run `scripts/record-opening`."""

    toolset: str
    operation: Operation[Any, Any] | LocalOperation
    read_only: bool = False
    destructive: bool = False
    idempotent: bool = False
    open_world: bool = False


@dataclass(frozen=True)
class Prompt:
    """An MCP prompt: an operation named `prompt_<name>` that replies with its text."""

    toolset: str
    operation: Operation[Any, Any]


@dataclass(frozen=True)
class Job:
    """Background work, on a thread of its own.

    `step` does one short slice and returns whether more is waiting. It runs when the leader starts,
    then every `interval` seconds and whenever `Runtime.wake(name)` is called.
    """

    name: str
    step: Callable[[Runtime], bool]
    interval: float
    yields: bool = True  # Waits for a lull in requests before each slice.
    mutates: bool = True  # Rests while memory is frozen.


@dataclass(frozen=True)
class Feature:
    tools: Sequence[Tool] = ()
    prompts: Sequence[Prompt] = ()
    # Those that no model is offered: for the command line, hooks and the dashboard.
    operations: Sequence[Operation[Any, Any]] = ()
    jobs: Sequence[Job] = ()
    # Entered when the leader starts and left when it stops, such as a file watcher.
    services: Sequence[Callable[[Runtime], AbstractContextManager[object]]] = ()
    # Adds the feature's counts, backlogs and faults to `status`.
    report: Callable[[Call, Status], None] | None = None

    @property
    def all_operations(self) -> list[Operation[Any, Any]]:
        tools = [tool.operation for tool in self.tools if isinstance(tool.operation, Operation)]
        return [*tools, *(prompt.operation for prompt in self.prompts), *self.operations]
