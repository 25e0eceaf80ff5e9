"""One seeded run: every fault at random, then a spell in which one leader lives and is measured."""

import random
import re
import threading
import time
from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import psutil

from evals.soak.audit import audit
from evals.soak.faults import TO_ANYTHING, TO_CLIENTS, Faults
from evals.soak.ledger import Ledger
from evals.soak.stage import Stage, Stuck
from evals.soak.workload import Agent, Corrector, Harness, NoteTaker, Person, RemoteAgent, Worker

SERVERS = 8
SAMPLES = 10


class Storm:
    def __init__(self, stage: Stage, seed: int) -> None:
        self._stage, self._ledger, self._chance = stage, Ledger(), random.Random(seed)
        stage.set_up()
        self._inspector = stage.serve()  # Never killed: it sees every leader and every upgrade.
        agents = [Agent(stage, self._ledger, f"{seed} agent {n}") for n in range(SERVERS)]
        agents.append(RemoteAgent(stage, self._ledger, f"{seed} remote agent"))
        kinds = (Harness, Corrector, NoteTaker, Person)
        others = [kind(stage, self._ledger, f"{seed} {kind}") for kind in kinds]
        self._workers: list[Worker] = [*agents, *others]
        self._faults = Faults(stage, self._ledger, f"{seed} faults", agents, self._inspector)
        self._usage: dict[str, list[dict[str, int]]] = {"server": [], "leader": []}

    def run(self, kills: int, seconds: float, calm_seconds: float) -> dict[str, Any]:
        started = time.monotonic()
        try:
            with self._working():
                self._strike_anything(kills, seconds)
                self._spare_the_leader(calm_seconds)
            for worker in (*self._workers, self._faults.person):
                worker.finish()
            audit(self._stage, self._ledger, self._inspector)
        except (Stuck, psutil.NoSuchProcess) as error:
            self._ledger.violations.append(str(error))
        return self._report(time.monotonic() - started)

    def _strike_anything(self, kills: int, seconds: float) -> None:
        started = time.monotonic()

        def progress() -> float:
            return max(self._faults.leader_kills / kills, (time.monotonic() - started) / seconds)

        for name in self._chance.sample(list(TO_ANYTHING), len(TO_ANYTHING)):
            self._inject(name)
        while (done := progress()) < 1:
            self._inject(*self._chance.choices(*zip(*TO_ANYTHING.items(), strict=True)))
            self._sample("server", self._inspector.process.pid, done)

    def _spare_the_leader(self, seconds: float) -> None:
        """So that a leak in it has time to show. Its clients only read, and are still killed."""
        self._ledger.is_closed = True
        self._stage.control.clock_shift = 0
        leader, started = self._stage.insist("status")["leader"]["pid"], time.monotonic()
        while (elapsed := time.monotonic() - started) < seconds:
            self._inject(*self._chance.choices(*zip(*TO_CLIENTS.items(), strict=True)))
            self._sample("leader", leader, elapsed / seconds)

    def _inject(self, name: str) -> None:
        self._faults.inject(name)
        kills, violations = self._faults.leader_kills, len(self._ledger.violations)
        print(
            f"{time.strftime('%T')} {name}: {kills} leader kills, {violations} violations",
            flush=True,
        )

    def _sample(self, name: str, pid: int, progress: float) -> None:
        if len(self._usage[name]) <= progress * SAMPLES:
            process = psutil.Process(pid)
            sample = {"rss_mib": process.memory_info().rss >> 20, "descriptors": process.num_fds()}
            self._usage[name].append({"kills": self._faults.kills.total(), **sample})

    @contextmanager
    def _working(self) -> Iterator[None]:
        over = threading.Event()
        threads = [threading.Thread(target=self._work, args=[w, over]) for w in self._workers]
        for thread in threads:
            thread.start()
        try:
            yield
        finally:
            over.set()
            for thread in threads:
                thread.join()

    def _work(self, worker: Worker, over: threading.Event) -> None:
        try:
            while not over.is_set():
                worker.step()
                over.wait(worker.chance.uniform(0, 2 * worker.pause_seconds))
        except Exception as error:
            self._ledger.violations.append(f"{type(worker).__name__} gave up: {error!r}")

    def _report(self, seconds: float) -> dict[str, Any]:
        ledger, root = self._ledger, str(self._stage.workspace.root)
        return {
            "violations": ledger.violations,
            "seconds": round(seconds),
            "kills": {"all": self._faults.kills.total(), **self._faults.kills},
            "faults": dict(self._faults.injected),
            "acknowledged": dict(Counter(ledger.work)),
            "refused": dict(
                Counter(
                    re.sub(r"m_\w+", "ID", text.replace(root, ""))[:120] for text in ledger.refusals
                )
            ),
            "facts": dict(Counter(f"{fact.kind} {fact.state}" for fact in ledger.facts)),
            "usage": self._usage,
        }
