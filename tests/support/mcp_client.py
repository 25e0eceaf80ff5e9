"""A bare MCP client over real stdio, for both protocol eras."""

import itertools
import json
import os
import subprocess
from contextlib import suppress

MODERN = "2026-07-28"
CLIENT = {"name": "tests", "version": "1"}


def end(process):
    """Kill it, but let it write its coverage first if that is being measured."""
    if "COVERAGE_PROCESS_CONFIG" in os.environ:
        process.terminate()
        with suppress(subprocess.TimeoutExpired):
            process.wait(10)
    process.kill()
    process.wait()


class Server:
    def __init__(self, command, cwd, environment):
        self.process = subprocess.Popen(
            command,
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            cwd=cwd,
            env=environment,
            start_new_session=True,
        )
        self.notifications = []
        self._ids = itertools.count(1)
        self._envelope = {}

    def open(self, revision):
        if revision == MODERN:
            meta = {"protocolVersion": revision, "clientCapabilities": {}, "clientInfo": CLIENT}
            self._envelope = {"_meta": {f"io.modelcontextprotocol/{k}": v for k, v in meta.items()}}
            self.greeting = self.result("server/discover")
            return
        self.greeting = self.result(
            "initialize", protocolVersion=revision, capabilities={}, clientInfo=CLIENT
        )
        self.send({"jsonrpc": "2.0", "method": "notifications/initialized"})

    def send(self, message):
        self.process.stdin.write(json.dumps(message).encode() + b"\n")
        self.process.stdin.flush()

    def receive(self):
        return json.loads(self.process.stdout.readline())

    def ask(self, method, /, **params):
        """Send a request without waiting, and return its id."""
        number = next(self._ids)
        params |= self._envelope
        self.send({"jsonrpc": "2.0", "id": number, "method": method, "params": params})
        return number

    def request(self, method, /, **params):
        number = self.ask(method, **params)
        while "id" not in (message := self.receive()):
            self.notifications.append(message)
        assert message["id"] == number, message
        return message

    def result(self, method, /, **params):
        reply = self.request(method, **params)
        assert "result" in reply, reply
        return reply["result"]

    def notification(self, method):
        while not (found := [each for each in self.notifications if each["method"] == method]):
            self.notifications.append(self.receive())
        self.notifications.remove(found[0])
        return found[0]

    def tools(self):
        return [tool["name"] for tool in self.result("tools/list")["tools"]]

    def call(self, tool, /, **arguments):
        result = self.result("tools/call", name=tool, arguments=arguments)
        assert not result.get("isError"), result
        return result["structuredContent"]

    def refusal(self, tool, /, **arguments):
        result = self.result("tools/call", name=tool, arguments=arguments)
        assert result.get("isError"), result
        return result["content"][0]["text"]

    def close(self):
        end(self.process)
        with suppress(OSError):
            self.process.stdin.close()
        self.process.stdout.close()
