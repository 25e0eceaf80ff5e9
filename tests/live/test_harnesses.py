"""Signet under the real programs. What the model stub was sent is what a model would know."""

import json

import pytest

from tests.live.driver import DRIVERS
from tests.live.model_stub import ANSWER, Call
from tests.support.product import eventually

IDENTITY = {"AGENTS.md": "Always answer in short sentences.", "USER.md": "My name is Quillon."}
PINNED = "Releases are cut on Thursdays."
STANDING = [*IDENTITY.values(), PINNED]
EARLIER = "The invoice exporter writes Parquet files to the marmot bucket."
PROMPT = "Where does the invoice exporter write its Parquet files?"
FOLLOW_UP = "And how often does it run?"
SAVED = "The staging cluster is called heron."


def captured(agent):
    listed = agent.call("memory_list", kind="turn", all_projects=True, limit=200)["memories"]
    return "\n".join(turn["content"] for turn in listed)


def import_earlier_sessions(signet):
    """Two, since start context tells of the last: only a prompt can bring up the one before."""
    sessions = [
        {"session_key": day, "timestamp": day, "messages": [{"role": "user", "content": text}]}
        for day, text in [("2026-03-01", EARLIER), ("2026-03-02", "Rename the login button.")]
    ]
    path = signet.workspace.root.parent / "sessions.jsonl"
    path.write_text("".join(f"{json.dumps(session)}\n" for session in sessions))
    signet.json("import", "transcripts", path)


def counts(texts, within):
    return {text: within.count(text) for text in texts}


@pytest.fixture
def harness(name, signet, agent, connected):
    """With a leader that is ready, so that no result hangs on how fast one starts."""
    for file, text in IDENTITY.items():
        (signet.workspace.root / file).write_text(f"{text}\n")
    harness = connected(name)
    signet.json("remember", PINNED, "--global", "--pinned")
    import_earlier_sessions(signet)
    eventually(lambda: agent.call("status")["pending"]["embedding"] == 0)
    return harness


@pytest.mark.parametrize("name", DRIVERS)
def test_a_session_gets_identity_memory_and_tools_and_is_captured(signet, agent, harness):
    first, *_, last = harness.say(PROMPT, Call("memory_store", {"content": SAVED}))

    # OpenClaw works in a folder of its own, which is another project.
    expected = STANDING if harness.name == "openclaw" else [*STANDING, EARLIER]
    assert counts(expected, first) == dict.fromkeys(expected, 1)
    assert any(id in last for id in agent.search(SAVED, kind="memory", all_projects=True)[:1])

    eventually(lambda: ANSWER in captured(agent))
    assert counts([PROMPT, EARLIER], captured(agent)) == {PROMPT: 1, EARLIER: 1}
    assert counts(STANDING, captured(agent)) == dict.fromkeys(STANDING, 0)
    doctor = signet.run("doctor")
    assert doctor.returncode == 0 and "Last at" in doctor.stdout, doctor.stdout


@pytest.mark.parametrize("name", DRIVERS)
def test_a_resumed_session_has_everything_once(agent, harness):
    harness.say(PROMPT)
    resumed = harness.say(FOLLOW_UP, resume=True)[-1]

    assert PROMPT in resumed
    assert counts(STANDING, resumed) == dict.fromkeys(STANDING, 1)
    eventually(lambda: captured(agent).count(ANSWER) >= 2)
    said = {PROMPT: 1, FOLLOW_UP: 1, ANSWER: 2}
    assert counts(said, captured(agent)) == said


@pytest.mark.parametrize("name", ["claude-code"])
def test_start_context_comes_back_after_a_compaction(harness):
    harness.say(PROMPT)
    harness.say("/compact", resume=True)
    after = harness.say(FOLLOW_UP, resume=True)[-1]
    assert counts(STANDING, after) == dict.fromkeys(STANDING, 1)


@pytest.mark.parametrize("name", ["claude-code", "codex", "oh-my-pi"])
def test_a_harness_that_will_not_wait_has_the_tools_with_no_leader_running(signet, agent, harness):
    signet.stop()
    last = harness.say(PROMPT, Call("memory_store", {"content": SAVED}))[-1]
    assert any(id in last for id in agent.search(SAVED, kind="memory")[:1])


@pytest.mark.parametrize("names", ["claude-code codex", "codex claude-code"])
def test_what_was_said_in_one_harness_is_known_in_the_other(agent, connected, names):
    teller, asker = map(connected, names.split())
    agent.call("status")  # Starts the leader.

    told = teller.say(EARLIER, Call("memory_store", {"content": SAVED}))
    first, *_, last = asker.say(PROMPT, Call("memory_search", {"query": "staging cluster"}))

    assert EARLIER in first
    (id,) = agent.listed(kind="memory")
    assert id in told[-1] and last.count(id) > first.count(id)


@pytest.mark.parametrize("name", ["copilot-cli"])
def test_copilot_cli_is_not_answered_by_vs_codes_hooks_which_it_also_runs(signet, agent, harness):
    signet.json("connect", "vscode")
    first = harness.say(PROMPT)[0]

    assert counts(STANDING, first) == dict.fromkeys(STANDING, 1)
    assert {each["harness"] for each in agent.call("context_injections")["injections"]} == {
        "copilot-cli"
    }
    eventually(lambda: ANSWER in captured(agent))
    assert captured(agent).count(PROMPT) == 1


@pytest.mark.parametrize("name", ["copilot-cli"])
def test_a_failed_command_brings_the_fix_that_worked_before(signet, agent, connected, name):
    script = signet.project / "build"
    script.write_text(
        "#!/bin/sh\n[ -e ready ] || { echo 'Error: libfrob.so.5 is missing'; exit 2; }\n"
    )
    script.chmod(0o755)
    harness = connected(name)
    agent.call("status")  # Starts the leader.
    for number, command in enumerate(["./build", "cp build ready", "./build"]):
        harness.say("build it", harness.shell(command), resume=number > 0)
    (signet.project / "ready").unlink()

    assert "It passed after" in harness.say("go", harness.shell("./build"))[-1]
