"""Any agent that speaks version 1 of the Agent Client Protocol, for one prompt.

The protocol cannot take an agent's own tools away. So the agent is offered none, is refused every
permission, and is ended as soon as it reports a tool call.
"""

import json
import os
import queue
import threading
from contextlib import suppress
from pathlib import Path
from typing import Any

from signet_mcp import __version__
from signet_mcp.core.runtime import Runtime
from signet_mcp.features.dreaming.dreamer import Flaw, Outage, Unusable
from signet_mcp.features.dreaming.models.model import Answer, Json, Question, flaw_in, tokens_in
from signet_mcp.features.dreaming.models.program import Program, empty_folder
from signet_mcp.templates import render

PROTOCOL_VERSION = 1
OPENING = {
    "protocolVersion": PROTOCOL_VERSION,
    "clientCapabilities": {
        "fs": {"readTextFile": False, "writeTextFile": False},
        "terminal": False,
    },
    "clientInfo": {"name": "signet", "version": __version__},
}
FLAWS: dict[object, Flaw] = {
    "max_tokens": "truncated",
    "max_turn_requests": "truncated",
    "refusal": "declined",
}
METHOD_NOT_FOUND = -32601


class AcpAgent:
    def __init__(self, runtime: Runtime) -> None:
        self._program = Program(runtime)

    def ask(self, question: Question) -> Answer:
        parts = {"system": question.system, "request": question.request}
        text = render("dreaming/unconstrained", schema=json.dumps(question.schema), **parts)
        with empty_folder() as folder:
            agent = _Connection(self._program, folder)
            try:
                return _prompt(agent, folder, text)
            except Unusable as unusable:
                return Answer("", None, unusable.flaw)
            finally:
                agent.close()


def _prompt(agent: "_Connection", folder: Path, text: str) -> Answer:
    if (version := agent.call("initialize", OPENING).get("protocolVersion")) != PROTOCOL_VERSION:
        raise Outage(
            f"The agent speaks version {version!r:.20} of the Agent Client Protocol, and Signet "
            f"version {PROTOCOL_VERSION}. Update Signet, or choose another dreaming.command."
        )
    session = agent.call("session/new", {"cwd": str(folder), "mcpServers": []}).get("sessionId")
    prompt = [{"type": "text", "text": text}]
    ended = agent.call("session/prompt", {"sessionId": session, "prompt": prompt})
    tokens = tokens_in(ended.get("usage"), "totalTokens")
    return Answer("".join(agent.said), tokens, FLAWS.get(ended.get("stopReason")))


class _Connection:
    def __init__(self, program: Program, folder: Path) -> None:
        self.said: list[str] = []
        self._program, self._unfinished, self._errors = program, b"", bytearray()
        # Lines from the agent, then how it ended.
        self._inbox: queue.SimpleQueue[bytes | str] = queue.SimpleQueue()
        theirs, ours = os.pipe()
        self._pipe = os.fdopen(ours, "wb")
        try:
            self._run = program.start([], folder, theirs, self._receive, self._errors.extend)
        finally:
            os.close(theirs)
        self._watcher = threading.Thread(target=lambda: self._inbox.put(self._run.wait().status))
        self._watcher.daemon = True
        self._watcher.start()

    def call(self, method: str, params: Json) -> Json:
        self._send({"id": method, "method": method, "params": params})
        while True:
            match self._next():
                case {"method": asked} as message:
                    self._handle(asked, message)
                case {"id": answered, "result": dict(result)} if answered == method:
                    return result
                case {"error": {"message": cause}}:
                    if method == "session/prompt" and (flaw := flaw_in(str(cause))):
                        raise Unusable(flaw)
                    raise self._program.failed(str(cause))

    def close(self) -> None:
        self._run.stop()
        self._watcher.join()
        with suppress(OSError):
            self._pipe.close()

    def _handle(self, method: str, message: Json) -> None:
        match message.get("params"):
            case {"update": {"sessionUpdate": "tool_call"}}:
                raise Unusable("used_tool")
            case {"update": {"sessionUpdate": "agent_message_chunk", "content": {"text": text}}}:
                self.said.append(str(text))
        if method == "session/request_permission":
            self._send({"id": message.get("id"), "result": {"outcome": {"outcome": "cancelled"}}})
            raise Unusable("used_tool")
        if "id" in message:
            error = {"code": METHOD_NOT_FOUND, "message": "Method not found"}
            self._send({"id": message["id"], "error": error})

    def _next(self) -> Any:
        line = self._inbox.get()  # The supervisor keeps the deadline.
        if line == "timed_out":
            raise self._program.timed_out()
        if isinstance(line, str):
            raise self._program.failed(self._errors.decode(errors="replace"))
        with suppress(ValueError):  # Some agents log to stdout.
            return json.loads(line)
        return None

    def _send(self, message: Json) -> None:
        with suppress(BrokenPipeError):  # The inbox will say how it ended.
            self._pipe.write(json.dumps({"jsonrpc": "2.0", **message}).encode() + b"\n")
            self._pipe.flush()

    def _receive(self, chunk: bytes) -> None:
        *lines, self._unfinished = (self._unfinished + chunk).split(b"\n")
        for line in lines:
            self._inbox.put(line)
