"""A kill at each step of a commit, a migration, an index save and an erasure.

This runs under the interposer. Each leader is a fork that drives the dispatcher directly, which
spares the second of imports that a real one would cost at each of some hundreds of steps.
"""

import json
import multiprocessing
import os
import shutil
import sys
from collections.abc import Callable
from itertools import count
from pathlib import Path
from typing import Any

from evals.soak.audit import drafts_in, files_holding
from evals.soak.installation import REPOSITORY, upgrade
from evals.soak.interposer import Control
from evals.soak.stage import eventually
from signet_mcp.core.activity import Activity
from signet_mcp.leader.dispatch import Dispatcher
from signet_mcp.settings_file import SettingsFile
from signet_mcp.workspace import Workspace

KEPT = "The valve named bakodu opens at dawn"
NEW = "The kiln named tivoza is fired on Mondays"
SECRET = "The safe named gumipo stands behind the clock"
FORKS = multiprocessing.get_context("fork")


class Leader:
    def __init__(self, workspace: Workspace) -> None:
        self.workspace = workspace
        self.dispatcher = Dispatcher(workspace, Activity())

    def call(self, operation: str, **arguments: Any) -> dict[str, Any]:
        """The same call has the same id, as a client's retry does."""
        caller = {"agent": "default", "harness": None, "person": False, "cwd": str(Path.home())}
        frame = {"operation": operation, "arguments": arguments, "caller": caller, "retry": True}
        while not (reply := self.dispatcher.answer(frame | {"id": str(hash(str(frame)))})):
            self.dispatcher.close()
            self.dispatcher = Dispatcher(self.workspace, Activity())
        return reply["result"]

    def require(self, *texts: str) -> None:
        listed = [row["content"] for row in self.call("memory_list")["memories"]]
        assert sorted(listed) == sorted(texts), listed
        for text in texts:
            assert self.call("memory_search", query=text)["hits"][0]["content"] == text, text
        assert set(self.call("status")["degraded"]) <= {"vectors_disabled"}


def fill(leader: Leader) -> None:
    for text in (KEPT, SECRET):
        leader.call("memory_store", content=text)
    leader.call("backup")


def commit(leader: Leader) -> None:
    assert leader.call("memory_store", content=NEW)["status"] == "stored"
    leader.require(KEPT, SECRET, NEW)


def migration(leader: Leader) -> None:
    leader.require(KEPT, SECRET)
    assert list(leader.workspace.backups.glob("before-*.duckdb"))


def index_save(leader: Leader) -> None:
    leader.call("memory_store", content=NEW)
    eventually("vectors", lambda: not leader.call("status")["degraded"], pause=0.02)
    leader.require(KEPT, SECRET, NEW)
    misspelt = "The kilnn nammed tivozza is firred on Monndays"  # Only a vector can match this.
    assert leader.call("memory_search", query=misspelt)["hits"][0]["content"] == NEW


def erasure(leader: Leader) -> None:
    secret = leader.call("memory_store", content=SECRET)["id"]  # Answered from its receipt.
    assert not leader.call("memory_erase", ids=[secret], reason="private")["left"]
    leader.require(KEPT)


Scenario = Callable[[Leader], None]
SCENARIOS = (commit, index_save, erasure, migration)


def lead(workspace: Workspace, scenario: Scenario) -> int | None:
    """One leader's whole term, from opening the store to closing it. Returns its exit code."""

    def term() -> None:
        scenario(leader := Leader(workspace))
        leader.dispatcher.close()

    process = FORKS.Process(target=term)
    process.start()
    process.join()
    return process.exitcode


def sweep(workspace: Workspace, scenario: Scenario, stride: int) -> dict[str, Any]:
    control, start = Control.at(Path(os.environ["SOAK_CONTROL"])), _prepare(workspace, scenario)
    victims, violations = [], []
    for step in count(1 + stride // 2, stride):
        shutil.rmtree(workspace.memory)
        shutil.copytree(start, workspace.memory)
        control.arm(step)
        code = lead(workspace, scenario)
        if not (victim := control.disarm()):
            break
        victims.append(victim)
        print(f"{scenario.__name__} {step}: {victim}", file=sys.stderr)
        if fault := _fault_after(workspace, scenario):
            violations.append(f"Killed at step {step} ({victim}): {fault}")
    return {"kills": len(victims), "violations": violations + ["It fails unharmed"] * bool(code)}


def _prepare(workspace: Workspace, scenario: Scenario) -> Path:
    shutil.rmtree(workspace.memory, ignore_errors=True)
    workspace.create()
    provider = "onnx" if scenario is index_save else "none"
    SettingsFile(workspace.settings_file).set("embedding.provider", provider)
    assert lead(workspace, fill) == 0 and files_holding(workspace, "gumipo")
    if scenario is migration:
        upgrade(REPOSITORY)  # In this process, that is the run's private copy.
    return shutil.copytree(workspace.memory, Path.home() / scenario.__name__)


def _fault_after(workspace: Workspace, scenario: Scenario) -> str | None:
    if lead(workspace, scenario):
        return "the next leader failed; see home.log"
    left = drafts_in(workspace)
    if scenario is erasure:
        left += files_holding(workspace, "gumipo")
    return f"{left} are left" if left else None


if __name__ == "__main__":
    sweeps = {s.__name__: sweep(Workspace.locate(), s, int(sys.argv[1])) for s in SCENARIOS}
    print(json.dumps(sweeps))
