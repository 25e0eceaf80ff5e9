"""The faults. Each method harms the running product once, and undoes what would not pass."""

import os
import random
import shutil
import subprocess
import time
from collections import Counter
from collections.abc import Iterator
from contextlib import closing, contextmanager, suppress
from pathlib import Path

import psutil

from evals.soak.installation import upgrade
from evals.soak.ledger import Ledger
from evals.soak.stage import Stage, eventually, within
from evals.soak.workload import Agent, Harness, Person, RemoteAgent
from evals.speed.stdio import Client
from signet_store.lock import StoreLock
from signet_store.wal import log_of

HOUR, DAY = 3600, 86400
# How often each comes, which is mostly a matter of what its recovery costs.
TO_CLIENTS = {"kill_hook": 30, "kill_server": 7, "kill_door": 2, "kill_git": 4, "stop_server": 1}
TO_ANYTHING = TO_CLIENTS | {
    "kill_import": 3,
    "kill_leader": 30,
    "kill_starting_leader": 40,
    "kill_at_step": 15,
    "kill_in_erasure": 1,
    "stop_leader": 1,
    "fill_disk": 1,
    "damage_index": 1,
    "damage_log": 1,
    "damage_model": 0.5,
    "delete_run": 1,
    "jump_clock": 1,
    "upgrade": 0.7,
}


