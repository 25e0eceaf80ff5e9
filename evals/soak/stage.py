"""Where a run takes place: a home, a workspace on a small disk of its own, and a git remote."""

import json
import os
import subprocess
import sys
import time
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import Any

import psutil

from evals.soak.installation import copy_model, install
from evals.soak.interposer import interpose
from evals.speed.sandbox import Sandbox, raise_loopback
from evals.speed.stdio import Client
from signet_mcp.settings_file import SettingsFile
from signet_mcp.transport.address import Address
from signet_mcp.workspace import Workspace

PATIENCE_SECONDS = 120
# With processes, mounts and a network of its own, a run can reach nothing else on the machine.
NAMESPACES = ("--net", "--mount", "--pid", "--fork", "--kill-child", "--mount-proc")
UNSHARE = ("unshare", *NAMESPACES, *(["--map-root-user"] if os.getuid() else []))
SETTINGS = {"sync.interval_seconds": 10, "dreaming.interval_seconds": 5}


class Stuck(Exception):
    """The product did not get to where it should, however long it was given."""


def isolate() -> None:
    """Run this program again in its namespaces, under a shell that reaps the orphans."""
    if os.environ.get("SOAK_ISOLATED") != "1":
        command = [*UNSHARE, "sh", "-c", '"$@"; exit $?', "sh", sys.executable, *sys.orig_argv[1:]]
        os.execvpe("unshare", command, os.environ | {"SOAK_ISOLATED": "1"})
    raise_loopback()


def within(seconds: float, condition: Callable[[], Any], pause: float = 0.05) -> Any:
    deadline = time.monotonic() + seconds
    while not (outcome := condition()) and time.monotonic() < deadline:
        time.sleep(pause)
    return outcome


def eventually(what: str, condition: Callable[[], Any], pause: float = 0.5) -> Any:
    if not (outcome := within(PATIENCE_SECONDS, condition, pause)):
        raise Stuck(f"Waited in vain for {what}.")
    return outcome


class Stage:
    def __init__(self, work: Path) -> None:
        self.home, self.code, self.remote = work / "home", work / "code", work / "remote.git"
        self.workspace = Workspace(self.home / ".agents")
        self.weights = copy_model(work / "models")
        self.control, interposed = interpose(work, self.workspace.memory)
        environment = install(self.code) | interposed | {"HF_HUB_CACHE": str(work / "models")}
        self.sandbox = Sandbox(self.home, Path(sys.executable).parent, environment)
        self.workspace.root.mkdir()
        disk = ["mount", "-t", "tmpfs", "-o", "size=512m", "soak", self.workspace.root]
        subprocess.run(disk, check=True)

    def set_up(self) -> None:
        for key, value in SETTINGS.items():
            self.configure(key, value)
        (self.home / ".claude").mkdir()
        self.sandbox.spawn("git", "init", "--bare", str(self.remote)).communicate()
        self.insist("connect", "claude-code")
        self.insist("sync", "init", str(self.remote))

    def configure(self, key: str, value: object) -> None:
        SettingsFile(self.workspace.settings_file).set(key, value)

    def start(self, *words: object) -> subprocess.Popen[bytes]:
        return self.sandbox.spawn("signet", *map(str, words))

    def serve(self, *words: str) -> Client:
        return self.sandbox.connect("signet", "serve", *words)

    def attempt(self, *words: object) -> dict[str, Any] | None:
        process = self.start(*words, "--json")
        output, _ = process.communicate()
        return None if process.returncode else json.loads(output)

    def insist(self, *words: object) -> dict[str, Any]:
        return eventually(f"`signet {words[0]}` to succeed", lambda: self.attempt(*words))

    def leader(self) -> psutil.Process | None:
        with suppress(psutil.Error):
            if pid := Address(self.workspace).pid():
                process = psutil.Process(pid)
                return process if "signet_mcp.leader" in process.cmdline() else None
        return None
