"""The sample transcripts, what each should yield, and ways to write and read more."""

import json
import shutil
import sqlite3
from contextlib import closing
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from pathlib import Path

from signet_sync.transcripts import Result, read_transcript
from signet_sync.transcripts.turns import turns_among

FIXTURES = Path(__file__).parent.parent / "fixtures" / "transcripts"


@dataclass(frozen=True)
class Sample:
    harness: str
    file: str
    session_key: str
    said: list[str]
    """Each turn as "role: text". The role "person" is a user's turn that was typed."""
    cwd: str = "/home/dev/proj"

    def __str__(self):
        return f"{self.harness}/{self.file}"

    def copy_to(self, folder):
        shutil.copytree(FIXTURES / self.harness, folder / self.harness, dirs_exist_ok=True)
        path = folder / self.harness / self.file
        if path.suffix != ".sql":
            return path
        execute(path.with_suffix(".db"), path.read_text())
        return path.with_suffix(".db")


def tea(tool):
    return ["person: What do I drink?", f"tool: {tool}", "assistant: You like green tea."]


def tabs(*tools):
    calls = [f"tool: {tool}" for tool in tools]
    return ["person: Which indentation do I prefer?", *calls, "assistant: You prefer tabs."]


THANKS, NOTED, HELLO = "person: Thanks. Remember that.", "assistant: Noted.", "assistant: Hello."
UNDERSTOOD = "assistant: Understood, and duly noted."
CARRY_ON = ["person: Carry on.", NOTED]
LONG_PROMPT = "person: I drink green tea every morning. I drink green tea e"

SAMPLES = [
    Sample(
        "claude-code",
        "session.jsonl",
        "cb726a3d-b8ed-4e37-a42b-0c8bad325866",
        [
            *tabs("ToolSearch", "mcp__signet__recall", "mcp__signet__remember"),
            *(THANKS, NOTED, *CARRY_ON),
        ],
    ),
    Sample(
        "claude-code",
        "subagent.jsonl",
        "0f9e8f16-a31b-4964-887a-c88a801d8af5",
        ["user: Look for a style guide.", NOTED],
    ),
    Sample(
        "codex",
        "session.jsonl",
        "01a2ab1a-1342-71d3-997c-f2d35d9aec21",
        [*tabs("signet.recall", "signet.remember"), THANKS, "assistant: Done.", *CARRY_ON],
    ),
    Sample("codex", "subagent.jsonl", "01a2ab1a-3a70-7b02-b308-c5387b46e8a7", [NOTED]),
    Sample(
        "gemini-cli",
        "chats/session.jsonl",
        "738ea0b3-d319-42e4-a71b-4d5627fad400",
        [*tabs("mcp_signet_recall", "mcp_signet_remember"), THANKS, NOTED],
    ),
    Sample(
        "gemini-cli",
        "chats/compressed.jsonl",
        "b53deebc-2797-4a5f-94be-e405568fcfe6",
        ["person: hello", HELLO, "person: second", HELLO, "person: third", HELLO, "person: fourth"],
    ),
    Sample(
        "kimi-code",
        "agents/main/wire.jsonl",
        "session_db304bf9-e857-44a0-9aec-2929cf4f4875",
        tea("mcp__signet__recall"),
    ),
    Sample(
        "pi", "session.jsonl", "01a2ab11-9021-7308-8232-3b0acf762397", tea("mcp__signet__recall")
    ),
    Sample(
        "oh-my-pi",
        "session.jsonl",
        "01a2ab16-a7c8-702c-90db-c0f2693d065d",
        tea("mcp__signet_recall"),
    ),
    Sample("hermes", "state.sql", "20261225_024256_a0eb96", tea("mcp__signet__recall")),
    Sample(
        "openclaw",
        "agent.sql",
        "18e19529-00f3-48d9-9718-eebee43016f2",
        [*tea("signet__recall"), LONG_PROMPT],
        cwd="/home/dev/.openclaw/workspace",
    ),
    Sample(
        "opencode",
        "opencode.sql",
        "ses_d54e51e76ffe2BJ8llx25NOIS3",
        [
            *tabs("signet_recall"),
            *("person: Delegate a search.", "tool: task: look", "user: Look for a style guide."),
            *(NOTED, "assistant: No style guide found.", NOTED),
        ],
    ),
    Sample(
        "forgecode", "forge.sql", "c0ffee00-1", [*tea("mcp_signet_tool_recall"), "person: Thanks."]
    ),
    Sample(
        "copilot-cli",
        "events.jsonl",
        "7ba6c518-17c1-4867-a823-a9468845a464",
        [
            *("person: Run the tests.", "tool: bash: echo 'Error: no module named shop'; exit 3"),
            *("tool: Error: no module named shop", UNDERSTOOD),
            *("person: Carry on.", "tool: bash: echo forbidden", UNDERSTOOD),
            *("person: Write a note.", "tool: create: /home/dev/proj/a.txt", UNDERSTOOD),
        ],
    ),
    Sample("vscode", "chat.jsonl", "chat", tea("run_in_terminal: cat tea.txt")),
    Sample("cursor", "chat.jsonl", "chat", tea("user-signet_memory_search"), cwd=""),
    Sample(
        "import",
        "sessions.jsonl",
        "s1",
        ["person: What do I drink?", "assistant: You like green tea.", "person: Thanks."],
        cwd="",
    ),
]
LINE_SAMPLES = [sample for sample in SAMPLES if sample.file.endswith(".jsonl")]
DATABASE_SAMPLES = [sample for sample in SAMPLES if sample.file.endswith(".sql")]


