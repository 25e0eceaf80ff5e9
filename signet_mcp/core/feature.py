"""What a feature declares: tools, prompts, jobs, review items and its part of `status`."""

from collections.abc import Callable, Mapping, Sequence
from contextlib import AbstractContextManager
from dataclasses import dataclass, replace
from functools import partial
from inspect import signature
from typing import Any, Concatenate, TypeVar

from signet_mcp.core.operation import Call, Operation
from signet_mcp.core.runtime import Runtime
from signet_mcp.core.status import Status
from signet_mcp.schema import LocalOperation, Record, Timestamp
from signet_mcp.text import unbroken


class Line(Record):
    """A line of an item, in parts, so that a page can link to what it names."""

    label: str = ""
    text: str
    id: str | None = None
    notes: str = ""

    def line(self) -> str:
        source = f" ({self.id}, {self.notes})" if self.id else ""
        return unbroken(f"{self.label} {self.text}{source}".lstrip())


class Item(Record):
    id: str
    kind: str
    status: str
    reasons: list[str]
    time: Timestamp
    project: str | None = None
    content: str | None = None
    lines: list[Line] | None = None  # Of a proposal's `content`.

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
    step: Callable[Concatenate[Runtime, ...], bool]
    interval: float
    yields: bool = True  # Waits for a lull in requests before each slice.
    mutates: bool = True  # Rests while memory is frozen.


@dataclass(frozen=True)
class Feature:
    """Each function here names the long-lived parts that it needs as its last parameters."""

    tools: Sequence[Tool] = ()
    prompts: Sequence[Prompt] = ()
    # Those that no model is offered: for the command line, hooks and the dashboard.
    operations: Sequence[Operation[Any, Any]] = ()
    jobs: Sequence[Job] = ()
    # Entered when the leader starts and left when it stops, such as a file watcher.
    services: Sequence[Callable[Concatenate[Runtime, ...], AbstractContextManager[object]]] = ()
    # Adds the feature's counts, backlogs and faults to `status`.
    report: Callable[Concatenate[Call, Status, ...], None] | None = None

    @property
    def all_operations(self) -> list[Operation[Any, Any]]:
        tools = [tool.operation for tool in self.tools if isinstance(tool.operation, Operation)]
        return [*tools, *(prompt.operation for prompt in self.prompts), *self.operations]

    def given(self, *parts: object) -> "Feature":
        """The feature as the leader runs it, each function holding the parts that it names."""
        by_type = {type(part): part for part in parts}
        return Feature(
            operations=[replace(op, run=_bind(op.run, 2, by_type)) for op in self.all_operations],
            jobs=[replace(job, step=_bind(job.step, 1, by_type)) for job in self.jobs],
            services=[_bind(service, 1, by_type) for service in self.services],
            report=_bind(self.report, 2, by_type) if self.report else None,
        )


Result = TypeVar("Result")


def _bind(
    function: Callable[..., Result], leading: int, parts: Mapping[type, object]
) -> Callable[..., Result]:
    """Fill the parameters after the `leading` ones, by their types."""
    wanted = list(signature(function).parameters.values())[leading:]
    if missing := [each.name for each in wanted if each.annotation not in parts]:
        raise TypeError(f"{function.__name__} needs {missing}: see leader/registry.py")
    return partial(function, **{each.name: parts[each.annotation] for each in wanted})
