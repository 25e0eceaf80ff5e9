"""Calling the leader, through elections and failovers. Standard library only."""

import os
import socket
import time
from contextlib import suppress
from pathlib import Path
from typing import Any, NamedTuple

from signet_mcp import __version__
from signet_mcp.errors import FAR_TOO_LARGE, SignetError
from signet_mcp.transport import frames
from signet_mcp.transport.address import Address
from signet_mcp.transport.moves import OpenWorkspace
from signet_mcp.transport.process import start_candidate
from signet_mcp.workspace import Workspace

DEADLINE_SECONDS = 20.0
# How long a candidate is given before another is started.
CANDIDACY_SECONDS = 2.0
# More than this, and what is installed must be older than this running process.
MOST_STEP_DOWNS = 3


class Answer(NamedTuple):
    result: dict[str, Any]
    text: str


class LeaderFailed(SignetError):
    """The request was not at fault."""


class LeaderUnreachable(LeaderFailed):
    pass


class LeaderClient:
    """Safe to share between threads."""

    def __init__(
        self,
        workspace: Workspace,
        agent: str,
        *,
        harness: str | None = None,
        person: bool = False,
        cwd: str | None = None,
    ) -> None:
        self.workspace = workspace
        self.agent = agent
        self._caller = {"agent": agent, "harness": harness, "person": person, "cwd": cwd or _cwd()}
        self._address = Address(workspace)
        self._folder = OpenWorkspace(workspace)
        self._step_downs = 0
        self._candidate_started_at = float("-inf")
        self._children: list[int] = []

    def call(
        self,
        operation: str,
        arguments: dict[str, Any] | None = None,
        *,
        timeout: float = DEADLINE_SECONDS,
    ) -> Answer:
        """Run an operation once, however many leaders it takes."""
        deadline = time.monotonic() + timeout
        request = self._request(operation, arguments or {})
        while time.monotonic() < deadline:
            reply = self._attempt(request, deadline)
            if "elsewhere" in reply:  # The address is stale, and our own leader will replace it.
                self._start_candidate()
                time.sleep(0.05)
                continue
            if "error" in reply:
                raise (LeaderFailed if reply.get("failed") else SignetError)(reply["error"])
            if "result" in reply:
                return Answer(reply["result"], reply["text"])
            self._step_downs += "stepping_down" in reply
            request["retry"] = True
        raise LeaderUnreachable(
            f"The leader did not answer within {round(timeout, 1):g} s, so this may or may not "
            f"have been done. Run `signet stop`, then try again; its log is {self.workspace.log}."
        )

    def tell(
        self, operation: str, arguments: dict[str, Any], *, timeout: float, linger: float
    ) -> None:
        """Hand a request to a leader, and wait only `linger` seconds for it to be done."""
        deadline = time.monotonic() + timeout
        # With no version, no leader steps down instead of doing it.
        data = frames.encode(self._request(operation, arguments))
        with self._connect(deadline) as connection:
            connection.sendall(data)
            with suppress(TimeoutError):
                reply = frames.receive(connection, min(deadline, time.monotonic() + linger))
                if "error" in reply:
                    raise SignetError(reply["error"])

    def ensure_leader(self) -> bool:
        """Whether a leader listens. If none does, start a candidate without waiting for it."""
        try:
            self._address.connect(timeout=0.01).close()
        except OSError:
            self._start_candidate()
            return False
        return True

    def stay_attached(self) -> None:
        """Count as a client of whichever leader is running, until this process ends."""
        while True:
            with suppress(OSError), self._address.connect(timeout=1) as connection:
                connection.sendall(frames.encode(self._request(frames.ATTACH, {})))
                self._reap()
                connection.settimeout(None)
                connection.recv(1)
            time.sleep(0.5)

    def _request(self, operation: str, arguments: dict[str, Any]) -> frames.Frame:
        return {
            "protocol": frames.PROTOCOL,
            "id": os.urandom(12).hex(),
            "operation": operation,
            "arguments": arguments,
            "caller": self._caller,
            "workspace": str(self.workspace.root),
        }

    def _attempt(self, request: frames.Frame, deadline: float) -> frames.Frame:
        """The leader's reply, or an empty one if it died or the time ran out."""
        version = __version__ if self._step_downs < MOST_STEP_DOWNS else None
        data = frames.encode(request | {"version": version})
        if len(data) > frames.MAX_FRAME_BYTES:
            raise SignetError(FAR_TOO_LARGE)
        try:
            with self._connect(deadline) as connection:
                reply: frames.Frame = {}
                try:
                    connection.sendall(data)
                    reply = frames.receive(connection, deadline)
                finally:
                    if "elsewhere" not in reply:  # That election is over.
                        self._candidate_started_at = float("-inf")
                return reply
        except OSError:
            time.sleep(0.01)
            return {}

    def _connect(self, deadline: float) -> socket.socket:
        while (left := deadline - time.monotonic()) > 0:
            self._reap()
            self._folder.require_in_place()
            try:
                connection = self._address.connect(left)
            except OSError:
                self._start_candidate()
                time.sleep(0.01)
            else:
                return connection
        raise TimeoutError

    def _start_candidate(self) -> None:
        if time.monotonic() - self._candidate_started_at < CANDIDACY_SECONDS:
            return
        self._folder.require_in_place()
        self.workspace.create()
        self._folder.require_in_place()  # Opens it, if it is new.
        self._candidate_started_at = time.monotonic()
        try:
            self._children.append(start_candidate(self.workspace))
        except OSError as error:
            raise LeaderUnreachable(
                f"The leader cannot be started ({error.strerror}). Install Signet again."
            ) from error

    def _reap(self) -> None:
        for child in list(self._children):
            with suppress(ChildProcessError, ValueError):
                if os.waitpid(child, os.WNOHANG)[0]:
                    self._children.remove(child)


def _cwd() -> str:
    try:
        return bytes(Path.cwd()).decode("utf-8", "surrogateescape")
    except OSError:  # The directory has been deleted.
        return os.environ.get("PWD", "/")
