"""An operation: one request, one reply and one function, which every door calls by name."""

from collections.abc import Callable
from dataclasses import dataclass, field
from datetime import UTC, datetime
from typing import Any, Concatenate, Generic, Literal, TypeVar, get_args, get_type_hints

from signet_mcp.core.runtime import Runtime
from signet_mcp.errors import Forbidden, SignetError
from signet_mcp.schema import Reply, RequestT
from signet_mcp.workspace import DEFAULT_AGENT
from signet_store.store import Store

# read:  runs under the store's lock.
# write: runs in one transaction, exactly once, and not while memory is frozen.
# free:  takes the lock as it needs it, because it also does slow work. Must be safe to repeat.
Access = Literal["read", "write", "free"]
# The least that a caller must be. Each role may do all that those before it may.
Role = Literal["readonly", "agent", "operator", "admin", "person"]
ROLES = get_args(Role)

ReplyT = TypeVar("ReplyT", bound=Reply)


@dataclass(frozen=True)
class Caller:
    """Who is asking. The door fills this in; no argument can."""

    agent: str
    cwd: str  # For a remote caller it stands for a project, and no file is under it.
    harness: str | None = None
    person: bool = False
    # For a remote caller, from its token: the name, the role, and the id of its only project.
    token: str | None = None
    token_role: Role = "readonly"
    project: str | None = None

    @property
    def is_remote(self) -> bool:
        return self.token is not None

    @property
    def role(self) -> Role:
        if self.is_remote:
            return self.token_role
        if self.person:
            return "person"
        # The user's own scripts run as the default agent.
        return "admin" if self.agent == DEFAULT_AGENT else "operator"

    @property
    def actor(self) -> str:
        if self.person:
            return "person"
        through = ", ".join(filter(None, [self.harness, self.token and f"token {self.token}"]))
        return f"agent:{self.agent}" + (f" ({through})" if through else "")


@dataclass(frozen=True)
class Call:
    runtime: Runtime
    caller: Caller
    now: datetime = field(default_factory=lambda: datetime.now(UTC))

    @property
    def store(self) -> Store:
        return self.runtime.store


@dataclass(frozen=True)
class Operation(Generic[RequestT, ReplyT]):
    name: str
    access: Access | Callable[[Any], Access]  # A function, where it depends on the request.
    request: type[RequestT]
    role: Role | Callable[[Any], Role]
    action: str  # Completes "Only a person can …".
    # Any parameters after the request are parts, which `Feature.given` fills in.
    run: Callable[Concatenate[Call, RequestT, ...], ReplyT]
    # Offered over HTTP. It must then open no path on this machine, and keep to the caller's scope.
    remote: bool = False

    def access_for(self, request: RequestT) -> Access:
        return self.access(request) if callable(self.access) else self.access

    def authorize(self, caller: Caller, request: RequestT) -> None:
        needed = self.role(request) if callable(self.role) else self.role
        if ROLES.index(caller.role) >= ROLES.index(needed):
            return
        if caller.is_remote:
            raise Forbidden(
                f"{self.name} needs the role {needed}, and this token has {caller.role}. "
                "Ask the server's owner."
            )
        who = "a person" if needed == "person" else f"a person or the agent {DEFAULT_AGENT}"
        raise SignetError(
            f"Only {who} can {self.action}. Ask the user to run this command at a terminal."
        )


def operation(
    name: str,
    access: Access | Callable[[Any], Access],
    role: Role | Callable[[Any], Role],
    action: str = "do this",
    *,
    remote: bool = False,
) -> Callable[[Callable[Concatenate[Call, RequestT, ...], ReplyT]], Operation[RequestT, ReplyT]]:
    """Decorate `def run(call: Call, request: SomeRequest, *parts) -> SomeReply`."""
    return lambda run: Operation(
        name, access, get_type_hints(run)["request"], role, action, run, remote
    )
