"""Cursor, VS Code and Copilot CLI, played by running every hook that each would find."""

import json
import subprocess
from datetime import UTC, datetime

import pytest

from signet_sync.harnesses.borrowed import is_borrowed
from signet_sync.harnesses.installation import locate
from tests.capture.chats import settled, turns
from tests.harnesses.test_contract import connect, disconnect
from tests.support.hooks import injected
from tests.support.product import eventually
from tests.support.work import Work, start_repository
from tests.transcripts.samples import append

CLAUDE = ".claude/settings.json"
COPILOT = (".copilot/hooks/signet.json", ".copilot/hooks/signet-vscode.json")
# Each event, by every name that the files give it.
START = ("SessionStart", "sessionStart")
PROMPT = ("UserPromptSubmit", "userPromptSubmitted", "beforeSubmitPrompt")
BEFORE, AFTER = ("PreToolUse", "preToolUse"), ("PostToolUse", "postToolUse")
STOP = ("Stop", "agentStop", "stop")
ERROR = "ImportError: libpq.so.5: cannot open shared object file"


class Editor:
    def __init__(self, home, project):
        self.home, self.project = home, project

    def fire(self, names, **fields):
        """What the hooks printed."""
        payload = json.dumps(self.common() | {"hook_event_name": names[0]} | fields)
        tables = [json.loads((self.home / file).read_text())["hooks"] for file in self.files]
        groups = [group for table in tables for name in names for group in table.get(name, [])]
        commands = [hook["command"] for group in groups for hook in group.get("hooks", [group])]
        options = {"shell": True, "text": True, "capture_output": True, "cwd": self.home}
        done = [subprocess.run(each, input=payload, check=True, **options) for each in commands]
        return [each.stdout for each in done if each.stdout]


class Cursor(Editor):
    name, shell, files = "cursor", "Shell", (CLAUDE, ".cursor/hooks.json")
    failure = (("tool_output", json.dumps({"output": f"Oh.\n{ERROR}", "exitCode": 1})),)

    @property
    def transcript(self):
        return self.home / ".cursor/projects/app/agent-transcripts/s1/s1.jsonl"

    def common(self):
        session = {"conversation_id": "s1", "session_id": "s1", "cursor_version": "3.7"}
        places = {"workspace_roots": [str(self.project)], "transcript_path": str(self.transcript)}
        return session | places | {"cwd": ""}

    def rows(self, prompt):
        return [{"role": "user", "message": {"content": f"<user_query>{prompt}</user_query>"}}]


class VsCode(Editor):
    name, shell, files = "vscode", "run_in_terminal", (CLAUDE, *COPILOT)
    failure = (("tool_response", f"{ERROR}\n\nCommand exited with code 1"),)

    @property
    def transcript(self):
        return locate("vscode").transcript_root / "1/GitHub.copilot-chat/transcripts/s1.jsonl"

    def common(self):
        places = {"cwd": str(self.project), "transcript_path": str(self.transcript)}
        return places | {"session_id": "s1", "timestamp": datetime.now(UTC).isoformat()}

    def rows(self, prompt):
        return [
            {"type": "session.start", "data": {"sessionId": "s1", "vscodeVersion": "1.120"}},
            {"type": "user.message", "data": {"content": prompt}},
        ]


@pytest.mark.parametrize("kind", [Cursor, VsCode])
def test_an_editor_gets_everything_once_under_its_own_name(signet, agent, home, kind):
    start_repository(signet.project)
    (signet.workspace.root / "USER.md").write_text("My name is Quillon.\n")
    editor, person = kind(home, signet.project), signet.client(person=True)
    for name in dict.fromkeys(["claude-code", "copilot-cli", editor.name]):
        signet.json("connect", name)
    agent.store("critical: Otters nap at noon")
    person.call("rules_enforce", id=person.call("rules_add", text="Never use npm")["id"])
    work = Work(signet, days_ago=7).user("run the tests").fail("pytest -q", ERROR)
    work.run("uv add 'psycopg[binary]'").run("pytest -q").end()

    [context] = editor.fire(START) + editor.fire(PROMPT, prompt="hello")
    assert "Otters nap" in injected(context)
    # VS Code reads Claude Code's file, and so must not be given identity again.
    assert "Quillon" in (home / ".claude/CLAUDE.md").read_text()
    assert ("Quillon" in context) == (kind is Cursor)

    def call(names, command, **fields):
        return editor.fire(names, tool_name=editor.shell, tool_input={"command": command}, **fields)

    [denial] = call(BEFORE, "npm install zod")
    assert '"deny"' in denial and "Signet blocked this call" in denial
    assert call(BEFORE, "pnpm add zod") == []
    [fix] = call(AFTER, "pytest", **dict(editor.failure))
    assert "psycopg[binary]" in injected(fix)
    given = agent.call("context_injections", session_key="s1")["injections"]
    assert {each["harness"] for each in given} == {editor.name}

    editor.transcript.parent.mkdir(parents=True)
    append(editor.transcript, *editor.rows("Rename the login button."))
    assert editor.fire(STOP) == []
    assert eventually(lambda: [t for t in turns(agent, project="app") if "login" in t["content"]])
    assert sum("login" in turn["content"] for turn in turns(agent)) == 1
    sessions = agent.call("session_list", all_projects=True)["sessions"]
    assert [each["harness"] for each in sessions if each["session_key"] == "s1"] == [editor.name]
    assert "capture_problem" not in json.dumps(settled(agent))


def test_claude_code_is_still_answered_if_it_comes_to_send_a_time():
    timed = {"timestamp": "2026-09-01T10:00:00Z"}
    assert is_borrowed("claude-code", timed)
    assert not is_borrowed("claude-code", timed | {"transcript_path": "/c/projects/app/s.jsonl"})


def test_cursors_server_saves_to_the_project_of_its_window(signet, agent, home):
    folders = {"WORKSPACE_FOLDER_PATHS": f"{signet.project},/elsewhere"}
    server = signet.serve("--harness", "cursor", cwd=home, env=folders)
    server.call("memory_store", content="The staging cluster is called heron.")
    [memory] = agent.call("memory_list", all_projects=True)["memories"]
    assert memory["project"] == signet.project.name


def test_cursors_new_hook_file_has_a_version_that_stays_for_the_users_hooks(home):
    connect(locate("cursor"))
    path = home / ".cursor/hooks.json"
    settings = json.loads(path.read_text())
    settings["hooks"]["stop"].append({"command": "say done"})
    path.write_text(json.dumps(settings))
    disconnect(locate("cursor"))
    assert json.loads(path.read_text()) == {
        "version": 1,
        "hooks": {"stop": [{"command": "say done"}]},
    }


def test_claude_desktop_gets_its_entry_where_macos_keeps_it(signet, agent, home):
    (home / "Library/Application Support").mkdir(parents=True)
    signet.json("connect", "claude-desktop")
    path = home / "Library/Application Support/Claude/claude_desktop_config.json"
    assert json.loads(path.read_text())["mcpServers"]["signet"]["args"][0] == "serve"
    assert "claude-desktop" in signet.run("doctor").stdout
    assert "capture_problem" not in json.dumps(settled(agent))
