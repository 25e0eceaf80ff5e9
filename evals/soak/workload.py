"""The clients. Each changes only its own facts, so it always knows what it should find."""

import json
import random
import subprocess
from contextlib import suppress
from pathlib import Path
from typing import Any

from evals.soak.ledger import Fact, Ledger
from evals.soak.stage import Stage
from evals.speed.stdio import Client, Reply, ServerFailed

EVENTS = ("session-start", "user-prompt-submit", "pre-compaction", "checkpoint", "session-end")
TURNS_IN_AN_IMPORT = 20


class Worker:
    pause_seconds: float

    def __init__(self, stage: Stage, ledger: Ledger, seed: str) -> None:
        self.stage, self.ledger, self.chance = stage, ledger, random.Random(seed)

    def step(self) -> None:
        raise NotImplementedError

    def finish(self) -> None:
        """Once the faults are over."""


class Agent(Worker):
    """An MCP server's user. Like a harness, it starts another server if its own has died."""

    pause_seconds = 2.0

    def __init__(self, stage: Stage, ledger: Ledger, seed: str) -> None:
        super().__init__(stage, ledger, seed)
        self.server: Client | None = None
        self.is_calling = False
        self._facts: list[Fact] = []

    def step(self) -> None:
        fact = self.chance.choice(self._facts) if self._facts else None
        if fact is None or fact.state == "unsure" or self.chance.random() < 0.5:
            self._store()
        elif fact.state == "kept":
            self.chance.choice([self._search, self._correct, self._forget])(fact)
        elif fact.state == "forgotten":
            self.chance.choice([self._search, self._say_again])(fact)

    def finish(self) -> None:
        if self.server:
            hang_up(self.server)

    def _store(self) -> None:
        self._facts.append(fact := self.ledger.invent(self.chance, "memory"))
        fact.has_claim = self.chance.random() < 0.3
        claim = {"entity": fact.word, "aspect": "schedule", "claim": "opens", "value": "at dawn"}
        extra = {"structured": [claim]} if fact.has_claim else {}
        if reply := self._call("memory_store", content=fact.text, **extra):
            fact.state, fact.id = "kept", reply.structured["id"]
            # A retry that was applied again would be told that it is a duplicate.
            self.ledger.require(reply.structured["status"] == "stored", f"Doubled: {fact}")

    def _correct(self, old: Fact) -> None:
        self._facts.append(new := self.ledger.invent(self.chance, "memory"))
        old.state = "unsure"
        if reply := self._call("memory_modify", id=old.id, content=new.text, reason="renamed"):
            old.state, new.state, new.id = "replaced", "kept", reply.structured["id"]

    def _forget(self, fact: Fact) -> None:
        fact.state = "unsure"
        if self._call("memory_forget", ids=[fact.id], reason="removed"):
            fact.state = "forgotten"

    def _say_again(self, fact: Fact) -> None:
        self.ledger.require(not self._call("memory_store", content=fact.text), f"Back: {fact}")

    def _search(self, fact: Fact) -> None:
        if reply := self._call("memory_search", query=fact.word):
            is_found = any(fact.text in hit["content"] for hit in reply.structured["hits"])
            self.ledger.require(is_found == (fact.state == "kept"), f"Found {is_found}: {fact}")

    def _call(self, tool: str, **arguments: Any) -> Reply | None:
        try:
            self.server = self.server or self.stage.serve()
            self.is_calling = True
            reply = self.server.call(tool, arguments)
        except (ServerFailed, OSError, ValueError) as error:
            code = hang_up(self.server) if self.server else None
            self.ledger.require(code == -9, f"A server that nobody killed failed: {error}")
            self.server = None
            return None
        finally:
            self.is_calling = False
        if reply.is_error:
            self.ledger.refusals.append(reply.text)
            return None
        self.ledger.work.append(tool)
        return reply


class Harness(Worker):
    """A Claude Code session: it writes a transcript, and runs hooks."""

    pause_seconds = 1.5

    def step(self) -> None:
        hook = self.start_hook()
        output, _ = hook.communicate()
        is_whole = not output.startswith(b"{") or output.rstrip().endswith(b"}")
        self.ledger.require(hook.returncode == 0 and is_whole, f"{hook} printed {output[:80]!r}")
        self.ledger.work.append("hook")

    def start_hook(self) -> subprocess.Popen[bytes]:
        fact, session = self.ledger.invent(self.chance, "turn"), f"s{self.chance.randrange(4)}"
        transcript = self.stage.home / ".claude" / "projects" / "home" / f"{session}.jsonl"
        transcript.parent.mkdir(parents=True, exist_ok=True)
        cwd = str(self.stage.home)
        turn = {"type": "user", "sessionId": session, "cwd": cwd, "uuid": fact.word}
        with transcript.open("a") as file:
            file.write(json.dumps(turn | {"message": {"content": fact.text}}) + "\n")
        fact.state = "kept"
        payload = {"session_id": session, "transcript_path": str(transcript), "cwd": cwd}
        hook = self.stage.start("hook", self.chance.choice(EVENTS), "--harness", "claude-code")
        with suppress(BrokenPipeError):
            hook.stdin.write(json.dumps(payload | {"prompt": "Which valve opens?"}).encode())
            hook.stdin.flush()
        return hook


class Person(Worker):
    """Someone at the command line, who runs again what did not finish."""

    pause_seconds = 10.0

    def __init__(self, stage: Stage, ledger: Ledger, seed: str) -> None:
        super().__init__(stage, ledger, seed)
        self._unfinished: dict[Path, list[Fact]] = {}

    def step(self) -> None:
        path = next(iter(self._unfinished), None) or self.write_history()
        if self.stage.attempt("import", "transcripts", path):
            self._imported(path)
        if self.stage.attempt(command := self.chance.choice(["dream", "sync"])):
            self.ledger.work.append(command)

    def finish(self) -> None:
        for path in list(self._unfinished):
            self.stage.insist("import", "transcripts", path)
            self._imported(path)

    def write_history(self) -> Path:
        facts = [self.ledger.invent(self.chance, "turn") for _ in range(TURNS_IN_AN_IMPORT)]
        messages = [{"role": "user", "content": fact.text} for fact in facts]
        path = self.stage.home / f"{facts[0].word}.jsonl"
        path.write_text(json.dumps({"session_key": path.stem, "messages": messages}) + "\n")
        self._unfinished[path] = facts
        return path

    def _imported(self, path: Path) -> None:
        for fact in self._unfinished.pop(path):
            fact.state = "kept"
        self.ledger.work.append("import")


def hang_up(server: Client) -> int:
    with suppress(BrokenPipeError):
        server.process.stdin.close()
    return server.process.wait(timeout=60)