def sample_of(harness):
    return next(sample for sample in SAMPLES if sample.harness == harness)


class Follower:
    """Reads a transcript as capture does: on from a cursor that has been through JSON."""

    def __init__(self, path, harness=None):
        self.path, self.harness = path, harness
        self.cursor, self.problems = None, []

    def read(self):
        turns = []
        for batch in read_transcript(self.path, self.harness, self.cursor):
            turns += batch.turns
            self.problems += batch.problems
            self.cursor = json.loads(json.dumps(batch.cursor))
        return turns

    def said(self):
        return said(self.read())


def said(turns):
    return [f"{'person' if turn.typed else turn.role}: {turn.text}" for turn in turns]


def append(path, *rows):
    with path.open("a") as file:
        file.writelines(json.dumps(row) + "\n" for row in rows)
    return path


def execute(path, script, *parameters):
    with closing(sqlite3.connect(path)) as database, database:
        database.execute(script, parameters) if parameters else database.executescript(script)


class ClaudeChat:
    """Writes a Claude Code transcript, a second a row."""

    def __init__(self, path, cwd="/home/sam/shop", **fields):
        self.path, self.rows = path, 0
        self.fields = {"sessionId": path.stem, "cwd": str(cwd)} | fields

    def row(self, kind, **fields):
        self.rows += 1
        time = datetime(2026, 9, 1, tzinfo=UTC) + timedelta(seconds=self.rows)
        own = {"type": kind, "uuid": f"{self.path.stem}-{self.rows}", "timestamp": time.isoformat()}
        append(self.path, own | self.fields | fields)
        return self

    def user(self, content, **fields):
        return self.row("user", message={"role": "user", "content": content}, **fields)

    def reply(self, text):
        return self.row("assistant", message={"content": [{"type": "text", "text": text}]})

    def call(self, name, call_id="t1", **arguments):
        block = {"type": "tool_use", "id": call_id, "name": name, "input": arguments}
        return self.row("assistant", message={"content": [block]})

    def result(self, content, call_id="t1", is_error=False, **fields):
        block = {"type": "tool_result", "tool_use_id": call_id, "content": content}
        return self.user([block | {"is_error": is_error}], **fields)

    def run(self, command, output="", is_error=False):
        return self.call("Bash", command=command).result(output, is_error=is_error)


REFUSAL = (
    "The user doesn't want to proceed with this tool use. The tool use was rejected. "
    "To tell you how to proceed, the user said:\n"
)


def story(path, harness=None):
    """Like `said`, with how each call ended and with failures marked."""
    items = [item for batch in read_transcript(path, harness) for item in batch.items]
    results = {item.call: item for item in items if isinstance(item, Result)}
    lines = []
    for turn in turns_among(items):
        [line] = [f"failure: {turn.text.strip()}"] if turn.is_failure else said([turn])
        if (result := results.get(turn.key)) and result.outcome != "unknown":
            line += f" -> {result.outcome}" + (f" {result.exit_code}" if result.exit_code else "")
        lines.append(line)
    return lines
