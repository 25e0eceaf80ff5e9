"""Each harness's own traps, and its older versions."""

import json

import pytest

from tests.transcripts.samples import Follower, append, execute, sample_of

TIME = "2026-03-01T09:00:00Z"


def claude(kind, content, uuid, **fields):
    row = {"type": kind, "uuid": uuid, "sessionId": "s", "timestamp": TIME, "cwd": "/a"}
    return row | {"message": {"role": kind, "content": content}} | fields


def codex(kind, **payload):
    return {"timestamp": TIME, "type": kind, "payload": payload}


def codex_message(role, text):
    return {"type": "message", "role": role, "content": [{"type": "input_text", "text": text}]}


def caught_up(harness, folder):
    follower = Follower(sample_of(harness).copy_to(folder))
    assert follower.read()
    return follower


def test_claude_code_keeps_words_and_calls_but_not_thoughts_or_notices(tmp_path):
    call = {"type": "tool_use", "name": "Bash", "input": {"command": "pytest -q"}}
    blocks = [{"type": "thinking", "thinking": "hmm"}, {"type": "text", "text": "Running."}, call]
    queued = {"type": "queued_command", "commandMode": "prompt", "prompt": "And lint."}
    path = append(
        tmp_path / "s.jsonl",
        claude("user", "<ide_opened_file>a.py</ide_opened_file>Fix <b>it</b>", "1"),
        claude("assistant", blocks, "2", cwd="/a/deeper"),
        claude("attachment", None, "3", attachment=queued),
        claude("user", [{"type": "text", "text": "[Request interrupted by user]"}], "4"),
        claude("user", "This session is being continued from a previous conversation. So", "5"),
    )
    assert [(t.locator, t.text, t.cwd) for t in Follower(path).read()] == [
        ("1", "Fix <b>it</b>", "/a"),
        ("2", "Running.", "/a"),
        ("2", "Bash: pytest -q", "/a"),
        ("3", "And lint.", "/a"),
    ]


def test_messages_copied_into_a_fork_keep_their_keys(tmp_path):
    original = append(tmp_path / "a.jsonl", claude("user", "yes", "1"))
    copies = (claude("user", "yes", uuid, sessionId="fork") for uuid in "12")
    copied, repeated = Follower(append(tmp_path / "b.jsonl", *copies)).read()
    assert Follower(original).read()[0].key == copied.key != repeated.key


def test_older_codex_events_are_read_once_although_told_twice(tmp_path):
    shell = json.dumps({"command": ["bash", "-lc", "ls"]})
    exchange = [
        codex("response_item", **codex_message("user", "again")),
        codex("event_msg", type="user_message", message="again"),
        codex("response_item", type="function_call", name="shell", arguments=shell),
        codex("response_item", type="function_call_output", output="secret.txt"),
        codex("event_msg", type="agent_message", message="Done."),
        codex("response_item", **codex_message("assistant", "Done.")),
    ]
    context = codex_message("user", "<environment_context>x</environment_context>")
    header = [codex("session_meta", id="s", cwd="/a"), codex("response_item", **context)]
    path = append(tmp_path / "rollout.jsonl", *header, *exchange, *exchange)
    expected = ["person: again", "tool: shell: bash -lc ls", "assistant: Done."]
    assert Follower(path).said() == expected * 2


def test_the_oldest_codex_rollouts_have_no_envelope(tmp_path):
    path = append(
        tmp_path / "rollout.jsonl",
        {"id": "s", "timestamp": TIME, "instructions": None},
        codex_message("user", "<environment_context><cwd>/a</cwd></environment_context>"),
        codex_message("user", "Hello"),
    )
    assert [(t.session_key, t.cwd, t.text) for t in Follower(path).read()] == [("s", "/a", "Hello")]


def test_codex_reads_the_same_without_its_newest_fields(tmp_path):
    sample = sample_of("codex")
    path = sample.copy_to(tmp_path)
    text = path.read_text()
    for field in ("history_mode", "ordinal", "session_id", "content_item_kinds", "completed_at_ms"):
        text = text.replace(f'"{field}"', '"unknown"')
    path.write_text(text.replace("[omitted]<INSTRUCTIONS>", "# AGENTS.md instructions"))
    assert Follower(path).said() == sample.said


def test_codex_commands_and_patches_are_one_line_each(tmp_path):
    follower = caught_up("codex", tmp_path)
    items = [
        {"type": "CommandExecution", "id": "1", "command": ["ls", "-l"], "stdout": "secret.txt"},
        {"type": "FileChange", "id": "2", "changes": {"a.py": {"content": "x = 1"}}},
        {"type": "Reasoning", "id": "3", "summary_text": ["hmm"]},
    ]
    append(follower.path, *(codex("event_msg", type="item_completed", item=i) for i in items))
    assert follower.said() == ["tool: shell: ls -l", "tool: apply_patch: a.py"]


def test_gemini_resumed_without_a_patch_loses_no_prompt(tmp_path):
    follower = caught_up("gemini-cli", tmp_path)
    append(follower.path, {"$set": {"sessionId": "s"}}, {"type": "user", "content": "Back."})
    assert follower.said() == []
    append(follower.path, {"$set": {"lastUpdated": TIME}})
    assert follower.said() == ["person: Back."]


