"""The installed product on a throw-away workspace: its commands, its servers and its leader."""

import json
import os
import pty
import subprocess
import sys
import time
from contextlib import suppress
from pathlib import Path

import psutil
import pytest

from signet_mcp.settings_file import SettingsFile
from signet_mcp.transport.client import LeaderClient
from signet_mcp.transport.stop import stop_leader
from signet_mcp.workspace import Workspace
from tests.support.mcp_client import Server

COMMAND = str(Path(sys.executable).parent / "signet")


class Signet:
    """Starts without an embedding model; `use_model` gives it one."""

    def __init__(self, root, project):
        self.workspace = Workspace(root)
        self.project = project
        self.command = None  # Another installation's `signet`, in place of this one's.
        self._servers = []
        project.mkdir(parents=True, exist_ok=True)
        self.workspace.create()
        self.configure("embedding.provider", "none")

    def configure(self, key, value):
        SettingsFile(self.workspace.settings_file).set(key, value)

    def use_model(self, settings):
        self.configure("embedding", settings.model_dump(exclude_none=True))

    def environment(self, extra=None):
        return {**os.environ, "SIGNET_WORKSPACE": str(self.workspace.root), **(extra or {})}

    def run(self, *words, stdin=b"", cwd=None, env=None):
        """A command as an agent or a script runs it, with no terminal."""
        done = subprocess.run(
            [
                self.command or COMMAND,
                *(word if isinstance(word, bytes) else str(word) for word in words),
            ],
            input=stdin.encode() if isinstance(stdin, str) else stdin,
            capture_output=True,
            cwd=cwd or self.project,
            env=self.environment(env),
        )
        done.stdout, done.stderr = done.stdout.decode(), done.stderr.decode()
        return done

    def json(self, *words, **options):
        done = self.run(*words, "--json", **options)
        assert done.returncode == 0, done.stderr
        return json.loads(done.stdout)

    def refusal(self, *words, **options):
        """The one line that a failing command prints."""
        done = self.run(*words, **options)
        assert (done.returncode, done.stdout) == (1, ""), done
        assert len(done.stderr.splitlines()) == 1, done.stderr
        return done.stderr

    def at_terminal(self, *words, typed=""):
        """A command as a person runs it."""
        keyboard, terminal = pty.openpty()
        try:
            os.write(keyboard, typed.encode())
            return subprocess.run(
                [self.command or COMMAND, *map(str, words)],
                stdin=terminal,
                capture_output=True,
                text=True,
                cwd=self.project,
                env=self.environment(),
            )
        finally:
            os.close(keyboard)
            os.close(terminal)

    def serve(self, *words, cwd=None, env=None, revision="2025-11-25"):
        """An MCP server as a harness launches it. With no revision, it is left unopened."""
        command = [self.command or COMMAND, "serve", *words]
        server = Server(command, cwd or self.project, self.environment(env))
        self._servers.append(server)
        if revision:
            server.open(revision)
        return server

    def client(self, agent="default", *, cwd=None, **caller):
        """What every door forwards to, without the cost of a process for each call."""
        return Operations(
            LeaderClient(self.workspace, agent, cwd=str(cwd or self.project), **caller)
        )

    def stop(self):
        stop_leader(self.workspace)

    def close(self):
        for server in self._servers:
            server.close()
        self.stop()
        # A candidate that is still starting holds no lock yet, and would lead after the test.
        while candidates := self.candidates():
            for candidate in candidates:
                with suppress(psutil.NoSuchProcess):
                    candidate.kill()

    def candidates(self):
        """The leader too."""
        words = ["signet_mcp.leader", str(self.workspace.root)]
        processes = psutil.process_iter(["cmdline"])
        return [process for process in processes if (process.info["cmdline"] or [])[-2:] == words]


class Operations:
    def __init__(self, leader):
        self.leader = leader

    def call(self, operation, /, **arguments):
        return self.leader.call(operation, arguments, timeout=60).result

    def store(self, content, **arguments):
        return self.call("memory_store", content=content, **arguments)["id"]

    def search(self, query, **arguments):
        return [hit["id"] for hit in self.call("memory_search", query=query, **arguments)["hits"]]

    def listed(self, **arguments):
        return [memory["id"] for memory in self.call("memory_list", **arguments)["memories"]]


def eventually(condition, seconds=60):
    deadline = time.monotonic() + seconds
    while not (outcome := condition()):
        assert time.monotonic() < deadline, "timed out"
        time.sleep(0.05)
    return outcome


@pytest.fixture
def signet(home):
    product = Signet(home / ".agents", home / "code" / "app")
    yield product
    product.close()


@pytest.fixture
def agent(signet):
    """The default agent, in the default project."""
    return signet.client()
