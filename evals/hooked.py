"""A made-up Claude Code: it writes the native transcript, and runs the real hooks around it."""

import json
import os
import subprocess
import sys
import tempfile
import uuid
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

import tomlkit

from signet_mcp.embedding.model_files import hub_cache
from signet_mcp.settings import EmbeddingSettings

Json = dict[str, Any]

SIGNET = str(Path(sys.executable).with_name("signet"))
REFUSED = (
    "The user doesn't want to proceed with this tool use. The tool use was rejected (eg. if it was "
    "a file edit, the new_string was NOT written to the file). "
)
WITH_WORDS = "To tell you how to proceed, the user said:\n"
WITHOUT_WORDS = "STOP what you are doing and wait for the user to tell you how to proceed."
INTERRUPTED = "[Request interrupted by user for tool use]"


class Home:
    def __init__(self, root: Path) -> None:
        self.root, self.workspace = root, root / ".agents"

    def run(self, *words: str, cwd: Path | None = None, stdin: str = "") -> str:
        environment = {"HOME": str(self.root), "PATH": os.defpath, "LANG": "C.UTF-8"}
        where = {"cwd": cwd or self.root, "env": environment}
        done = subprocess.run(
            [SIGNET, *words], input=stdin, capture_output=True, text=True, check=True, **where
        )
        return done.stdout

    def repository(self, name: str) -> Path:
        folder = self.root / "code" / name
        (folder / ".git").mkdir(parents=True, exist_ok=True)
        return folder


@contextmanager
def fresh_home(*, with_model: bool) -> Iterator[Home]:
    with tempfile.TemporaryDirectory(prefix="signet-eval-", ignore_cleanup_errors=True) as root:
        home = Home(Path(root).resolve())
        home.workspace.mkdir(mode=0o700)
        model = {"cache_dir": str(hub_cache(EmbeddingSettings()))}
        settings = {"embedding": model if with_model else {"provider": "none"}}
        (home.workspace / "signet.toml").write_text(tomlkit.dumps(settings))
        try:
            home.run("status")
            yield home
        finally:
            home.run("stop")


class Session:
    def __init__(self, home: Home, cwd: Path) -> None:
        self._home, self._cwd, self.key = home, cwd, str(uuid.uuid4())
        self._transcript = home.root / ".claude" / "projects" / "eval" / f"{self.key}.jsonl"
        self._transcript.parent.mkdir(parents=True, exist_ok=True)

    def hook(self, event: str, **sent: object) -> Json:
        usual = {"session_id": self.key, "cwd": str(self._cwd)}
        payload = json.dumps(usual | {"transcript_path": str(self._transcript)} | sent)
        printed = self._home.run("hook", event, "--harness", "claude-code", stdin=payload)
        return dict(json.loads(printed)["hookSpecificOutput"]) if printed else {}

    def start(self) -> str:
        return str(self.hook("session-start", source="startup").get("additionalContext", ""))

    def prompt(self, text: str) -> str:
        given = self.hook("user-prompt-submit", prompt=text).get("additionalContext", "")
        self._write("user", text)
        return str(given)

    def reply(self, text: str) -> None:
        self._write("assistant", [{"type": "text", "text": text}])

    def attempt(self, step: Json) -> Json:
        """What the pre-tool hook says of `{"run": COMMAND}` or `{"edit": PATH}`."""
        name, arguments = self._tool(step)
        return self.hook("pre-tool", tool_name=name, tool_input=arguments)

    def act(self, step: Json) -> None:
        """The step may have `fails`, `refused` or `interrupted`."""
        (name, arguments), use = self._tool(step), f"toolu_{uuid.uuid4().hex}"
        self._write(
            "assistant", [{"type": "tool_use", "id": use, "name": name, "input": arguments}]
        )
        error = step.get("fails") and f"Exit code 1\n{step['fails']}"
        if "refused" in step or step.get("interrupted"):
            said = step.get("refused")
            error = REFUSED + (WITH_WORDS + said if said else WITHOUT_WORDS)
        result = {"type": "tool_result", "tool_use_id": use, "content": error or "ok"}
        self._write("user", [result | {"is_error": bool(error)}])
        if step.get("interrupted"):
            self._write("user", [{"type": "text", "text": INTERRUPTED}])

    def play(self, steps: list[Json]) -> None:
        self.start()
        for step in steps:
            if "user" in step:
                self.prompt(step["user"])
            elif "assistant" in step:
                self.reply(step["assistant"])
            else:
                self.act(step)
        self.hook("session-end")

    def _tool(self, step: Json) -> tuple[str, Json]:
        if "run" in step:
            return "Bash", {"command": step["run"]}
        return "Edit", {"file_path": str(self._cwd / step["edit"])}

    def _write(self, role: str, content: object) -> None:
        row = {
            "type": role,
            "sessionId": self.key,
            "uuid": str(uuid.uuid4()),
            "cwd": str(self._cwd),
        }
        row["timestamp"] = datetime.now(UTC).isoformat()
        with self._transcript.open("a") as file:
            file.write(json.dumps(row | {"message": {"role": role, "content": content}}) + "\n")
