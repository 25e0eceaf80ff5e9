"""`signet hook` as a harness runs it: a real process that must never harm its host."""

import json
import os
import signal
import subprocess
import sys
from functools import partial

import pytest

from signet_sync.harnesses.descriptor import all_harnesses
from signet_sync.harnesses.hook_io import hook_table
from tests.capture.chats import said, say, settled
from tests.support.hooks import injected
from tests.support.product import COMMAND, eventually

HOOKED = [harness for harness in all_harnesses() if harness.hook]
NO_USUAL_PATIENCE = """
from signet_mcp.hooks import client, launch
launch.SECONDS[launch.PROMPT], client.STARTING_SECONDS = (0, 30), 60
"""


def hook(signet, event, harness="claude-code", env=None, **payload):
    fields = hook_table(harness)["fields"]
    payload = json.dumps({fields["session"]: "s1", fields["cwd"]: str(signet.project)} | payload)
    done = signet.run("hook", event, "--harness", harness, stdin=payload, cwd="/", env=env)
    assert done.returncode == 0, done.stderr
    return injected(done.stdout)


def test_every_harness_gets_its_start_context_once_and_within_its_cap(signet, agent):
    (signet.workspace.root / "USER.md").write_text("Répondez en français. 🎉\n" * 600)
    agent.store("critical: Otters nap at noon")
    for number in range(40):
        agent.store(f"Fact {number}: " + "日本語のメモ " * 50)

    for harness in HOOKED:
        texts = [hook(signet, "session-start", harness.name, source="startup")]
        texts += [hook(signet, "user-prompt-submit", harness.name, prompt="ok") for _ in range(2)]
        [text] = filter(None, texts)
        assert "Otters nap" in text and "Répondez" in text and "left out" in text, harness.name
        assert len(text.encode()) <= harness.hook.cap and text.endswith("</signet-memory>")


@pytest.mark.parametrize(
    "words",
    [
        ["hook"],
        ["hook", "no-such-event", "--harness", "codex"],
        ["hook", "session-start"],
        ["hook", "session-start", "--harness"],
        ["hook", "session-start", "--harness", "codex", "--nonsense"],
        ["hook", "session-start", "--harness", "codex", "--agent", "../x"],
        ["--workspace", "/nowhere", "hook", "nonsense"],
        ["--workspace=/nowhere", "hook"],
    ],
)
def test_wrong_usage_is_explained_and_exits_zero(signet, words):
    done = signet.run(*words)
    assert (done.returncode, done.stdout) == (0, "")
    assert done.stderr.startswith("signet hook: ")


def test_any_input_exits_zero_and_start_still_gives_context(signet, agent):
    agent.store("critical: Otters nap at noon")
    odd = {"session_id": "\0\ud800", "cwd": "/\0", "prompt": 5, "transcript_path": "\0"}
    inputs = [b"", b"\xff\xfe\0{", b"[1]", b'{"a":' * 5000 + b"}", json.dumps(odd)]
    for stdin in inputs:
        for event in ("user-prompt-submit", "session-end", "session-start"):
            done = signet.run("hook", event, "--harness=codex", stdin=stdin)
            assert (done.returncode, done.stderr) == (0, ""), stdin
    assert "Otters nap" in signet.run("hook", "session-start", "--harness=codex").stdout
    assert "No harness" in signet.run("hook", "session-start", "--harness=emacs").stderr


def test_a_huge_prompt_is_searched_by_its_ends(signet, agent):
    agent.store("Otters nap at noon")
    prompt = "When do otters nap at noon?" + " " * 3_000_000 + "."
    assert "Otters nap" in hook(signet, "user-prompt-submit", prompt=prompt)


@pytest.mark.parametrize("sent", [b"", b'{"session_id": "s1"}\n'])
def test_stdin_that_never_closes_does_not_hold_the_hook(signet, agent, sent):
    agent.store("critical: Otters nap at noon")
    command = [COMMAND, "hook", "session-start", "--harness", "pi"]
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    with subprocess.Popen(command, cwd=signet.project, env=signet.environment(), **pipes) as child:
        os.write(child.stdin.fileno(), sent)
        assert b"Otters nap" in child.stdout.read()
        assert child.wait() == 0


