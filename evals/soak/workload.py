"""The clients. Each changes only its own facts, so it always knows what it should find."""

import json
import random
import subprocess
from contextlib import suppress
from pathlib import Path
from typing import Any

import httpx2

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
    label = ""

    def __init__(self, stage: Stage, ledger: Ledger, seed: str) -> None:
        super().__init__(stage, ledger, seed)
        self.server: Client | None = None
        self.is_calling = False
        self._facts: list[Fact] = []

    def step(self) -> None:
        fact = self.chance.choice(self._facts) if self._facts else None
        if self.ledger.is_closed:
            if fact and fact.state in ("kept", "forgotten"):
                self._search(fact)
        elif fact is None or fact.state == "unsure" or self.chance.random() < 0.5:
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
        if reply := self._send(tool, arguments):
            if not reply.is_error:
                self.ledger.work.append(self.label + tool)
                return reply
            self.ledger.refusals.append(reply.text)
        return None

    def _send(self, tool: str, arguments: dict[str, Any]) -> Reply | None:
        try:
            self.server = self.server or self.stage.serve()
            self.is_calling = True
            return self.server.call(tool, arguments)
        except (ServerFailed, OSError, ValueError) as error:
            code = hang_up(self.server) if self.server else None
            self.ledger.require(code == -9, f"A server that nobody killed failed: {error}")
            self.server = None
            return None
        finally:
            self.is_calling = False


class RemoteAgent(Agent):
    """The same work over HTTP, with a token. Like systemd, it starts a door that has died."""

    pause_seconds = 1.0
    label = "http "

    def __init__(self, stage: Stage, ledger: Ledger, seed: str) -> None:
        super().__init__(stage, ledger, seed)
        self.door: subprocess.Popen[bytes] | None = None
        self._url = ""
        made = stage.insist("token", "create", "ci", "--agent", "default", "--role", "agent")
        accept = "application/json, text/event-stream"
        headers = {"Authorization": f"Bearer {made['token']}", "Accept": accept}
        self._http = httpx2.Client(headers=headers, timeout=120, trust_env=False)

    def finish(self) -> None:
        if self.door:
            self.door.terminate()
            self.door.communicate()

    def _send(self, tool: str, arguments: dict[str, Any]) -> Reply | None:
        if self.door is None or self.door.poll() is not None:
            code = self.door.returncode if self.door else -9
            self.ledger.require(code == -9, f"A door that nobody killed ended with {code}")
            self.door = self.stage.start("serve", "--http", "127.0.0.1:0")
            self._url = self.door.stdout.readline().decode().strip()
        call = {"method": "tools/call", "params": {"name": tool, "arguments": arguments}}
        try:
            self.is_calling = True
            response = self._http.post(self._url, json={"jsonrpc": "2.0", "id": 1, **call})
        except httpx2.TransportError:
            return None
        finally:
            self.is_calling = False
        if response.status_code != 200 or not (result := response.json().get("result")):
            return Reply(0, response.text, {}, is_error=True)
        text, structured = result["content"][0]["text"], result.get("structuredContent") or {}
        return Reply(0, text, structured, bool(result.get("isError")))


class Harness(Worker):
    """A Claude Code session: it writes a transcript, and runs hooks."""

    pause_seconds = 1.5

    def step(self) -> None:
        self._printed_by(self.start_hook())
        self.ledger.work.append("hook")

    def start_hook(self) -> subprocess.Popen[bytes]:
        session = f"s{self.chance.randrange(4)}"
        if not self.ledger.is_closed:
            self._type(session, self.ledger.invent(self.chance, "turn"))
        return self._hook(self.chance.choice(EVENTS), session, prompt="Which valve opens?")

    def _type(self, session: str, fact: Fact) -> None:
        self._append(session, "user", fact.word, fact.text)
        fact.state = "kept"

    def _append(self, session: str, role: str, uuid: str, content: object) -> None:
        row = {"type": role, "sessionId": session, "cwd": str(self._cwd), "uuid": uuid}
        self._transcript(session).parent.mkdir(parents=True, exist_ok=True)
        with self._transcript(session).open("a") as file:
            file.write(json.dumps(row | {"message": {"content": content}}) + "\n")

    def _hook(self, event: str, session: str, **sent: object) -> subprocess.Popen[bytes]:
        transcript = str(self._transcript(session))
        payload = {"session_id": session, "transcript_path": transcript, "cwd": str(self._cwd)}
        hook = self.stage.start("hook", event, "--harness", "claude-code")
        with suppress(BrokenPipeError):
            hook.stdin.write(json.dumps(payload | sent).encode())
            hook.stdin.flush()
        return hook

    def _printed_by(self, hook: subprocess.Popen[bytes]) -> bytes:
        output, _ = hook.communicate()
        is_whole = not output.startswith(b"{") or output.rstrip().endswith(b"}")
        self.ledger.require(hook.returncode == 0 and is_whole, f"{hook} printed {output[:80]!r}")
        return output

    def _transcript(self, session: str) -> Path:
        return self.stage.home / ".claude" / "projects" / "home" / f"{session}.jsonl"

    @property
    def _cwd(self) -> Path:
        return self.stage.home


