"""A real repository, and Claude Code sessions that work in it with the hooks around them."""

import itertools
import json
import subprocess
import time
from datetime import UTC, datetime, timedelta

from tests.capture.chats import settled
from tests.support import hooks
from tests.transcripts.samples import ClaudeChat

_NUMBERS = itertools.count(1)


def git(folder, *words):
    who = ("-c", "user.name=Sam", "-c", "user.email=sam@example.org")
    done = subprocess.run(["git", *who, *words], cwd=folder, check=True, capture_output=True)
    return done.stdout.decode().strip()


def commit(folder, message, **files):
    """Each file is given as `name=(path, text)`."""
    for path, text in files.values():
        (folder / path).parent.mkdir(parents=True, exist_ok=True)
        (folder / path).write_text(text)
    git(folder, "add", "-A")
    git(folder, "commit", "-m", message)
    return git(folder, "rev-parse", "--short", "HEAD")


def start_repository(folder):
    git(folder, "init", "-b", "main")
    commit(folder, "Start", readme=("README.md", "An app.\n"))


class Work(ClaudeChat):
    def __init__(self, signet, cwd=None, days_ago=0):
        self.key, self.cwd = f"session-{next(_NUMBERS):04}-key", cwd or signet.project
        path = signet.workspace.root.parent / ".claude/projects/app" / f"{self.key}.jsonl"
        path.parent.mkdir(parents=True, exist_ok=True)
        super().__init__(path, self.cwd, gitBranch=git(self.cwd, "branch", "--show-current"))
        self._signet, self._ago = signet, timedelta(days=days_ago)
        self.hooks = hooks.Session(signet, self.key, cwd=self.cwd)

    def row(self, kind, **fields):
        return super().row(kind, timestamp=(datetime.now(UTC) - self._ago).isoformat(), **fields)

    def tool(self, name, output="", is_error=False, **arguments):
        call_id = f"t{self.rows}"
        return self.call(name, call_id, **arguments).result(output, call_id, is_error)

    def run(self, command, output="", is_error=False):
        return self.tool("Bash", output, is_error, command=command)

    def fail(self, command, output):
        return self.run(command, f"Exit code 1\n{output}", is_error=True)

    def edit(self, path):
        return self.tool("Edit", file_path=str(self.cwd / path))

    def todos(self, done=(), left=()):
        todos = [{"content": each, "status": "completed"} for each in done]
        todos += [{"content": each, "status": "pending"} for each in left]
        return self.tool("TodoWrite", todos=todos)

    def end(self, event="session-end"):
        self.hooks.hook(event, transcript=str(self.path))
        settled(self._signet.client())
        return self


def after_command(signet, command, result, key=None, harness="claude-code"):
    """What the post-tool hook, as a process, gives the model."""
    payload = {
        "session_id": key or f"later-{time.time_ns()}",
        "cwd": str(signet.project),
        "tool_name": "Bash",
        "tool_input": {"command": command},
        "error" if harness == "claude-code" else "tool_response": result,
    }
    done = signet.run("hook", "post-tool", "--harness", harness, stdin=json.dumps(payload))
    assert (done.returncode, done.stderr) == (0, "")
    return hooks.injected(done.stdout)
