import json
import re
from datetime import UTC, datetime

import pytest

from signet_sync.tool_calls import describe
from tests.transcripts.samples import Follower, append, sample_of, story


def event(kind, agent=None, **data):
    return {"type": kind, "data": data, "id": json.dumps(data)[-40:], "agentId": agent}


def bash(command, call_id):
    call = {"toolCallId": call_id, "name": "bash", "arguments": {"command": command}}
    return event("assistant.message", toolRequests=[call], messageId=call_id)


def test_copilot_calls_end_as_they_did(tmp_path):
    lines = story(sample_of("copilot-cli").copy_to(tmp_path))
    assert [line.split(" -> ")[1] for line in lines if " -> " in line] == [
        "failed 3",
        "blocked",
        "ok",
    ]
    assert "failure: Error: no module named shop" in lines


def test_copilot_credits_the_person_with_a_refusal_and_not_with_a_subagents_prompt(tmp_path):
    refusal = {"message": "The user rejected this tool call. User feedback: use pnpm"}
    older = {"content": "no such script\n<exited with exit code 1>"}
    path = append(
        tmp_path / "events.jsonl",
        event("session.start", sessionId="s", copilotVersion="1"),
        event("user.message", content="How to deploy", source="skill-deploy"),
        event("user.message", agent="a1", content="Find the lock file"),
        event("user.message", content="add zod"),
        bash("npm i zod", "1"),
        event("tool.execution_complete", toolCallId="1", success=False, error=refusal),
        bash("pnpm tset", "2"),
        event("tool.execution_complete", toolCallId="2", success=True, result=older),
        bash("pnpm test", "3"),
        event("abort"),
    )
    assert story(path) == [
        *("user: Find the lock file", "person: add zod"),
        *("tool: bash: npm i zod -> refused", "person: use pnpm"),
        *("tool: bash: pnpm tset -> failed 1", "failure: no such script"),
        "tool: bash: pnpm test -> interrupted",
    ]


def test_vs_code_takes_a_missing_folder_from_its_window(tmp_path):
    folder = tmp_path / "GitHub.copilot-chat/transcripts"
    folder.mkdir(parents=True)
    (tmp_path / "workspace.json").write_text('{"folder": "file:///home/dev/my%20app"}')
    start = event("session.start", sessionId="s", vscodeVersion="1")
    path = append(folder / "s.jsonl", start, event("user.message", content="hi"))
    assert [turn.cwd for turn in Follower(path).read()] == ["/home/dev/my app"]


def test_cursors_folder_is_found_on_disk_and_a_subagent_is_not_the_person(tmp_path):
    project = tmp_path / "my shop.v2"
    project.mkdir()
    slug = re.sub("[^A-Za-z0-9]+", "-", str(project)).strip("-")
    folder = tmp_path / slug / "agent-transcripts/s1"
    (folder / "subagents").mkdir(parents=True)
    stamp = "<timestamp>Tuesday, Sep 1, 2026, 1:06 PM (UTC-3:30)</timestamp>"
    prompt = {"role": "user", "message": {"content": f"{stamp}<user_query>yes</user_query>"}}

    turns = Follower(append(folder / "s1.jsonl", prompt, prompt)).read()
    turns += Follower(append(folder / "subagents/a.jsonl", prompt)).read()

    assert [turn.typed for turn in turns] == [True, True, False]
    assert len({turn.key for turn in turns}) == 3
    assert {(turn.text, turn.session_key, turn.cwd, turn.time) for turn in turns} == {
        ("yes", "s1", str(project), datetime(2026, 9, 1, 16, 36, tzinfo=UTC))
    }


@pytest.mark.parametrize(
    ("tool", "arguments"),
    [
        ("create", {"path": "a.py"}),
        ("StrReplace", {"path": "a.py"}),
        ("replace_string_in_file", {"filePath": "a.py"}),
        ("multi_replace_string_in_file", {"replacements": [{"filePath": "a.py"}] * 2}),
    ],
)
def test_their_edits_name_their_files(tool, arguments):
    call = describe(tool, arguments)
    assert (call.kind, call.paths) == ("edit", ("a.py",))
