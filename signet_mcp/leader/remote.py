"""Who a call from the HTTP server is from. Only its token says."""

from collections.abc import Sequence
from contextlib import suppress
from datetime import UTC, datetime
from typing import Annotated, Any

from pydantic import Field

from signet_mcp.core.feature import Feature
from signet_mcp.core.intake import require_plain_project
from signet_mcp.core.operation import ROLES, Call, Caller, operation
from signet_mcp.core.projects import find_project, remote_cwd
from signet_mcp.core.runtime import Runtime
from signet_mcp.errors import SignetError
from signet_mcp.features.team.tokens import Token, Tokens
from signet_mcp.schema import Name, Reply, Request, Sentence
from signet_sync.harnesses.hook_io import harness_names

KNOWN_HARNESSES = (None, *harness_names())


class RemoteCall(Request):
    # The HTTP server sets one of these two: the second for loopback, in hybrid mode.
    token_hash: str = ""
    local_agent: str | None = None
    # The rest is the client's own word.
    operation: Name
    arguments: dict[str, Any] = Field(default_factory=dict)
    id: Name | None = None
    project: Sentence | None = None
    harness: Annotated[str, Field(pattern=r"^[a-z0-9][a-z0-9.-]{0,39}$")] | None = None


def token_of(sent: RemoteCall, tokens: Tokens) -> Token:
    if sent.local_agent is None:
        return tokens.verify(sent.token_hash)
    now = datetime.now(UTC)
    return Token(name="(loopback)", hash="", agent=sent.local_agent, role="agent", created_at=now)


def caller_of(runtime: Runtime, token: Token, sent: RemoteCall) -> Caller:
    require_plain_project(runtime, sent.project)
    return Caller(
        agent=token.agent,
        cwd=remote_cwd(runtime.store, sent.project, only=token.project),
        harness=sent.harness,
        token=token.name,
        token_role=token.role,
        project=token.project,
    )


def note_caller(runtime: Runtime, caller: Caller) -> None:
    """For `agent_peers`. Only known projects and harnesses, or a client could grow it for ever."""
    with suppress(SignetError):
        project = find_project(runtime.store, caller.cwd)
        if project and caller.harness in KNOWN_HARNESSES:
            cwd = remote_cwd(runtime.store, project.id)
            runtime.activity.note_caller(vars(caller) | {"cwd": cwd})


class OperationList(Reply):
    operations: list[str]

    def text(self) -> str:
        return "\n".join(self.operations)


def remote_operations_of(features: Sequence[Feature]) -> Feature:
    offered = [op for feature in features for op in feature.operations if op.remote]

    @operation("remote_operations", "free", "readonly", remote=True)
    def list_operations(call: Call, request: Request) -> OperationList:
        """Those that the caller's role allows. One whose role depends on the request is listed."""
        allowed = ROLES[: ROLES.index(call.caller.role) + 1]
        names = [op.name for op in offered if callable(op.role) or op.role in allowed]
        return OperationList(operations=sorted(names))

    return Feature(operations=[list_operations])
