"""What a feature adds to the product. `features.py` lists them."""

from collections.abc import Callable, Sequence
from contextlib import AbstractContextManager
from dataclasses import dataclass
from typing import Any

from signet_mcp.operation import Call, LocalOperation, Operation
from signet_mcp.runtime import Runtime
from signet_mcp.status.report import Status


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
