"""Calling the leader for one request's caller."""

import logging
import threading
from dataclasses import dataclass, field
from typing import Any

from signet_mcp.errors import SignetError
from signet_mcp.transport.client import Answer, LeaderClient, LeaderFailed
from signet_mcp.transport.remote import REMOTE

log = logging.getLogger("signet.http")


class Refusal(SignetError):
    def __init__(self, status: int, message: str, headers: dict[str, str] | None = None) -> None:
        super().__init__(message)
        self.status = status
        self.headers = headers or {}


def unauthorized(message: str, error: str | None = "invalid_token") -> Refusal:
    challenge = 'Bearer realm="signet"' + (f', error="{error}"' if error else "")
    return Refusal(401, message, {"WWW-Authenticate": challenge})


@dataclass(frozen=True)
class RemoteClient:
    leader: LeaderClient
    # One of these two is set. The leader looks the token up anew for each call.
    token_hash: str = ""
    local_agent: str | None = None
    project: str | None = None
    harness: str | None = None
    # Set by a call of this request's that was not refused for its token.
    checked: threading.Event = field(default_factory=threading.Event)

    def call(
        self,
        operation: str,
        arguments: dict[str, Any] | None = None,
        *,
        request_id: str | None = None,
    ) -> Answer:
        sent = {
            "token_hash": self.token_hash,
            "local_agent": self.local_agent,
            "project": self.project,
            "harness": self.harness,
            "operation": operation,
            "arguments": arguments,
            "id": request_id,
        }
        try:
            reply = self.leader.call(REMOTE, sent).result
        except LeaderFailed as error:
            self.checked.set()  # There is nobody to ask, and nothing to give but this refusal.
            raise _unavailable(str(error)) from error
        except SignetError as error:
            raise Refusal(400, str(error)) from error
        if reply.get("unauthorized"):
            raise unauthorized(reply["error"])
        self.checked.set()
        if "result" in reply:
            return Answer(reply["result"], reply["text"])
        if reply.get("failed"):
            raise _unavailable(reply["error"])
        if reply.get("forbidden"):
            challenge = 'Bearer realm="signet", error="insufficient_scope"'
            raise Refusal(403, reply["error"], {"WWW-Authenticate": challenge})
        raise Refusal(400, reply["error"])


def _unavailable(cause: str) -> Refusal:
    """The cause names this machine's paths, and only its owner can act on it."""
    log.error("%s", cause)
    return Refusal(
        503,
        "The team's server could not finish this, so it may or may not have been done. "
        "Try again; if that fails, its owner can see why with `signet doctor`.",
        {"Retry-After": "1"},
    )