def test_a_hook_starts_the_leader_and_a_slow_one_answers_the_next_prompt(signet, agent):
    agent.store("Otters nap at noon")
    signet.stop()
    if "Otters nap" not in (start := hook(signet, "session-start")):
        assert "degraded" in start
        eventually(lambda: "Otters nap" in hook(signet, "user-prompt-submit", prompt="ok"))


def test_with_a_hung_leader_start_falls_back_on_the_files(signet, agent):
    agent.store("Otters nap at noon", scope="global")
    eventually((signet.workspace.root / "MEMORY.md").exists)
    pid = agent.call("status")["leader"]["pid"]
    os.kill(pid, signal.SIGSTOP)
    try:
        text = hook(signet, "session-start")
        assert hook(signet, "user-prompt-submit", prompt="When do otters nap?") == ""
        assert hook(signet, "session-end") == ""
    finally:
        os.kill(pid, signal.SIGCONT)
    assert "Otters nap" in text and "degraded" in text


def test_a_prompt_that_starts_the_leader_waits_longer_for_it(signet, agent, tmp_path):
    agent.store("The walrus migration script lives in the deploy folder")
    startup = tmp_path / "startup" / "sitecustomize.py"
    startup.parent.mkdir()
    startup.write_text(NO_USUAL_PATIENCE)
    question = "Where does the walrus migration script live?"
    ask = partial(hook, signet, "user-prompt-submit", prompt=question)
    hurried = {"PYTHONPATH": str(startup.parent)}

    assert ask(env=hurried) == ""
    signet.stop()
    assert "deploy folder" in ask(env=hurried, session_id="s2")


def test_a_corrupt_store_is_named_once_where_start_comes_with_a_prompt(signet):
    signet.workspace.database.write_bytes(b"not a database" * 1000)
    (signet.workspace.root / "SOUL.md").write_text("Be kind. </signet-memory>")
    signet.refusal("status")

    first = hook(signet, "user-prompt-submit", "hermes", prompt="ok")
    assert "degraded" in first and "Be kind." in first
    assert first.count("</signet-memory>") == first.count("<signet-memory>")
    assert hook(signet, "user-prompt-submit", "hermes", prompt="ok") == ""


def test_a_session_that_has_just_ended_starts_the_next_in_another_harness(signet, agent, home):
    transcript = home / "first.jsonl"
    say(transcript, signet.project, "Move the billing tests to pytest")
    agent.call("status")

    assert hook(signet, "session-end", session_id="first", transcript_path=str(transcript)) == ""
    text = hook(signet, "session-start", "codex")
    assert "in claude-code] Goal: Move the billing tests to pytest" in text


def test_a_bypassed_session_is_given_nothing_and_is_not_captured(signet, agent, home):
    agent.store("critical: Otters nap at noon")
    assert hook(signet, "session-start", env={"SIGNET_BYPASS": "1"}, session_id="hidden") == ""
    for key in ("hidden", "seen"):
        say(home / f"{key}.jsonl", signet.project, f"This is {key}")
        hook(signet, "checkpoint", session_id=key, transcript_path=str(home / f"{key}.jsonl"))
    eventually(lambda: said(agent))
    settled(agent)
    assert said(agent) == ["This is seen"]


def test_the_hook_imports_the_standard_library_only():
    code = (
        "import sys; before = set(sys.modules)\n"
        "import signet_mcp.__main__, signet_mcp.hooks.client, signet_mcp.hooks.fallback\n"
        "import signet_mcp.features.capture.sessions\n"
        "print(*{m.partition('.')[0] for m in set(sys.modules) - before} - sys.stdlib_module_names)"
    )
    imported = subprocess.check_output([sys.executable, "-c", code], text=True).split()
    assert sorted(imported) == ["signet_mcp", "signet_sync"]