def test_the_last_copy_of_a_gemini_message_wins(tmp_path):
    follower = caught_up("gemini-cli", tmp_path)
    copies = ({"id": "9", "type": "gemini", "content": text} for text in ("Use", "Use tabs."))
    append(follower.path, *copies)
    assert follower.said() == ["assistant: Use tabs."]


def test_a_gemini_subagent_belongs_to_its_parent_session(tmp_path):
    folder = tmp_path / "chats" / "parent"
    folder.mkdir(parents=True)
    header = {"sessionId": "child", "kind": "subagent"}
    [turn] = Follower(append(folder / "c.jsonl", header, {"type": "user", "content": "Go"})).read()
    assert (turn.session_key, turn.thread, turn.typed) == ("parent", "child", False)


def test_older_gemini_sessions_are_one_document(tmp_path):
    messages = [{"id": "1", "type": "user", "content": "Hello"}, {"type": "info", "content": "x"}]
    path = tmp_path / "session-1.json"
    path.write_text(
        json.dumps({"sessionId": "s", "projectHash": "h", "messages": messages}, indent=2)
    )
    assert Follower(path).said() == Follower(path, "gemini-cli").said() == ["person: Hello"]


def test_older_openclaw_sessions_are_pi_files(tmp_path):
    turns = Follower(sample_of("pi").copy_to(tmp_path), "openclaw").read()
    assert [turn.harness for turn in turns] == ["openclaw"] * 3


@pytest.mark.parametrize(("is_owner", "role"), [(True, "person"), (False, "user")])
def test_only_the_owner_of_an_openclaw_is_the_person(tmp_path, is_owner, role):
    follower = caught_up("openclaw", tmp_path)
    message = {"role": "user", "content": "Hi", "__openclaw": {"senderIsOwner": is_owner}}
    event = json.dumps({"type": "message", "id": "9", "message": message})
    insert = "INSERT INTO transcript_events VALUES (?, 9, ?, 1, NULL, 0, NULL)"
    execute(follower.path, insert, sample_of("openclaw").session_key, event)
    assert follower.said() == [f"{role}: Hi"]


def opencode_message(path, name, text, **message):
    session = sample_of("opencode").session_key
    insert = "INSERT INTO message VALUES (?, ?, 1798167100000, 0, ?)"
    execute(path, insert, name, session, json.dumps(message))
    part = json.dumps({"type": "text", "text": text})
    execute(path, "INSERT INTO part VALUES (?, ?, ?, 0, 0, ?)", name, name, session, part)


def test_an_opencode_reply_waits_until_it_is_finished(tmp_path):
    follower = caught_up("opencode", tmp_path)
    opencode_message(follower.path, "a", "Half", role="assistant", time={})
    opencode_message(follower.path, "b", "Queued", role="user")
    assert follower.said() == ["person: Queued"]
    execute(
        follower.path,
        """UPDATE part SET data = '{"type":"text","text":"Half and whole"}' WHERE id = 'a';
        UPDATE message SET data = '{"role":"assistant","time":{"completed":1}}' WHERE id = 'a'""",
    )
    assert follower.said() == ["assistant: Half and whole"]
    assert follower.said() == []


def test_an_opencode_undo_does_not_hide_the_next_message(tmp_path):
    follower = caught_up("opencode", tmp_path)
    execute(follower.path, "DELETE FROM message WHERE rowid = (SELECT max(rowid) FROM message)")
    opencode_message(follower.path, "a", "Instead", role="user")
    assert follower.said()[-1] == "person: Instead"


def test_hermes_compaction_repeats_nothing(tmp_path):
    follower = caught_up("hermes", tmp_path)
    execute(follower.path, "UPDATE messages SET active = 0, compacted = 1")
    insert = "INSERT INTO messages (session_id, role, content, timestamp) VALUES (?, 'user', ?, 9)"
    for content in ("[CONTEXT COMPACTION] tea", "What do I drink?", '\0json:[{"text":"Coffee?"}]'):
        execute(follower.path, insert, sample_of("hermes").session_key, content)
    assert follower.said() == ["person: Coffee?"]
    assert Follower(follower.path).said() == [*sample_of("hermes").said, "person: Coffee?"]


def test_hermes_reads_a_store_without_the_newest_columns_in_pages(tmp_path):
    path = sample_of("hermes").copy_to(tmp_path)
    execute(
        path,
        """ALTER TABLE messages DROP COLUMN compacted; ALTER TABLE sessions DROP COLUMN cwd;
        WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n WHERE i < 1200)
        INSERT INTO messages (session_id, role, content, timestamp) SELECT 's', 'user', i, i FROM n
        """,
    )
    assert Follower(path).said()[3:] == [f"person: {n}" for n in range(1, 1201)]


def test_forgecode_turns_keep_their_keys_when_compaction_rewrites_the_row(tmp_path):
    path = sample_of("forgecode").copy_to(tmp_path)
    follower = Follower(path)
    known = {turn.key for turn in follower.read()}
    said = ("Use the following summary frames: tea", "Thanks.", "And coffee?")
    context = json.dumps({"messages": [{"text": {"role": "User", "content": s}} for s in said]})
    execute(
        path,
        "UPDATE conversations SET context = ?, updated_at = ? WHERE title = 'Tea'",
        context,
        TIME,
    )
    assert [turn.text for turn in follower.read() if turn.key not in known] == ["And coffee?"]
