"""An operation: one request, one reply and one function, which every door calls by name."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from datetime import UTC, datetime
from typing import TYPE_CHECKING, Any, Generic, Literal, TypeVar, get_type_hints

from pydantic import BaseModel, ConfigDict, ValidationError

from signet_mcp.errors import SignetError
from signet_mcp.soundness import require_sound

if TYPE_CHECKING:  # A door that only needs `Request` and `Reply` should not load the store.
    from signet_mcp.runtime import Runtime
    from signet_store.store import Store

# read:  runs under the store's lock.
# write: runs in one transaction, exactly once, and not while memory is frozen.
# free:  takes the lock as it needs it, because it also does slow work. Must be safe to repeat.
Access = Literal["read", "write", "free"]


class Request(BaseModel):
    """An operation's arguments. For a tool, the docstring is what the model reads."""

    model_config = ConfigDict(extra="forbid", defer_build=True)


class Record(BaseModel):
    """A part of a reply."""

    model_config = ConfigDict(defer_build=True)


class Reply(Record):
    def text(self) -> str:
        """The same answer, compact and complete, for a reader who gets no structure."""
        raise NotImplementedError


class Text(Reply):
    """The reply of an operation that only produces prose, such as a prompt."""

    content: str

    def text(self) -> str:
        return self.content


@dataclass(frozen=True)
class Caller:
    """Who is asking. The door fills this in; no argument can."""

    agent: str
    cwd: str
    harness: str | None = None
    person: bool = False

    @property
    def actor(self) -> str:
        if self.person:
            return "person"
        return f"agent:{self.agent}" + (f" ({self.harness})" if self.harness else "")


@dataclass(frozen=True)
class Call:
    runtime: "Runtime"
    caller: Caller
    now: datetime = field(default_factory=lambda: datetime.now(UTC))

    @property
    def store(self) -> "Store":
        return self.runtime.store


RequestT = TypeVar("RequestT", bound=Request)
ReplyT = TypeVar("ReplyT", bound=Reply)


@dataclass(frozen=True)
class Operation(Generic[RequestT, ReplyT]):
    name: str
    access: Access | Callable[[Any], Access]  # A function, where it depends on the request.
    request: type[RequestT]
    run: Callable[[Call, RequestT], ReplyT]

    def access_for(self, request: RequestT) -> Access:
        return self.access(request) if callable(self.access) else self.access


@dataclass(frozen=True)
class LocalOperation:
    """One that the harness's own server runs. The leader does not know it."""

    name: str
    request: type[Request]


def operation(
    name: str, access: Access | Callable[[Any], Access]
) -> Callable[[Callable[[Call, RequestT], ReplyT]], Operation[RequestT, ReplyT]]:
    """Decorate `def run(call: Call, request: SomeRequest) -> SomeReply`."""
    return lambda run: Operation(name, access, get_type_hints(run)["request"], run)


def parse_request(request: type[RequestT], arguments: Mapping[str, Any]) -> RequestT:
    require_sound(arguments)
    # Some models send null for every argument that they mean to leave out.
    given = {k: v for k, v in arguments.items() if v is not None or k not in request.model_fields}
    try:
        return request.model_validate(given)
    except ValidationError as error:
        faults = "; ".join(_describe(fault, request) for fault in error.errors()[:3])
        raise SignetError(f"{faults}.") from error


def _describe(fault: Mapping[str, Any], request: type[Request]) -> str:
    place = ".".join(str(part)[:60] for part in fault["loc"])
    if fault["type"] == "extra_forbidden":
        known = ", ".join(request.model_fields) or "none"
        return f"Unknown argument `{place}`" + (f" (known: {known})" if "." not in place else "")
    if fault["type"] == "missing":
        return f"Missing argument `{place}`"
    cause = str(fault["msg"]).removeprefix("Value error, ")
    return f"Invalid `{place}`: {cause[0].lower()}{cause[1:]}" if place else cause
