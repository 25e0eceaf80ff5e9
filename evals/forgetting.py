"""Forget and recover long sessions while prompt hooks run. docs/speed.md has the method."""

import argparse
import json
import os
import sys
import tempfile
import time
from pathlib import Path

from evals.speed.sandbox import Sandbox
from signet_mcp.transport.client import LeaderClient
from signet_mcp.transport.stop import stop_leader
from signet_mcp.workspace import Workspace

FACT = "The billing service is deployed with the kestrel pipeline"
PROMPT = "How is the billing service deployed with the kestrel pipeline?"
SMALL_FORGETS = 10


class Machine:
    def __init__(self, home: Path) -> None:
        self.home = home
        self.sandbox = Sandbox(home, Path(sys.executable).parent, {})
        self.client = LeaderClient(Workspace(home / ".agents"), "default", cwd=str(home))
        self.run("config", "set", "embedding.provider", "none")
        self.run("config", "set", "dreaming.background", "false")
        self.run("remember", FACT, "--global")  # The leader starts in the sandbox's home.
        self._hooks = 0

    def run(self, *words: str, stdin: bytes = b"") -> str:
        process = self.sandbox.spawn("signet", *words)
        output, _ = process.communicate(stdin)
        if process.returncode:
            raise RuntimeError(f"signet {words[0]} failed: {self.sandbox.log.read_text()}")
        return output.decode()

    def import_session(self, turns: int) -> None:
        messages = [
            {
                "role": ("user", "assistant")[n % 2],
                "content": f"In step {n} we moved queue {n * 7919} to host {n * 104729}. "
                "The workers were restarted afterwards, and their logs showed nothing unusual.",
            }
            for n in range(turns)
        ]
        path = self.home / "session.jsonl"
        path.write_text(json.dumps({"session_key": "long", "messages": messages}))
        self.run("import", "transcripts", str(path))

    def settled_cpu(self) -> float:
        """The leader's, once its background work has ended: no other process is left by then."""
        self.sandbox.settle(0.5)
        return self.sandbox.cpu_seconds()

    def cpu_of(self, command: str) -> float:
        before = self.settled_cpu()
        self.run(command, "--session", "long")
        return round(self.settled_cpu() - before, 2)

    def small_forget_ms(self, label: str) -> int:
        """A save, its forgetting and a search, with the background work that follows each round."""
        before = self.settled_cpu()
        for n in range(SMALL_FORGETS):
            text = f"The {label} note number {n} is about to be forgotten"
            saved = self.client.call("memory_store", {"content": text}).result["id"]
            self.client.call("memory_forget", {"ids": [saved], "reason": "benchmark"})
            self.client.call("memory_search", {"query": "billing"})
            time.sleep(0.2)
        return round((self.settled_cpu() - before) * 1000 / SMALL_FORGETS)

    def answered_during(self, command: str) -> dict[str, int]:
        """Hooks and searches, one after another, that start while the command runs."""
        counts = {"tries": 0, "hooks": 0, "searches": 0}
        running = self.sandbox.spawn("signet", command, "--session", "long")
        while running.poll() is None:
            counts["tries"] += 1
            counts["hooks"] += "kestrel" in self._hook()
            hits = self.client.call("memory_search", {"query": "kestrel"}).result["hits"]
            counts["searches"] += bool(hits)
            time.sleep(0.1)
        running.communicate()
        return counts

    def _hook(self) -> str:
        self._hooks += 1  # A session is given a memory only once.
        payload = {"session_id": f"s{self._hooks}", "cwd": str(self.home), "prompt": PROMPT}
        words = ("hook", "user-prompt-submit", "--harness", "claude-code")
        return self.run(*words, stdin=json.dumps(payload).encode())


def measure(turns: int, home: Path) -> dict:
    machine = Machine(home)
    try:
        machine.import_session(turns)
        return {
            "turns": turns,
            "small_forget_before_ms": machine.small_forget_ms("early"),
            "forget_cpu_s": machine.cpu_of("forget"),
            "small_forget_after_ms": machine.small_forget_ms("late"),
            "recover_cpu_s": machine.cpu_of("recover"),
            "during_forget": machine.answered_during("forget"),
            "during_recover": machine.answered_during("recover"),
        }
    finally:
        stop_leader(machine.client.workspace)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--turns", type=int, nargs="+", default=[1_000, 10_000])
    for turns in parser.parse_args().turns:
        with tempfile.TemporaryDirectory() as folder:
            figures = measure(turns, Path(folder) / "home")
            print(json.dumps(figures | {"load": os.getloadavg()[0]}), flush=True)


if __name__ == "__main__":
    main()