class Faults:
    def __init__(
        self, stage: Stage, ledger: Ledger, seed: str, agents: list[Agent], inspector: Client
    ) -> None:
        self._stage, self._ledger, self._chance = stage, ledger, random.Random(seed)
        [self._remote] = [agent for agent in agents if isinstance(agent, RemoteAgent)]
        self._agents = [agent for agent in agents if agent is not self._remote]
        self._inspector = inspector
        self._harness = Harness(stage, ledger, f"{seed} harness")
        self.person = Person(stage, ledger, f"{seed} person")
        self.injected: Counter[str] = Counter()
        self.kills: Counter[str] = Counter()

    @property
    def leader_kills(self) -> int:
        return sum(count for kind, count in self.kills.items() if "leader" in kind)

    def inject(self, name: str) -> None:
        getattr(self, name)()
        self.injected[name] += 1

    def kill_hook(self) -> None:
        self._kill_once_connected("hook", self._harness.start_hook(), 0.003)

    def kill_import(self) -> None:
        command = self._stage.start("import", "transcripts", self.person.write_history())
        self._kill_once_connected("import", command, 0.02)

    def kill_server(self) -> None:
        busy = within(3, lambda: [agent for agent in self._agents if agent.is_calling], 0.002)
        if server := self._chance.choice(busy or self._agents).server:
            self._kill_child("server", server.process)

    def kill_door(self) -> None:
        within(2, lambda: self._remote.is_calling, 0.002)
        if self._remote.door:
            self._kill_child("HTTP door", self._remote.door)

    def kill_git(self) -> None:
        leader, command = self._answering_leader(), self._stage.start("sync")
        with suppress(psutil.Error):
            within(10, lambda: command.poll() is not None or leader.children(), 0.005)
            self._linger(0.05)
            for child in within(0.2, leader.children, 0.002):
                if child.name() == "git":
                    self._kill("git", child)
        command.communicate()

    def kill_leader(self) -> None:
        leader = self._answering_leader()
        self._linger(0.5)
        self._kill("leader", leader)

    def kill_starting_leader(self) -> None:
        self._kill("leader", self._stage.leader())
        hook = self._harness.start_hook()
        starting = within(5, self._stage.leader, 0.01)
        self._linger(0.6)
        self._kill("starting leader", starting)
        hook.communicate()
        self._ledger.require(hook.returncode == 0, f"{hook} failed as its leader died")

    def kill_at_step(self) -> None:
        self._answering_leader()
        with self._killing_within(12):
            within(5, lambda: self._stage.control.victim)

    def kill_in_erasure(self) -> None:
        fact = self._ledger.invent(self._chance, "memory")
        fact.id = self._stage.insist("remember", fact.text)["id"]
        with self._killing_within(120):
            self._stage.insist("forget", fact.id, "--erase")
        fact.state = "erased"

    def upgrade(self) -> None:
        version = upgrade(self._stage.code)
        with self._killing_within(50):
            leader = self._stage.insist("status")["leader"]
        self._ledger.require(leader["version"] == version, f"{leader} outlived an upgrade")

    def stop_server(self) -> None:
        if server := self._chance.choice(self._agents).server:
            with suppress(psutil.NoSuchProcess), _suspended(psutil.Process(server.process.pid)):
                self._answering_leader()

    def stop_leader(self) -> None:
        with suppress(psutil.NoSuchProcess), _suspended(self._answering_leader()):
            self._harness.step()
            self._linger(3)

    def fill_disk(self) -> None:
        ballast = self._stage.workspace.root / "ballast"
        with ballast.open("wb", buffering=0) as file, suppress(OSError):
            while True:
                file.write(bytes(1 << 20))
        if self._chance.random() < 0.5:
            self._kill("leader", self._stage.leader())
        self._harness.step()
        time.sleep(3)
        ballast.unlink()

    def damage_index(self) -> None:
        with self._without_leader():
            for path in sorted(self._stage.workspace.index.rglob("*")):
                if path.is_file() and path.stat().st_size:
                    _flip(path, self._chance.randrange(path.stat().st_size))

    def damage_log(self) -> None:
        """It must be refused and left alone, so that mending the byte brings everything back."""
        log = log_of(self._stage.workspace.database)
        self._answering_leader()
        within(5, lambda: log.exists() and log.stat().st_size)
        with self._without_leader():
            if not log.exists() or not (size := log.stat().st_size):
                return
            _flip(log, at := self._chance.randrange(size // 2))
        reply = self._inspector.call("memory_list", {})
        self._ledger.require(reply.is_error, f"Damage at byte {at} of the log went unnoticed")
        if reply.is_error:
            with self._without_leader():
                _flip(log, at)

    def damage_model(self) -> None:
        _flip(self._stage.weights, at := self._chance.randrange(1 << 20))
        self._kill("leader", self._answering_leader())
        eventually("a search that says it has no model", self._lacks_model)
        _flip(self._stage.weights, at)

    def delete_run(self) -> None:
        shutil.rmtree(self._stage.workspace.run, ignore_errors=True)

    def jump_clock(self) -> None:
        shifts = [-400 * DAY, -HOUR, 0, 2 * HOUR, 2 * DAY, 400 * DAY]
        self._stage.control.clock_shift = self._chance.choice(shifts)

    def _lacks_model(self) -> bool:
        reply = self._inspector.call("memory_search", {"query": "valve"})
        return "model_unavailable" in reply.structured.get("degraded", [])

    def _answering_leader(self) -> psutil.Process:
        def answering() -> psutil.Process | None:
            reply = self._inspector.call("memory_list", {"limit": 1})
            return None if reply.is_error else self._stage.leader()

        return eventually("a leader that answers", answering)

    @contextmanager
    def _without_leader(self) -> Iterator[None]:
        with closing(StoreLock(self._stage.workspace.memory)) as lock:
            while not within(0.2, lock.try_acquire, 0.001):
                self._kill("leader", self._stage.leader())
            yield

    @contextmanager
    def _killing_within(self, steps: int) -> Iterator[None]:
        self._stage.control.arm(self._chance.randint(1, steps))
        yield
        if victim := self._stage.control.disarm():
            self.kills["git" if victim.startswith("git") else "leader, at a file change"] += 1

    def _kill_once_connected(self, kind: str, child: subprocess.Popen, seconds: float) -> None:
        """Any earlier, and the kill would only interrupt Python's start."""
        within(20, lambda: child.poll() is not None or _has_socket(child.pid), 0.002)
        self._linger(seconds)
        self._kill_child(kind, child)
        with suppress(BrokenPipeError):
            child.communicate()

    def _kill_child(self, kind: str, child: subprocess.Popen) -> None:
        if child.poll() is None:
            child.kill()
            self.kills[kind] += child.wait() == -9

    def _kill(self, kind: str, process: psutil.Process | None) -> None:
        with suppress(psutil.NoSuchProcess):
            if process and process.status() != psutil.STATUS_ZOMBIE:
                process.kill()
                self.kills[kind] += 1
                within(5, lambda: process.status() == psutil.STATUS_ZOMBIE, 0.002)

    def _linger(self, most_seconds: float) -> None:
        time.sleep(self._chance.uniform(0, most_seconds))


@contextmanager
def _suspended(process: psutil.Process) -> Iterator[None]:
    process.suspend()
    try:
        yield
    finally:
        process.resume()


def _has_socket(pid: int) -> bool:
    with suppress(OSError):
        return any(link.is_socket() for link in Path(f"/proc/{pid}/fd").iterdir())
    return False


def _flip(path: Path, at: int) -> None:
    """Doing it twice undoes it."""
    with path.open("r+b") as file:
        os.pwrite(file.fileno(), bytes([os.pread(file.fileno(), 1, at)[0] ^ 0x55]), at)