class Corrector(Harness):
    """A session in a repository, whose user lays down rules and whose agent calls tools."""

    pause_seconds = 2.0

    def __init__(self, stage: Stage, ledger: Ledger, seed: str) -> None:
        super().__init__(stage, ledger, seed)
        self._rules: list[Fact] = []
        (self._cwd / ".git").mkdir(parents=True)

    def step(self) -> None:
        if not self._rules or (self.chance.random() < 0.1 and not self.ledger.is_closed):
            self._rules.append(rule := self.ledger.invent(self.chance, "turn"))
            rule.is_rule = True
            use = {"type": "tool_use", "id": "u", "name": "Bash", "input": {"command": rule.word}}
            self._append(rule.word, "assistant", f"call {rule.word}", [use])
            self.ledger.facts.append(Fact(rule.word, "turn", "kept", is_call=True))
            self._type(rule.word, rule)
            self._printed_by(self._hook("session-end", rule.word))
        banned = self.chance.choice(self._rules).word
        command = self.chance.choice([banned, f"grep {banned} notes.md", "make test"])
        call = {"tool_name": "Bash", "tool_input": {"command": command}}
        session = f"t{self.chance.randrange(4)}"
        is_paused = b'"deny"' in self._printed_by(self._hook("pre-tool", session, **call))
        self.ledger.require(command == banned or not is_paused, f"A hook blocked {command}")
        failure = self._hook("post-tool", session, **call, error="Exit code 1\nError: no valve")
        self.ledger.require(b'"deny"' not in self._printed_by(failure), "A failure was blocked")
        self.ledger.work.append("tool call paused" if is_paused else "tool call let through")

    @property
    def _cwd(self) -> Path:
        return self.stage.home / "plant"


class NoteTaker(Worker):
    """Writes and deletes notes in a folder that is a source."""

    pause_seconds = 4.0

    def __init__(self, stage: Stage, ledger: Ledger, seed: str) -> None:
        super().__init__(stage, ledger, seed)
        self._folder, self._notes = stage.home / "notes", list[Fact]()
        self._folder.mkdir()
        self._write()
        stage.insist("source", "add", self._folder, "--global")

    def step(self) -> None:
        if self.ledger.is_closed:
            return
        if len(self._notes) > 1 and self.chance.random() < 0.3:
            note = self._notes.pop(self.chance.randrange(len(self._notes)))
            (self._folder / f"{note.word}.txt").unlink()
            note.state = "replaced"
        else:
            self._write()
        self.ledger.work.append("note")

    def finish(self) -> None:
        self.stage.insist("source", "sync")

    def _write(self) -> None:
        self._notes.append(note := self.ledger.invent(self.chance, "document"))
        (self._folder / f"{note.word}.txt").write_text(note.text)
        note.state = "kept"


class Person(Worker):
    """Someone at the command line, who runs again what did not finish."""

    pause_seconds = 10.0

    def __init__(self, stage: Stage, ledger: Ledger, seed: str) -> None:
        super().__init__(stage, ledger, seed)
        self._unfinished: dict[Path, list[Fact]] = {}

    def step(self) -> None:
        if not self.ledger.is_closed:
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
