"""A minimal MCP client, so that the timings are the server's and not a client library's."""

import itertools
import json
import queue
import subprocess
import threading
import time
from dataclasses import dataclass
from typing import Any

DEADLINE_SECONDS = 180
HELLO = {
    "protocolVersion": "2025-06-18",
    "capabilities": {},
    "clientInfo": {"name": "speed-benchmark", "version": "1"},
}


class ServerFailed(Exception):
    """A server exited, hung, or answered with an error: its timings would mean nothing."""


@dataclass(frozen=True)
class Reply:
    seconds: float
    text: str
    structured: dict[str, Any]
    is_error: bool


class Client:
    def __init__(self, process: subprocess.Popen[bytes], spawned: float) -> None:
        self.process = process
        self._ids = itertools.count(1)
        self._lines: queue.Queue[bytes] = queue.Queue()
        threading.Thread(target=self._read, daemon=True).start()
        self._request("initialize", HELLO)
        self._send({"method": "notifications/initialized"})
        self._request("tools/list", {})
        self.seconds_to_list_tools = time.perf_counter() - spawned

    def call(self, tool: str, arguments: dict[str, Any]) -> Reply:
        start = time.perf_counter()
        result = self._request("tools/call", {"name": tool, "arguments": arguments})
        seconds = time.perf_counter() - start
        text = "\n".join(part.get("text", "") for part in result["content"])
        structured = result.get("structuredContent") or {}
        return Reply(seconds, text, structured, bool(result.get("isError")))

    def _read(self) -> None:
        for line in self.process.stdout:
            self._lines.put(line)
        self._lines.put(b"")

    def _send(self, message: dict[str, Any]) -> None:
        self.process.stdin.write(json.dumps({"jsonrpc": "2.0", **message}).encode() + b"\n")
        self.process.stdin.flush()

    def _request(self, method: str, params: dict[str, Any]) -> dict[str, Any]:
        number = next(self._ids)
        self._send({"id": number, "method": method, "params": params})
        while True:
            message = self._receive(method)
            if message.get("id") == number and "method" not in message:
                if "error" in message:
                    raise ServerFailed(f"{method} failed: {message['error']}")
                return message["result"]

    def _receive(self, method: str) -> dict[str, Any]:
        try:
            line = self._lines.get(timeout=DEADLINE_SECONDS)
        except queue.Empty:
            line = b""
        if not line:
            raise ServerFailed(f"{self.process.args[0]} did not answer {method}.")
        return json.loads(line) if line.startswith(b"{") else {}
