import os
from contextlib import closing
from datetime import UTC, datetime

import pytest

from signet_mcp.errors import SignetError
from signet_mcp.features.capture.sessions import mark_bypassed
from signet_store.store import Store
from signet_sync.harnesses.installation import locate
from tests.capture.chats import import_files, said, say, settled, stored_actions, turns
from tests.support.hooks import Session
from tests.support.product import eventually
from tests.transcripts.samples import ClaudeChat, append, execute, sample_of


def connect(signet, harness):
    installation, now = locate(harness), datetime.now(UTC).isoformat()
    signet.configure(f"harnesses.{harness}", installation.recorded() | {"connected_at": now})
    return installation.transcript_root


def announce(signet, path, event="checkpoint", **caller):
    Session(signet, path.stem, **caller).hook(event, transcript=str(path))


def hand_over(signet, path):
    announce(signet, path)
    return settled(signet.client())


def test_a_session_is_captured_once_through_partial_lines_rewrites_and_imports(signet, agent, home):
    path = say(home / "s.jsonl", signet.project, "one", "two")
    whole = path.read_text()
    path.write_text(whole[:-20])
    status = hand_over(signet, path)
    assert said(agent) == ["one"] and list(status["last_capture"]) == ["claude-code"]
    path.write_text(whole)
    hand_over(signet, path)
    path.write_text("")
    recalled = "<signet-memory>one, two</signet-memory>"
    status = hand_over(signet, say(path, signet.project, "two", recalled, "three"))
    assert said(agent, project="app") == ["one", "three", "two"]
    assert "capture_problem" not in status["degraded"]
    assert import_files(agent, path)["turns"] == 0


def test_the_watcher_and_a_new_leader_catch_what_no_hook_did_but_not_history(signet, agent, home):
    folder = locate("claude-code").transcript_root / "app"
    os.utime(say(folder / "old.jsonl", signet.project, "before connecting"), (0, 0))
    settled(agent)
    connect(signet, "claude-code")
    settled(agent)
    say(folder / "new.jsonl", signet.project, "watched")
    say(folder / "new" / "subagents" / "a.jsonl", signet.project, "delegated", session="new")
    eventually(lambda: said(agent) == ["delegated", "watched"])
    signet.stop()
    say(folder / "new.jsonl", signet.project, "while no leader ran")
    settled(agent)
    assert said(agent) == ["delegated", "watched", "while no leader ran"]


def test_a_database_gives_what_is_new_and_an_old_session_only_once_it_is_resumed(signet, agent):
    sample, root = sample_of("hermes"), locate("hermes").transcript_root
    root.mkdir()
    path = sample.copy_to(root).rename(root / "state.db")
    execute(path, "PRAGMA journal_mode = WAL; UPDATE messages SET timestamp = id")
    connect(signet, "hermes")
    settled(agent)
    insert = "INSERT INTO messages (session_id, role, content, timestamp) VALUES (?, 'user', ?, ?)"
    execute(path, insert, "new", "Good morning.", datetime.now(UTC).timestamp())
    assert eventually(lambda: said(agent)) == ["Good morning."]
    Session(signet, sample.session_key, "hermes").hook("checkpoint")
    settled(agent)
    assert len(said(agent)) == 1 + len(sample.said)


def test_a_bypassed_session_and_an_excluded_project_stay_out(signet, agent, home):
    secret = home / "clients"
    assert signet.json("project", "exclude", secret)["projects"][0]["excluded"]
    with pytest.raises(SignetError, match="no project 'cleints'"):
        agent.call("project_exclude", project="cleints")
    mark_bypassed(signet.workspace, "claude-code", "bypassed")
    folder = connect(signet, "claude-code") / "all"
    say(folder / "bypassed.jsonl", signet.project, "bypassed")
    excluded = say(folder / "excluded.jsonl", secret / "acme", "excluded")
    say(folder / "ordinary.jsonl", signet.project, "ordinary")
    eventually(lambda: said(agent))
    hand_over(signet, excluded)
    assert import_files(agent, folder)["excluded"] == 2
    assert said(agent) == ["ordinary"]
    agent.call("project_exclude", project=str(secret), excluded=False)
    hand_over(signet, say(excluded, secret / "acme", "included"))
    assert said(agent) == ["included", "ordinary"]


def test_a_session_belongs_to_the_agent_whose_hook_named_it(signet, agent):
    reviewer, path = signet.client("reviewer"), connect(signet, "claude-code") / "app" / "s.jsonl"
    announce(signet, path, "session-start", agent="reviewer")
    settled(reviewer)
    say(path, signet.project, "Looks fine.")
    [turn] = eventually(lambda: turns(reviewer))
    assert reviewer.call("memory_get", id=turn["id"])["agent"] == "reviewer"
    assert import_files(agent, path)["turns"] == 0


def test_a_transcript_that_yields_nothing_shows_in_status_until_one_does(signet, agent, home):
    status = hand_over(signet, append(home / "odd.jsonl", {"type": "from-the-future"}))
    assert "odd.jsonl holds no conversation" in status["advice"]["capture_problem"]
    status = hand_over(signet, say(home / "s.jsonl", signet.project, "Hello"))
    assert "capture_problem" not in status["degraded"]


def test_capture_waits_while_memory_is_frozen(signet, agent, home):
    signet.configure("frozen", True)
    path = say(home / "s.jsonl", signet.project, "Hello")
    announce(signet, path)
    with pytest.raises(SignetError, match="frozen"):
        import_files(agent, path)
    assert (agent.call("status")["pending"]["capture"], said(agent)) == (1, [])
    signet.configure("frozen", False)
    settled(agent)
    assert said(agent) == ["Hello"]


def test_history_is_marked_apart_from_what_was_captured_as_it_happened(signet, agent, home):
    connect(signet, "claude-code")
    old = {"type": "user", "timestamp": "2020-01-01T09:00:00Z", "message": {"content": "resumed"}}
    hand_over(signet, say(append(home / "s.jsonl", old), signet.project, "live"))
    import_files(agent, say(home / "past.jsonl", signet.project, "imported"))
    signet.stop()
    with closing(Store(signet.workspace.database, signet.workspace.backups)) as store:
        marks = {row.content: row.imported for row in store.evidence.fetch(range(3))}
    assert marks == {"resumed": True, "live": False, "imported": True}


def test_a_result_that_is_written_later_reaches_its_call(signet, agent, home):
    chat = ClaudeChat(home / "s.jsonl", signet.project).call("Bash", command="make")
    hand_over(signet, chat.path)
    assert stored_actions(signet)["Bash: make"].outcome == "unknown"
    hand_over(signet, chat.result("Exit code 2\nno rule", is_error=True).path)
    assert said(agent) == ["Bash: make", "no rule"]
    action = stored_actions(signet)["Bash: make"]
    assert (action.outcome, action.exit_code) == ("failed", 2) and action.failure
